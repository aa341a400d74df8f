/* The left end of a row: its title, and the signs of what can be and has been done to it. */
#pragma once

#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/widgets/pen.h"

/* `y` is the row's top in the canvas. */
void bt_timeline_draw_header(const BtTimeline *timeline, struct bt_pen *pen,
                             const struct bt_lane_row *row, double y);

/* Whether the lane's header has a tick box, and `x` is on it. */
bool bt_timeline_is_on_tick_box(const BtTimeline *timeline, size_t lane, double x);
