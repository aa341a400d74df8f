#include "analyzer/gui/timeline/geometry.h"

#include <math.h>

double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    bool is_pinned = row->top < timeline->rows.pinned_height;
    double scrolled = is_pinned ? 0 : round(gtk_adjustment_get_value(timeline->down));
    return timeline->ruler_height + row->top - scrolled;
}

const struct bt_lane_row *bt_timeline_row_at(const BtTimeline *timeline, double y)
{
    y -= timeline->ruler_height;
    if (y < 0)
        return NULL;
    if (y >= timeline->rows.pinned_height)
        y += round(gtk_adjustment_get_value(timeline->down));
    size_t index = bt_rows_index_at(&timeline->rows, y);
    return index < timeline->rows.shown.count ? &timeline->rows.shown.items[index] : NULL;
}

const struct bt_lane_picture *bt_timeline_picture_of(const BtTimeline *timeline, size_t lane)
{
    bt_array_for_each(picture, &timeline->picture.lanes) {
        if (picture->lane == lane)
            return picture;
    }
    return NULL;
}

struct bt_pixels bt_timeline_pixels(const BtTimeline *timeline, int64_t start, int64_t end)
{
    const struct bt_viewport *viewport = &timeline->viewport;
    double left = floor(bt_viewport_x(viewport, start)),
           right = floor(bt_viewport_x(viewport, end));
    if (right < 0 || left > viewport->width)
        return (struct bt_pixels){0};
    left = fmax(fmin(left, viewport->width - 1), -1);
    return (struct bt_pixels){left, fmax(fmin(right, viewport->width + 1) - left, 1)};
}
