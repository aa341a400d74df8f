/* Which frames the lanes of stacks show: the scope's folding, and the trunk that each lane folds.
 *
 * A trunk is found from what is in sight after a jump, and then stays, so that the rows keep still
 * under a pan or a zoom. A lane's depth is that of the deepest stack that it has shown since. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* Once the lanes are there, and whenever the scope's folding has changed. */
void bt_timeline_read_folding(BtTimeline *timeline);
/* For a job that reads `stacks`. May be NULL. */
GBytes *bt_timeline_hold_stacks(const BtTimeline *timeline);

/* The next picture finds each lane's trunk anew, but for `kept`, which may be BT_NO_LANE. */
void bt_timeline_forget_trunks(BtTimeline *timeline, size_t kept);
/* `trunk` may be 0. The lane will have at least `levels.depth` rows. */
void bt_timeline_set_trunk(BtTimeline *timeline, size_t lane, uint32_t trunk,
                           struct bt_levels levels);

/* Completes what is asked of a picture. */
void bt_timeline_ask_for_trunks(const BtTimeline *timeline, struct bt_picture *picture);
/* Takes in what a picture has found, if that was asked for in the present `trunks_round`. True
 * when a lane's depth has changed, and the rows need to be laid out. */
bool bt_timeline_take_trunks(BtTimeline *timeline, const struct bt_picture *picture);
