#include "analyzer/gui/timeline/header.h"

#include "analyzer/gui/timeline/lanes/lane.h"

#include <math.h>

#define TICK_BOX_SIZE 13
#define RAISED_BAR_WIDTH 3

static bool has_tick_box(const struct bt_lane *lane)
{
    return lane->kind == BT_LANE_GROUP || (lane->kind == BT_LANE_THREAD && lane->thread);
}

bool bt_timeline_is_on_tick_box(const BtTimeline *timeline, size_t lane, double x)
{
    return has_tick_box(&timeline->lanes->lanes.items[lane]) &&
           x >= timeline->header_width - 1.6 * timeline->rows.line;
}

/* Of the lane's thread, or of its members. */
static size_t count_chosen(const BtTimeline *timeline, const struct bt_lane *lane)
{
    size_t count = bt_scope_thread_is_chosen(timeline->scope, lane->thread);
    bt_array_for_each(member, &lane->members)
        count += bt_scope_thread_is_chosen(timeline->scope,
                                           timeline->lanes->lanes.items[*member].thread);
    return count;
}

static void draw_tick_box(struct bt_pen *pen, double x, double y, size_t chosen, size_t threads)
{
    x = round(x - TICK_BOX_SIZE / 2.0);
    y = round(y - TICK_BOX_SIZE / 2.0);
    bt_pen_fill(pen, bt_colour(chosen ? BT_COLOUR_ACCENT : BT_COLOUR_BACKGROUND), x, y,
                TICK_BOX_SIZE, TICK_BOX_SIZE);
    if (!chosen) {
        bt_pen_outline(pen, bt_colour_faded(BT_COLOUR_DIM_TEXT, 0.6F), x, y, TICK_BOX_SIZE,
                       TICK_BOX_SIZE);
        return;
    }
    cairo_move_to(pen->cr, x + 3, y + 6.5);
    if (chosen == threads)
        cairo_line_to(pen->cr, x + 5.5, y + 9);
    cairo_line_to(pen->cr, x + 10, y + (chosen == threads ? 4 : 6.5));
    bt_pen_use(pen, bt_colour(BT_COLOUR_ON_STRONG));
    cairo_set_line_width(pen->cr, 1.8);
    cairo_stroke(pen->cr);
}

static void draw_pin(struct bt_pen *pen, double x, double y)
{
    x = floor(x);
    y = floor(y);
    GdkRGBA ink = bt_colour(BT_COLOUR_DIM_TEXT);
    bt_pen_fill(pen, ink, x - 3, y - 6, 7, 1);
    bt_pen_fill(pen, ink, x - 2, y - 5, 5, 5);
    bt_pen_fill(pen, ink, x - 4, y, 9, 2);
    bt_pen_fill(pen, ink, x, y + 2, 1, 4);
}

/* The second line: the top of a graph's scale, or what a fold hides. */
static char *header_note(const BtTimeline *timeline, const struct bt_lane_row *row)
{
    const struct bt_lane *lane = &timeline->lanes->lanes.items[row->lane];
    if (bt_lane_type_of(lane)->note)
        return bt_lane_type_of(lane)->note(timeline->lanes, lane);
    if (row->levels < row->depth)
        return g_strdup_printf("%u of %u levels", row->levels, row->depth);
    return NULL;
}

static void draw_background(const BtTimeline *timeline, struct bt_pen *pen,
                            const struct bt_lane_row *row, double y)
{
    const struct bt_arrangement *arrangement = &timeline->rows.arrangement;
    size_t owner = bt_lane_owner(timeline->lanes, row->lane);
    bt_pen_fill(pen, bt_colour(BT_COLOUR_HEADER), 0, y, timeline->header_width, row->height);
    if (timeline->drag == BT_DRAG_MOVE && owner == bt_lane_owner(timeline->lanes, timeline->cursor))
        bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_ACCENT, 0.2F), 0, y, timeline->header_width,
                    row->height);
    if (arrangement->states[owner].is_raised && arrangement->raised.count > 1)
        bt_pen_fill(pen, bt_colour(BT_COLOUR_HITCH), 0, y, RAISED_BAR_WIDTH, row->height);
    if (row->lane == timeline->cursor && gtk_widget_has_visible_focus(timeline->canvas))
        bt_pen_outline(pen, bt_colour(BT_COLOUR_ACCENT), 1, y + 1, timeline->header_width - 3,
                       row->height - 2);
}

void bt_timeline_draw_header(const BtTimeline *timeline, struct bt_pen *pen,
                             const struct bt_lane_row *row, double y)
{
    const struct bt_rows *rows = &timeline->rows;
    const struct bt_lane *lane = &timeline->lanes->lanes.items[row->lane];
    double line = rows->line, right = timeline->header_width - 6;
    bool is_of_threads = lane->kind == BT_LANE_THREAD || lane->kind == BT_LANE_GROUP;
    bool is_nested = bt_lane_is_nested(timeline->lanes, row->lane);
    draw_background(timeline, pen, row, y);

    /* The title of the topmost lane stays in sight, and names its thread if that is not. */
    const char *title = lane->title;
    double first_visible = timeline->ruler_height + rows->pinned_height;
    if (is_nested && !bt_timeline_row_is_pinned(timeline, row) && y <= first_visible) {
        y = fmin(first_visible, y + row->height - line);
        if (bt_rows_index_of(rows, lane->parent) >= rows->pinned_count)
            title = timeline->lanes->lanes.items[lane->parent].title;
    }
    double x = (1.1 + 0.8 * row->indent) * line;
    double height = is_of_threads ? row->height : row->levels ? line : line + 4;
    if (bt_rows_can_fold(rows, row->lane))
        bt_draw_disclosure(pen->cr, x - line / 2, y + height / 2,
                           bt_rows_is_unfolded(rows, row->lane));
    if (has_tick_box(lane)) {
        draw_tick_box(pen, right - 0.5 * line, y + height / 2, count_chosen(timeline, lane),
                      MAX(lane->members.count, 1));
        right -= 1.2 * line;
    }
    if (rows->arrangement.states[row->lane].is_pinned) {
        draw_pin(pen, right - 0.5 * line, y + height / 2);
        right -= line;
    }
    bt_pen_set_bold(pen, is_of_threads && !lane->is_idle);
    pen->cut = PANGO_ELLIPSIZE_MIDDLE;
    bt_pen_text(pen, is_nested || lane->is_idle ? BT_COLOUR_DIM_TEXT : BT_COLOUR_TEXT, title, x, y,
                right - x, height);
    pen->cut = PANGO_ELLIPSIZE_END;
    bt_pen_set_bold(pen, false);
    g_autofree char *note = header_note(timeline, row);
    if (note)
        bt_pen_text(pen, BT_COLOUR_DIM_TEXT, note, x, y + line, right - x, line);
}
