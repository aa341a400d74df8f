/* Finds a recording's hitches as its frames come in, by the rule that the analyzer has for a
 * capture. Each thread's frames are judged among themselves. For the loop. */
#pragma once

#include "daemon/recorder/live/report.h"
#include "daemon/recorder/live/tap.h"

/* All zeros is ready. */
struct bt_judge {
    bool has_frames;                    /* until it has, busy stretches are judged in their place */
    struct bt_map threads;              /* by serial */
    BT_ARRAY(struct bt_range) suspends; /* the caller adds to these */
};

void bt_judge_deinit(struct bt_judge *judge);

/* Before the first frame is added. The stretches that await their verdict get none. */
void bt_judge_turn_to_frames(struct bt_judge *judge);

/* Each thread's spans of one kind must come in order. */
void bt_judge_add(struct bt_judge *judge, enum bt_tapped kind, const struct bt_tapped_span *span);

/* Appends the hitches among the frames that have all their neighbours by `now`, or have waited long
 * enough for them. With INT64_MAX, no more will come. */
void bt_judge_decide(struct bt_judge *judge, int64_t now, bt_live_hitches *hitches);
