#include "analyzer/gui/timeline/geometry.h"

#include <math.h>

double bt_timeline_row_y(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    bool is_pinned = bt_timeline_row_is_pinned(timeline, row);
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

bool bt_timeline_row_is_pinned(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    return row->top < timeline->rows.pinned_height;
}

double bt_timeline_clip_arrow(const BtTimeline *timeline, cairo_t *cr, struct bt_anchor from,
                              struct bt_anchor to)
{
    double top = timeline->ruler_height + timeline->rows.pinned_height;
    if ((from.is_pinned || from.y >= top) && (to.is_pinned || to.y >= top))
        top = timeline->ruler_height;
    cairo_rectangle(cr, 0, top, timeline->viewport.width,
                    gtk_widget_get_height(timeline->canvas) - top);
    cairo_clip(cr);
    return top;
}

struct bt_drop bt_timeline_drop_at(const BtTimeline *timeline, double y)
{
    const struct bt_rows *rows = &timeline->rows;
    if (!rows->shown.count)
        return (struct bt_drop){.neighbour = BT_NO_LANE};
    size_t lane = bt_array_last(&rows->shown).lane;
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, fmax(y, timeline->ruler_height));
    if (row)
        lane = row->lane;
    struct bt_drop drop = {
        .neighbour = bt_arrangement_neighbour(&rows->arrangement, timeline->cursor, lane)};
    if (drop.neighbour == BT_NO_LANE)
        return drop;
    const struct bt_lane_row *first = &rows->shown.items[bt_rows_index_of(rows, drop.neighbour)];
    const struct bt_lane_row *last = bt_rows_last_under(rows, first);
    double top = bt_timeline_row_y(timeline, first);
    double bottom = bt_timeline_row_y(timeline, last) + last->height;
    drop.is_after = y > (top + bottom) / 2;
    drop.y = drop.is_after ? bottom : top;
    return drop;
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
