/* What lies under the pointer: for the hover card to describe, and for a click to select. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

struct bt_pointed {
    char *title; /* NULL over nothing; any bytes */
    GString *lines;
    struct bt_range range; /* empty for a point */
    struct bt_place place;
};

/* `x` and `y` are in the canvas. */
struct bt_pointed bt_timeline_pointed_at(const BtTimeline *timeline, double x, double y);
void bt_pointed_deinit(struct bt_pointed *pointed);
#define BT_AUTO_POINTED BT_CLEANUP(bt_pointed_deinit) struct bt_pointed

/* Brings the card and the crosshair up to date with the pointer and the picture. */
void bt_timeline_update_hover(BtTimeline *timeline);
