/* Where the timeline's rows and times lie in its canvas. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* In the canvas. */
double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row);
/* NULL when there is none. */
const struct bt_lane_row *bt_timeline_row_at(const BtTimeline *timeline, double y);
const struct bt_lane_picture *bt_timeline_picture_of(const BtTimeline *timeline, size_t lane);

/* The pixels that a span covers, cut to the viewport: never fewer than one, unless it is out of
 * sight. */
struct bt_pixels {
    double x;
    double width;
};

struct bt_pixels bt_timeline_pixels(const BtTimeline *timeline, int64_t start, int64_t end);
