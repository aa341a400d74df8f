/* The frames of each run, while they are compared. For the files of this folder. */
#pragma once

#include "analyzer/model/diff/frames.h"
#include "analyzer/model/hitches.h"

struct bt_framed_run {
    const struct bt_profile *profile;
    size_t side;
    struct bt_selection selection; /* of the threads that have the frames */
    bt_instances frames;           /* the whole ones, by thread and then by time */
    struct bt_range extent;        /* from the first of those to the last */
    int64_t longest_cut;           /* of those that had not ended */
    uint64_t left_out;             /* as in struct bt_hitches */
};

struct bt_framer {
    struct bt_frame_diff *frames;
    struct bt_hitch_options options;
    BT_ARRAY(struct bt_framed_run) runs; /* the first side's first */
    bool is_partial;                     /* the sides do not hold the same kind of stretches */
    double
        contention; /* of both sides, the lesser share of their time at work that was preempted */
    const struct bt_progress *progress;
    struct bt_error *error;
};

/* Neither is negative. Stops at the greatest time. */
static inline int64_t bt_add_times(int64_t sum, int64_t more)
{
    return sum + BT_MIN(more, INT64_MAX - sum);
}

/* These add notes, once every run has frames. The first sets `is_partial`, `contention` and the
 * result's `load_differs`. The second needs the result's sides. */
void bt_framer_survey(struct bt_framer *framer);
void bt_framer_note_omissions(struct bt_framer *framer);
