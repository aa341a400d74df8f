/* What the user does to the tracks themselves. The commands are declared in timeline.h. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* The row of the cursor, or the first when that is hidden; NULL when there are none. */
const struct bt_lane_row *bt_timeline_current_row(const BtTimeline *timeline);

/* After a change to `rows.arrangement`: shows it, with the cursor on the lane or on what that is
 * folded into, and in sight. */
void bt_timeline_rearranged(BtTimeline *timeline, size_t lane);
