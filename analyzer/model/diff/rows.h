/* Which row of a comparison each function of each run belongs to. For the files of this folder.
 *
 * A function goes by its name (matching.h). But `binary+0xSTART` is no name once the binary is
 * rebuilt, and the files may differ in what they can know of the kernel.
 */
#pragma once

#include "analyzer/model/diff.h"

#define BT_LEFT_OUT UINT32_MAX

struct bt_matched_row {
    const char *name;
    const char *binary;
    bool is_pooled; /* it stands for several functions */
};

struct bt_matcher {
    const struct bt_matching *names;
    BT_ARRAY(struct bt_matched_row) rows;
    struct bt_map rows_by_name; /* to an index plus one */
    uint32_t likely_row;        /* the one after the last that was found */
    BT_ARRAY(struct bt_compared_binary) binaries;
    struct bt_map binaries_by_name;
    double totals[2]; /* of the functions that have a row in their capture */
    bool leaves_out_unsampled;
    bool pools_kernel;
};

/* The diff gets the notes and `has_measured_totals`, and owns the names that are made up. */
void bt_matcher_init(struct bt_matcher *matcher, const struct bt_runs *sides, struct bt_diff *diff);
void bt_matcher_deinit(struct bt_matcher *matcher);

/* An index into `rows`, which grow as needed; or BT_LEFT_OUT. */
uint32_t bt_match_function(struct bt_matcher *matcher, const struct bt_capture *capture,
                           uint32_t function);
