/* The fields on a line of `perf script`.
 *
 * `-F` chooses which are printed, and the text does not say which those were. But their order is
 * fixed: name, pid/tid, [cpu], mode, time of day, time:, period, event:, what the event adds, and
 * the code's address, symbol and (binary). The time and the event are known by their colons, and
 * the numbers by the widths that perf pads them to.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A part of a line. */
struct bt_script_text {
    const char *start;
    size_t length;
};

/* A line that begins a sample or another record. What is absent is empty or 0. */
struct bt_script_heading {
    struct bt_script_text name;
    struct bt_script_text event; /* without its colon */
    const char *record;          /* the rest of the line from `PERF_RECORD_`; NULL for a sample */
    const char *frame;           /* the rest of the line from the code's address, or NULL */
    int64_t time;
    double period;
    int32_t pid; /* the tid, when there is only one number */
    int32_t tid;
    uint32_t cpu;
    bool has_time;
    bool has_period;
    bool has_tid;
};

struct bt_script_heading bt_script_heading_parse(const char *line);
/* Any line parses. This tells one that is laid out as perf does it from a row of a table or a log.
 */
bool bt_script_heading_is_typical(const char *line, const struct bt_script_heading *heading);

struct bt_script_frame {
    uint64_t address;
    struct bt_script_text symbol; /* without its offset */
    struct bt_script_text binary;
    bool is_inlined;
};

/* False unless the text begins with an address. */
bool bt_script_frame_parse(const char *text, struct bt_script_frame *frame);

/* What `-F +srcline` puts under a frame. */
struct bt_script_place {
    struct bt_script_text file; /* empty when perf did not know it */
    uint32_t line;
    bool is_inlined;
};

bool bt_script_place_parse(const char *line, struct bt_script_place *place);
