#include "analyzer/gui/timeline/arrows.h"

#include "analyzer/gui/timeline/geometry.h"

#include <math.h>

#define HEAD 7.0
#define STAGGER 18.0

static size_t count_arrows(const BtTimeline *timeline)
{
    return timeline->lanes ? timeline->scope->chain.count : 0;
}

/* The chain's threads in order, from 0 up to the count of arrows. */
static uint32_t thread_at(const BtTimeline *timeline, size_t place)
{
    const struct bt_chain *chain = &timeline->scope->chain;
    return place ? chain->links[place - 1].thread : chain->thread;
}

/* Its own, or that of the group it is folded into; NULL when it has none. */
static const struct bt_lane_row *row_of(const BtTimeline *timeline, uint32_t thread)
{
    size_t lane = timeline->lanes->thread_lanes[thread];
    size_t index = lane == BT_NO_LANE ? BT_NO_ROW : bt_rows_index_of(&timeline->rows, lane);
    return index == BT_NO_ROW ? NULL : &timeline->rows.shown.items[index];
}

/* The middle of a thread's states, or the edge of the canvas beyond which they lie. */
static struct bt_anchor middle_of(const BtTimeline *timeline, const struct bt_lane_row *row,
                                  double height)
{
    double half = timeline->rows.line / 2.0, y = bt_timeline_row_y(timeline, row) + half + 1;
    double top = timeline->ruler_height + timeline->rows.pinned_height;
    if (bt_timeline_row_is_pinned(timeline, row))
        return (struct bt_anchor){y, true};
    return (struct bt_anchor){fmax(fmin(y, height + half), top - half), false};
}

static void draw_arrow(struct bt_pen *pen, double x, double from, double to, bool is_dashed)
{
    cairo_t *cr = pen->cr;
    double back = to > from ? -HEAD : HEAD;
    for (int is_halo = 1; is_halo >= 0; is_halo--) {
        bt_pen_use(pen, bt_colour(is_halo ? BT_COLOUR_BACKGROUND : BT_COLOUR_TEXT));
        cairo_set_line_width(cr, is_halo ? 4 : 2);
        cairo_set_dash(cr, (double[]){5, 3}, is_dashed && !is_halo ? 2 : 0, 0);
        cairo_move_to(cr, x, from);
        cairo_line_to(cr, x, to + back);
        cairo_stroke(cr);
    }
    cairo_set_dash(cr, NULL, 0, 0);
    cairo_arc(cr, x, from, 3.5, 0, 2 * G_PI);
    cairo_move_to(cr, x, to);
    cairo_rel_line_to(cr, -HEAD * 0.7, back);
    cairo_rel_line_to(cr, HEAD * 1.4, 0);
    cairo_fill(cr);
}

static void draw_label(const BtTimeline *timeline, struct bt_pen *pen, size_t index, double x,
                       double y)
{
    const struct bt_capture *capture = timeline->scope->capture;
    const struct bt_chain *chain = &timeline->scope->chain;
    const struct bt_chain_link *link = &chain->links[index];
    const char *name = bt_string_at(capture, bt_thread_at(capture, link->thread)->name);
    bool has_place = link->function && link->state != BT_STATE_PREEMPTED;
    g_autofree char *text =
        chain->kind == BT_WAIT_DEADLOCK && index + 1 == chain->count
            ? g_strdup("deadlock")
            : g_strdup_printf("%s%s: %s%s%s", name, link->is_inferred ? " (inferred)" : "",
                              link->state ? bt_state_names[link->state] : "unknown",
                              has_place ? " in " : "",
                              has_place ? bt_function_name(capture, link->function) : "");
    double width = fmin(bt_pen_text_width(pen, text) + 12, timeline->viewport.width / 2);
    double height = timeline->rows.line - 2;
    x = round(fmin(x, timeline->viewport.width - width));
    bt_pen_fill(pen, bt_colour(BT_COLOUR_TEXT), x, round(y - height / 2), width, height);
    bt_pen_text(pen, BT_COLOUR_BACKGROUND, text, x + 6, round(y - height / 2), width - 6, height);
}

void bt_timeline_draw_arrows(const BtTimeline *timeline, struct bt_pen *pen, double height)
{
    double line = timeline->rows.line;
    for (size_t i = 0; i < count_arrows(timeline); i++) {
        const struct bt_chain_link *link = &timeline->scope->chain.links[i];
        const struct bt_lane_row *waiter = row_of(timeline, thread_at(timeline, i));
        const struct bt_lane_row *awaited = row_of(timeline, link->thread);
        struct bt_pixels extent = bt_timeline_pixels(timeline, link->range.from, link->range.to);
        if (!waiter || !awaited || extent.width <= 0)
            continue;
        struct bt_anchor start = middle_of(timeline, waiter, height);
        struct bt_anchor end = middle_of(timeline, awaited, height);
        cairo_save(pen->cr);
        double top = bt_timeline_clip_arrow(timeline, pen->cr, start, end);
        double from = start.y, to = end.y;
        /* Towards the end, where a state has no text. */
        double remaining = (double)(count_arrows(timeline) - i);
        double x = round(extent.x + extent.width - fmin(STAGGER * remaining, extent.width / 2));
        bt_pen_outline(pen, bt_colour(BT_COLOUR_TEXT), extent.x, round(to - line / 2), extent.width,
                       line);
        if (from != to)
            draw_arrow(pen, x, from, to + (to > from ? -line : line) / 2, link->is_inferred);
        draw_label(timeline, pen, i, extent.x + extent.width + 6,
                   fmax(fmin(to, height - line / 2), top + line / 2));
        cairo_restore(pen->cr);
    }
}

bool bt_timeline_gather_chain(BtTimeline *timeline, double *top, double *bottom)
{
    const BtScope *scope = timeline->scope;
    if (!timeline->lanes || !scope->revealed.thread)
        return false;
    uint32_t threads[BT_LONGEST_CHAIN + 1] = {scope->revealed.thread};
    size_t count = scope->chain.count + 1;
    for (size_t place = 1; place < count; place++)
        threads[place] = thread_at(timeline, place);
    struct bt_rows *rows = &timeline->rows;
    bt_arrangement_raise(&rows->arrangement, threads, count);
    bt_rows_lay_out(rows);
    *top = INFINITY, *bottom = 0;
    for (size_t i = 0; i < count; i++) {
        const struct bt_lane_row *row = row_of(timeline, threads[i]);
        if (row && !bt_timeline_row_is_pinned(timeline, row)) {
            *top = fmin(*top, row->top);
            *bottom = fmax(*bottom, row->top + row->height);
        }
    }
    return true;
}

void bt_timeline_describe_arrows(const BtTimeline *timeline, GString *text)
{
    for (size_t place = 0; count_arrows(timeline) && place <= count_arrows(timeline); place++) {
        BT_AUTO_FREE char *title =
            bt_thread_title(timeline->scope->capture, thread_at(timeline, place));
        g_string_append_printf(text, "%s %s", place ? " to" : " Arrows from", title);
    }
}
