/* Where the timeline's rows and times lie in its canvas. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* In the canvas. */
double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row);
/* NULL when there is none. */
const struct bt_lane_row *bt_timeline_row_at(const BtTimeline *timeline, double y);
const struct bt_lane_picture *bt_timeline_picture_of(const BtTimeline *timeline, size_t lane);

bool bt_timeline_row_is_pinned(const BtTimeline *timeline, const struct bt_lane_row *row);

/* Where an arrow meets a row: `y` is in the canvas. */
struct bt_anchor {
    double y;
    bool is_pinned;
};

/* Clips to where an arrow may be drawn: over the pinned rows only if it leads from one of them to
 * something that has not scrolled behind them. Returns the top of that. */
double bt_timeline_clip_arrow(const BtTimeline *timeline, cairo_t *cr, struct bt_anchor from,
                              struct bt_anchor to);

/* Where the cursor's track would go if it were dropped at `y`. */
struct bt_drop {
    size_t neighbour; /* BT_NO_LANE for where it is */
    bool is_after;
    double y;
};

struct bt_drop bt_timeline_drop_at(const BtTimeline *timeline, double y);

/* The pixels that a span covers, cut to the viewport: never fewer than one, unless it is out of
 * sight. */
struct bt_pixels {
    double x;
    double width;
};

struct bt_pixels bt_timeline_pixels(const BtTimeline *timeline, int64_t start, int64_t end);
