/* Moves the timeline's viewport, and keeps its picture and its scroll bars up with it. */
#pragma once

#include "analyzer/gui/timeline/state.h"

void bt_timeline_data_unref(struct bt_timeline_data *data);

/* Finds the lanes on another thread, shows them, and calls `on_lanes`. */
void bt_timeline_load(BtTimeline *timeline);

/* After any change to the viewport, the rows or the scrolling. */
void bt_timeline_refresh(BtTimeline *timeline);
/* Shows the range with `context` times its length on either side, and finds the trunks there. */
void bt_timeline_show_range(BtTimeline *timeline, struct bt_range range, double context);
/* Pans, but only if the range is not in sight. */
void bt_timeline_bring_into_sight(BtTimeline *timeline, struct bt_range range);
/* Scrolls to a level of a lane, unfolding what hides it. */
void bt_timeline_reveal_lane(BtTimeline *timeline, size_t lane, uint32_t level);
