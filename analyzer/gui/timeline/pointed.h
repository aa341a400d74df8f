/* Finds what lies under the pointer, and shows it on the hover card. */
#pragma once

#include "analyzer/gui/timeline/lanes/lane.h"

/* `x` and `y` are in the canvas. */
struct bt_pointed bt_timeline_pointed_at(const BtTimeline *timeline, double x, double y);
void bt_pointed_deinit(struct bt_pointed *pointed);
#define BT_AUTO_POINTED BT_CLEANUP(bt_pointed_deinit) struct bt_pointed

/* Brings the card and the crosshair up to date with the pointer and the picture. */
void bt_timeline_update_hover(BtTimeline *timeline);
