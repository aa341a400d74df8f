#include "analyzer/gui/timeline/flows.h"

#include "analyzer/gui/timeline/geometry.h"

#include <math.h>

/* More would hide the zones. */
#define MOST_IN_VIEW 40
#define MOST_SELECTED 150
/* Counting stops here, so that a drawing of a whole capture stays quick. */
#define MOST_COUNTED 10000
#define HEAD 6.0
#define LEAST_BEND 14.0
#define WEAK_ALPHA 0.55F
#define ALPHA_OVER_TEXT 0.18F
/* Cairo's coordinates are fixed-point. */
#define FURTHEST 20000.0

struct arrow_point {
    double x;
    double y;
    bool is_pinned;
};

/* On its zone; on the row that it is folded into otherwise. False when it has no row. */
static bool place(const BtTimeline *timeline, const struct bt_arrow_end *end,
                  struct arrow_point *point)
{
    struct bt_track_place where = timeline->lanes->places[end->track];
    if (!where.is_shown)
        return false;
    const struct bt_rows *rows = &timeline->rows;
    size_t index = bt_rows_index_of(rows, where.lane);
    if (index == BT_NO_ROW)
        return false;
    const struct bt_lane_row *row = &rows->shown.items[index];
    double y = bt_timeline_row_y(timeline, row) + rows->line / 2.0;
    if (row->lane == where.lane)
        y += bt_rows_level_top(rows, row, where.level) - row->top;
    double x = bt_viewport_x(&timeline->viewport, end->time);
    point->x = fmax(fmin(floor(x) + 0.5, FURTHEST), -FURTHEST);
    point->y = fmax(fmin(y, FURTHEST), -FURTHEST);
    point->is_pinned = bt_timeline_row_is_pinned(timeline, row);
    return true;
}

static void draw_line(const BtTimeline *timeline, struct bt_pen *pen, struct arrow_point from,
                      struct arrow_point to, GdkRGBA colour, double width)
{
    double bend = fmin(fmax((to.x - from.x) / 2, LEAST_BEND), 6 * LEAST_BEND);
    double rise = from.y == to.y ? timeline->rows.line * 0.8 : 0;
    bt_pen_use(pen, colour);
    cairo_set_line_width(pen->cr, width);
    cairo_move_to(pen->cr, from.x, from.y);
    cairo_curve_to(pen->cr, from.x + bend, from.y + rise, to.x - HEAD - bend, to.y + rise,
                   to.x - HEAD, to.y);
    cairo_stroke(pen->cr);
}

/* The line passes behind texts. Over them go its ends, and a trace for the eye to follow. */
static void draw_flow(const BtTimeline *timeline, struct bt_pen *pen, const struct bt_arrow *arrow,
                      bool is_strong, bool is_over_texts)
{
    struct arrow_point from, to;
    if (!place(timeline, &arrow->from, &from) || !place(timeline, &arrow->to, &to))
        return;
    cairo_save(pen->cr);
    bt_timeline_clip_arrow(timeline, pen->cr, (struct bt_anchor){from.y, from.is_pinned},
                           (struct bt_anchor){to.y, to.is_pinned});
    GdkRGBA colour = bt_colour_faded(BT_COLOUR_TEXT, is_strong ? 1 : WEAK_ALPHA);
    if (is_over_texts) {
        draw_line(timeline, pen, from, to, bt_colour_faded(BT_COLOUR_TEXT, ALPHA_OVER_TEXT), 1);
        bt_pen_use(pen, colour);
        cairo_arc(pen->cr, from.x, from.y, 2, 0, 2 * G_PI);
        cairo_move_to(pen->cr, to.x, to.y);
        cairo_rel_line_to(pen->cr, -HEAD, -HEAD * 0.55);
        cairo_rel_line_to(pen->cr, 0, HEAD * 1.1);
        cairo_fill(pen->cr);
    } else {
        if (is_strong)
            draw_line(timeline, pen, from, to, bt_colour(BT_COLOUR_BACKGROUND), 3.5);
        draw_line(timeline, pen, from, to, colour, is_strong ? 1.5 : 1);
    }
    cairo_restore(pen->cr);
}

static bool is_within(int64_t time, struct bt_range range)
{
    return time >= range.from && time <= range.to;
}

/* The next with an end in the range. One that only passes over it tells nothing there. */
static const struct bt_arrow *next_in(const BtTimeline *timeline, struct bt_range range,
                                      const struct bt_arrow *arrow)
{
    do
        arrow = bt_flows_next(&timeline->lanes->flows, range, arrow);
    while (arrow && !is_within(arrow->from.time, range) && !is_within(arrow->to.time, range));
    return arrow;
}

static size_t count_in(const BtTimeline *timeline, struct bt_range range)
{
    size_t count = 0;
    for (const struct bt_arrow *arrow = NULL;
         count < MOST_COUNTED && (arrow = next_in(timeline, range, arrow));)
        count++;
    return count;
}

static void draw_all_in(const BtTimeline *timeline, struct bt_pen *pen, struct bt_range range,
                        bool is_strong)
{
    for (int is_over_texts = 0; is_over_texts < 2; is_over_texts++) {
        cairo_save(pen->cr);
        if (!is_over_texts)
            bt_pen_spare_texts(pen);
        for (const struct bt_arrow *arrow = NULL; (arrow = next_in(timeline, range, arrow));)
            draw_flow(timeline, pen, arrow, is_strong, is_over_texts);
        cairo_restore(pen->cr);
    }
}

static char *count_text(size_t count)
{
    return g_strdup_printf("%s%s flow%s", bt_show_count(count).text,
                           count == MOST_COUNTED ? " or more" : "", count == 1 ? "" : "s");
}

static void draw_hint(const BtTimeline *timeline, struct bt_pen *pen, size_t count, double bottom)
{
    g_autofree char *flows = count_text(count);
    g_autofree char *text = g_strconcat(flows, ": zoom in to see all, or click a zone", NULL);
    double width = bt_pen_text_width(pen, text) + 12, line = timeline->rows.line;
    double x = round(timeline->viewport.width - width - 4), y = bottom - line - 4;
    bt_pen_fill(pen, bt_colour(BT_COLOUR_HEADER), x, y, width, line);
    bt_pen_text(pen, BT_COLOUR_DIM_TEXT, text, x + 6, y, width, line);
}

void bt_timeline_draw_flows(const BtTimeline *timeline, struct bt_pen *pen, double height)
{
    if (!timeline->lanes || !timeline->lanes->flows.arrows.count)
        return;
    struct bt_range view = bt_viewport_range(&timeline->viewport);
    struct bt_range selected = timeline->scope->selection.range;
    size_t count = count_in(timeline, view);
    if (count <= MOST_IN_VIEW)
        draw_all_in(timeline, pen, view, false);
    if (bt_scope_has_range(timeline->scope) && count_in(timeline, selected) <= MOST_SELECTED)
        draw_all_in(timeline, pen, selected, true);
    if (count > MOST_IN_VIEW)
        draw_hint(timeline, pen, count, height);
}

void bt_timeline_describe_flows(const BtTimeline *timeline, GString *text)
{
    size_t count = count_in(timeline, bt_viewport_range(&timeline->viewport));
    g_autofree char *flows = count_text(count);
    if (count)
        g_string_append_printf(text, " %s.", flows);
}
