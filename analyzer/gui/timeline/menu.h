/* The timeline's menu for a function. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

/* `x` and `y` are in the canvas. Over anything but a function or a zone, it does nothing. */
void bt_timeline_open_menu_at(BtTimeline *timeline, double x, double y);
