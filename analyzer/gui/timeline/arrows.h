/* The chain of the chosen hitch: an arrow from each thread to the one that it waited for. */
#pragma once

#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/widgets/pen.h"

/* The pen's origin is at the viewport's left edge and the canvas's top. */
void bt_timeline_draw_arrows(const BtTimeline *timeline, struct bt_pen *pen, double height);

/* Raises the chosen hitch's thread and those of its chain; false when no hitch is chosen. `top` and
 * `bottom` are the edges, among the rows, of those that scroll; without any, `top` is the greater.
 */
bool bt_timeline_gather_chain(BtTimeline *timeline, double *top, double *bottom);

/* Appends ` Arrows from main to worker-1 to streamer`, if there are any. */
void bt_timeline_describe_arrows(const BtTimeline *timeline, GString *text);
