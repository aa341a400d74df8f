/* The arrows of flows: all that are in view while they are few, and always those of the selected
 * range. */
#pragma once

#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/widgets/pen.h"

/* The pen's origin is at the viewport's left edge and the canvas's top. */
void bt_timeline_draw_flows(const BtTimeline *timeline, struct bt_pen *pen, double height);

/* Appends ` 12 flows.`, if there are any in view. */
void bt_timeline_describe_flows(const BtTimeline *timeline, GString *text);
