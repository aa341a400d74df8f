/* The kernel's perf records, from a live ring or from a perf.data of any machine, as plain fields.
 * Cursors and pointers in the results lead into the record. */
#pragma once

#include "common/base/cursor.h"
#include "common/capture/event.h"
#include "common/symbols/image_cache.h"

#include <linux/perf_event.h>

/* What is needed of a perf_event_attr to read its event's records. */
struct bt_perf_layout {
    uint32_t type;
    uint64_t config;
    uint64_t period; /* or frequency */
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    bool is_inherited;
    bool has_frequency;
    bool is_precise;         /* precise_ip asks for no skid */
    bool labels_all_records; /* sample_id_all */
    size_t label_size;       /* at the end of a record that is no sample */
};

/* From a perf_event_attr of any age. */
struct bt_perf_layout bt_perf_layout_read(struct bt_cursor attributes);

/* The bytes of those `fields` that `sample_type` has, where each is 8 bytes. */
static inline size_t bt_perf_size_of(uint64_t sample_type, uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(sample_type & fields);
}

struct bt_perf_record {
    uint32_t type;
    uint16_t misc;
    struct bt_cursor body;
    uint64_t place; /* in a file, for messages */

    /* From a sample's start, or another record's end. What the event does not record is 0. */
    const struct bt_perf_layout *layout; /* NULL when the event is unknown */
    int32_t pid;                         /* of the thread that was running */
    int32_t tid;
    uint64_t time;
    uint32_t cpu;
    uint64_t ip;
    uint64_t period;
};

/* Fills in the second half of a record, and takes those bytes out of `body`. Like the parsers
 * below, it gives false when the record is too short. */
bool bt_perf_record_label(const struct bt_perf_layout *layout, struct bt_perf_record *record);

/* The parts of a sample that vary in size. Those that it lacks are empty. */
struct bt_perf_sample {
    struct bt_cursor counts; /* each: the value, the id, and `count_size` - 16 bytes more */
    size_t count_size;
    struct bt_cursor chain;
    struct bt_cursor raw;
    struct bt_cursor calls; /* LBR entries (from, to, flags), when they are a call stack */
    uint64_t abi;
    struct bt_cursor registers;
    struct bt_cursor stack;
};

/* For a labelled sample. */
bool bt_perf_sample_parse(const struct bt_perf_record *record, struct bt_perf_sample *sample);

/* The body of any other record. What its type lacks is 0. */
struct bt_perf_side_band {
    int32_t pid, tid; /* whom it is about: the thread that is new, named, ended or running */
    /* A fork's creator, or the other side of a switch on a whole CPU. */
    int32_t other_pid, other_tid;
    enum bt_state state;       /* that a switch begins */
    struct bt_mapping mapping; /* but for its path and its time */
    struct bt_cursor text;     /* that path, or a thread's name; with padding */
    uint64_t lost;
    uint64_t stream; /* that is throttled */
};

bool bt_perf_side_band_parse(const struct bt_perf_record *record, struct bt_perf_side_band *body);
