/* The chosen hitch among the boxes of its thread's stacks: its path, and the blamed function. */
#pragma once

#include "analyzer/gui/timeline/lanes/lane.h"

/* Whether it is among the stacks of a chosen hitch that has blamed code. */
bool bt_box_is_in_hitch(const struct bt_stroke *stroke, const struct bt_box *box);
/* Whether the box is of the blamed function, or of the frame that hides it, within the hitch. */
bool bt_box_is_blamed(const struct bt_stroke *stroke, const struct bt_box *box);

/* After the boxes and their labels: outlines the path, and sets the stroke's tag to the blamed
 * function's name unless `is_named`, which says that one of its boxes has all of it. */
void bt_draw_blame(struct bt_stroke *stroke, bool is_named);
void bt_draw_name_tag(const BtTimeline *timeline, struct bt_pen *pen, struct bt_name_tag tag);
