/* What a perf.data file says about itself. The file form has this around its records; the pipe form
 * has it in records of its own. */
#pragma once

#include "analyzer/formats/perf/events.h"
#include "common/capture/info.h"

/* The records that the perf program adds to the kernel's. */
enum {
    BT_PERF_RECORD_ATTR = 64,
    BT_PERF_RECORD_EVENT_TYPE = 65,
    BT_PERF_RECORD_TRACING_DATA = 66,
    BT_PERF_RECORD_BUILD_ID = 67,
    BT_PERF_RECORD_FINISHED_ROUND = 68,
    BT_PERF_RECORD_AUXTRACE = 71,
    BT_PERF_RECORD_EVENT_UPDATE = 78,
    BT_PERF_RECORD_FEATURE = 80,
    BT_PERF_RECORD_COMPRESSED = 81,
    BT_PERF_RECORD_COMPRESSED2 = 83,
};

struct bt_perf_header {
    struct bt_info *info; /* gets the machine's description and the warnings */
    struct bt_perf_events events;
    bt_texts command; /* perf's own */
    char *release;    /* the kernel's; NULL when unknown */
    bt_texts build_ids;
    struct bt_map build_id_by_path; /* by the path's hash: index plus one */

    struct bt_cursor records; /* over the whole file, from the first record up to the last */
    uint64_t promised_size;   /* above the file's size when the file was cut; else 0 */
    bool is_unfinished;       /* perf was killed before it filled in the header */
};

/* `header` starts as zeros, but for `info`. */
bool bt_perf_header_read(struct bt_perf_header *header, struct bt_cursor file,
                         struct bt_error *error);
void bt_perf_header_deinit(struct bt_perf_header *header);

/* Takes in one of the perf program's own records, and ignores those of no use. */
bool bt_perf_header_apply(struct bt_perf_header *header, const struct bt_perf_record *record,
                          struct bt_error *error);

/* "" when the file gives none. */
const char *bt_perf_header_build_id(const struct bt_perf_header *header, const char *path);

/* Text that is padded with zeros, up to the cursor's end. The caller frees it. */
char *bt_perf_text(struct bt_cursor field) BT_RETURNS_NONNULL;
