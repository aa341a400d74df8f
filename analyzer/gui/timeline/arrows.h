/* The chain of the chosen hitch: an arrow from each thread to the one that it waited for. */
#pragma once

#include "analyzer/gui/timeline/state.h"
#include "analyzer/gui/widgets/pen.h"

/* The pen's origin is at the viewport's left edge and the canvas's top. */
void bt_timeline_draw_arrows(const BtTimeline *timeline, struct bt_pen *pen, double height);

/* From the top of the chain's first row to the bottom of its last, among the rows; false when there
 * are no arrows. Where that is more than `room`, threads between the two are folded until it fits.
 */
bool bt_timeline_gather_chain(BtTimeline *timeline, double room, double *top, double *bottom);

/* Appends ` Arrows from main to worker-1 to streamer`, if there are any. */
void bt_timeline_describe_arrows(const BtTimeline *timeline, GString *text);
