/* What a format provides so that its files can be opened. A new one is a row in open.c. */
#pragma once

#include "analyzer/formats/open.h"
#include "analyzer/formats/source.h"

/* One file that is being opened. */
struct bt_reading {
    const char *path;
    const struct bt_open_options *options; /* never NULL */
    struct bt_source source;
    bt_captures captures;
    size_t held;           /* how many captures the file holds, where it can hold several */
    bt_contents *contents; /* when it is set, the file is only listed: fill this instead */
};

struct bt_importer {
    const char *name; /* becomes `info.source_format`; NULL for Backtrail's own formats */
    bool holds_several;
    bool sums_files; /* it reads `more_paths` too */
    /* Judges by the first BT_HEAD_SIZE bytes, or fewer, which are followed by a 0. */
    bool (*recognizes)(const uint8_t *head, size_t size);
    /* Reads `source` into bt_reading_add_capture. A message gives the cause and the place, but not
     * the file's name. The caller finishes the captures, and fills `program` and `created` from the
     * file's name and time where they are left empty. */
    bool (*read)(struct bt_reading *reading, struct bt_error *error);
};

/* A new, empty capture, which `reading` owns. */
struct bt_capture *bt_reading_add_capture(struct bt_reading *reading);

/* Whether the user chose the capture with this index in a file that can hold several. */
bool bt_reading_wants(const struct bt_reading *reading, size_t index);

/* A few bytes of a packed file can ask for many rows, so their number has a limit of its own. */
#define BT_MOST_IMPORTED_ROWS 50000000
#define BT_MOST_IMPORTED_TRACKS 1000000

/* Fails once a table has grown past its limit. */
bool bt_import_is_within_limits(const struct bt_capture *capture, struct bt_error *error);

/* Of a unit such as `ms` or `seconds`; 0 for one that is not of time. */
double bt_nanoseconds_in(const char *unit);

/* BT_FUNCTION_PLACEHOLDER for a name such as `[unknown]`, else 0. */
uint32_t bt_placeholder_flags(const char *name);

extern const struct bt_importer bt_trail_importer, bt_perf_importer, bt_xml_importer,
    bt_gmon_importer, bt_bsd_gmon_importer, bt_chrome_importer, bt_pprof_importer,
    bt_folded_importer, bt_perf_script_importer, bt_firefox_importer, bt_speedscope_importer;
