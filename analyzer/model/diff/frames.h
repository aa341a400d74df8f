/* The frame times of a comparison's two sides, and their hitches by cause. Where neither side has
 * frames, the busy stretches of an event loop stand in for them. docs/comparing.md gives the rules.
 */
#pragma once

#include "analyzer/model/diff.h"
#include "analyzer/model/spread.h"

/* Of all the runs of a side. */
struct bt_frame_side {
    bt_durations durations; /* of the whole frames, ascending */
    int64_t length;         /* of the time that they are from */
};

/* The hitches of one cause, or all of them. */
struct bt_hitch_change {
    char *title; /* any bytes; NULL for all */
    char *kind;  /* as in struct bt_hitch_group; may be NULL, as may the next */
    char *function;
    uint64_t counts[2];
    uint64_t occasions[2]; /* hitches that are close together count once */
    int64_t costs[2];
    enum bt_trend trend; /* of how often they occur */
};

struct bt_frame_figure {
    struct bt_change change; /* in ns; of several runs, the mean of theirs */
    enum bt_trend trend;
    const char *doubt; /* why the trend is unsure, in a few words; else "" */
};

struct bt_frame_diff {
    bool exists; /* both sides have some; if not, only `notes` is set */
    bool is_busy;
    int64_t budget;    /* what made the hitches; 0 when their neighbours did */
    bool load_differs; /* one side was preempted far more */
    struct bt_frame_side sides[2];
    struct bt_frame_figure median;
    struct bt_frame_figure p99;
    struct bt_frame_figure worst; /* of all runs; it never has a trend */
    struct bt_hitch_change hitches;
    BT_ARRAY(struct bt_hitch_change) causes; /* the largest change of lost time first */
    bt_texts notes;
};

/* `sides` are the diff's. Unless `budget` is 0, all that take longer are hitches. Fails only when
 * it is cancelled. Call bt_frame_diff_deinit after a failure too. */
bool bt_frame_diff_init(struct bt_frame_diff *frames, const struct bt_diff *diff,
                        const struct bt_runs *sides, int64_t budget,
                        const struct bt_progress *progress, struct bt_error *error);
void bt_frame_diff_deinit(struct bt_frame_diff *frames);

/* The share of a side's time that these hitches cost. */
double bt_hitch_change_loss(const struct bt_frame_diff *frames,
                            const struct bt_hitch_change *change, size_t side);
/* "gone", "new", "fewer", "more" or "similar", for the sides' lengths, whether it is sure or not.
 */
const char *bt_hitch_change_word(const struct bt_frame_diff *frames,
                                 const struct bt_hitch_change *change);
