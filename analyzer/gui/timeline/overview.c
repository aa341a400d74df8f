#include "analyzer/gui/timeline/overview.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/lanes/lane.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/widgets/controls.h"

#include <math.h>

#define MORE_PIXELS 7
#define NARROWEST_HITCH 2
#define NARROWEST_VIEW 7

/* The strip's own: as wide as the tracks', and never zoomed. */
static struct bt_viewport whole_viewport(const BtTimeline *timeline)
{
    struct bt_viewport viewport = timeline->viewport;
    bt_viewport_show(&viewport, viewport.whole);
    return viewport;
}

static struct bt_pixels pixels_of(const struct bt_viewport *whole, struct bt_range range,
                                  double narrowest)
{
    double left = fmax(bt_viewport_x(whole, range.from), 0);
    double right = fmin(bt_viewport_x(whole, range.to), whole->width);
    double width = round(fmax(right - left, narrowest));
    double x = round((left + right - width) / 2);
    return (struct bt_pixels){fmax(fmin(x, whole->width - width), 0), width};
}

/* The longest that comes within `reach` pixels of `x`, or NULL. */
static const struct bt_range *hitch_near(const BtTimeline *timeline,
                                         const struct bt_viewport *whole, double x, double reach)
{
    const BtScope *scope = timeline->scope;
    int64_t from = bt_viewport_time(whole, x - reach), to = bt_viewport_time(whole, x + reach);
    size_t i = bt_array_bisect(hitch, &scope->hitches, hitch->from < from);
    const struct bt_range *longest = NULL;
    for (i -= i && scope->hitches.items[i - 1].to > from;
         i < scope->hitches.count && scope->hitches.items[i].from <= to; i++) {
        const struct bt_range *hitch = &scope->hitches.items[i];
        if (!longest || hitch->to - hitch->from > longest->to - longest->from)
            longest = hitch;
    }
    return longest;
}

/* A pixel shows the worst of its frames, or the mean of its load. */
static double height_at(const struct bt_strip *strip, double x, double width)
{
    size_t first = (size_t)(x / width * BT_STRIP_COLUMNS);
    size_t end = CLAMP((size_t)((x + 1) / width * BT_STRIP_COLUMNS), first + 1, BT_STRIP_COLUMNS);
    double height = 0;
    for (size_t i = first; i < end; i++)
        height = strip->has_frames ? fmax(height, strip->heights[i])
                                   : height + strip->heights[i] / (double)(end - first);
    return height;
}

static void draw_graph(const BtTimeline *timeline, struct bt_pen *pen,
                       const struct bt_viewport *whole, double bottom)
{
    const struct bt_strip *strip = &timeline->data->strip;
    for (int x = 0; x < whole->width; x++) {
        double height = ceil(height_at(strip, x, whole->width) * (bottom - 2));
        cairo_rectangle(pen->cr, x, bottom - height, 1, height);
    }
    bt_pen_use(pen, strip->has_frames ? bt_colour(BT_COLOUR_FRAME)
                                      : bt_colour_faded(BT_COLOUR_RUNNING, 0.5F));
    cairo_fill(pen->cr);

    bt_array_for_each(notice, &strip->notices) {
        struct bt_pixels extent =
            pixels_of(whole, (struct bt_range){notice->start, notice->end}, 2);
        enum bt_colour colour = bt_notice_meaning(notice->chief.mark).colour;
        bt_pen_fill(pen, bt_colour(colour), extent.x, 0, extent.width,
                    colour == BT_COLOUR_LOST ? 3 : bottom);
    }

    double drawn_to = 0;
    bt_array_for_each(hitch, &timeline->scope->hitches) {
        struct bt_pixels extent = pixels_of(whole, *hitch, NARROWEST_HITCH);
        if (extent.x + extent.width <= drawn_to)
            continue;
        /* The graph is not of what was too slow where the hitches are zones or busy stretches. */
        double share = strip->has_frames
                           ? height_at(strip, extent.x + floor(extent.width / 2), whole->width)
                           : 1;
        double height = ceil(fmax(share, 0.5) * (bottom - 2));
        bt_pen_fill(pen, bt_colour(BT_COLOUR_HITCH), extent.x, bottom - height, extent.width,
                    height);
        drawn_to = extent.x + extent.width;
    }
}

static void draw_place(const BtTimeline *timeline, struct bt_pen *pen,
                       const struct bt_viewport *whole, double bottom)
{
    if (bt_scope_has_range(timeline->scope)) {
        struct bt_pixels selected = pixels_of(whole, timeline->scope->selection.range, 2);
        bt_pen_fill(pen, bt_colour(BT_COLOUR_ACCENT), selected.x, bottom - 3, selected.width, 3);
    }
    struct bt_pixels view =
        pixels_of(whole, bt_viewport_range(&timeline->viewport), NARROWEST_VIEW);
    if (view.width >= whole->width)
        return;
    bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_ACCENT, 0.18F), view.x, 0, view.width, bottom);
    bt_pen_outline(pen, bt_colour(BT_COLOUR_ACCENT), view.x - 1, 0, view.width + 2, bottom);
    bt_pen_outline(pen, bt_colour(BT_COLOUR_ACCENT), view.x - 2, 0, view.width + 4, bottom);
}

static void draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
    const BtTimeline *timeline = data;
    struct bt_viewport whole = whole_viewport(timeline);
    struct bt_pen pen = bt_pen_begin(GTK_WIDGET(area), cr);
    double left = timeline->header_width, bottom = height - 1, x = 1.1 * timeline->rows.line;
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_HEADER), 0, 0, width, height);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_BACKGROUND), left, 0, whole.width, height);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_LINE), left - 1, 0, 1, height);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_LINE), 0, bottom, width, 1);
    g_autofree char *title =
        g_strconcat("Whole capture, ",
                    bt_show_duration((double)(whole.whole.to - whole.whole.from)).text, NULL);
    bt_pen_text(&pen, BT_COLOUR_DIM_TEXT, title, x, 0, left - x, bottom);
    cairo_translate(cr, left, 0);
    if (timeline->lanes)
        draw_graph(timeline, &pen, &whole, bottom);
    draw_place(timeline, &pen, &whole, bottom);
    bt_pen_end(&pen);
}

/* Puts the time at `x` of the strip, less `overview_grip`, at the left edge of the tracks. */
static void move_view(BtTimeline *timeline, double x)
{
    struct bt_viewport whole = whole_viewport(timeline), *viewport = &timeline->viewport;
    double to_go = x - timeline->overview_grip - bt_viewport_x(&whole, viewport->start);
    bt_viewport_pan(viewport, to_go * whole.scale / viewport->scale);
    bt_timeline_refresh(timeline);
}

static double start_x(const BtTimeline *timeline, GtkGestureDrag *gesture)
{
    double x = 0;
    gtk_gesture_drag_get_start_point(gesture, &x, NULL);
    return x - timeline->header_width;
}

/* The view is held where it is taken; a press elsewhere brings its middle there. */
static void on_drag_begin(BtTimeline *timeline, double x)
{
    x -= timeline->header_width;
    if (x < 0)
        return;
    gtk_widget_grab_focus(timeline->canvas);
    struct bt_viewport whole = whole_viewport(timeline);
    double into = x - bt_viewport_x(&whole, timeline->viewport.start);
    double width = timeline->viewport.width * timeline->viewport.scale / whole.scale;
    timeline->overview_grip = into >= 0 && into <= width ? into : width / 2;
    move_view(timeline, x);
}

static void on_drag_update(BtTimeline *timeline, double dx, G_GNUC_UNUSED double dy,
                           GtkGestureDrag *gesture)
{
    if (start_x(timeline, gesture) >= 0)
        move_view(timeline, start_x(timeline, gesture) + dx);
}

static void on_drag_end(BtTimeline *timeline, double dx, G_GNUC_UNUSED double dy,
                        GtkGestureDrag *gesture)
{
    struct bt_viewport whole = whole_viewport(timeline);
    double x = start_x(timeline, gesture);
    if (fabs(dx) >= BT_PROBE_REACH)
        return;
    const struct bt_range *hitch = hitch_near(timeline, &whole, x, BT_PROBE_REACH);
    if (x < 0)
        bt_timeline_show_range(timeline, whole.whole, 0);
    else if (hitch)
        bt_scope_want_frame_at(timeline->scope, hitch->from + (hitch->to - hitch->from) / 2);
}

GtkWidget *bt_timeline_overview_new(BtTimeline *timeline)
{
    GtkWidget *strip = g_object_new(GTK_TYPE_DRAWING_AREA, "name", "overview", "accessible-role",
                                    GTK_ACCESSIBLE_ROLE_IMG, "content-height",
                                    timeline->rows.line + MORE_PIXELS, NULL);
    bt_tooltip_set(strip, "Click or drag to move the view. Red marks are hitches.");
    bt_accessible_name_set(strip, "Overview of the whole capture");
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(strip), draw, timeline, NULL);
    g_object_connect(bt_control(strip, gtk_gesture_drag_new()), "swapped-signal::drag-begin",
                     on_drag_begin, timeline, "swapped-signal::drag-update", on_drag_update,
                     timeline, "swapped-signal::drag-end", on_drag_end, timeline, NULL);
    return strip;
}
