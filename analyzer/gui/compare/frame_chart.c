#include "analyzer/gui/compare/frame_chart.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/pen.h"
#include "analyzer/model/diff/histogram.h"
#include "analyzer/model/hitches.h"

#include <math.h>

#define BIN_WIDTH 6
#define LOWEST_BAR 3
#define GAP 4

static void fit(struct bt_histogram *histogram, const struct bt_frame_diff *frames, int width)
{
    bt_histogram_init(histogram, frames, (size_t)MAX(width, 0) / BIN_WIDTH);
}

static void draw_axis(struct bt_pen *pen, const struct bt_histogram *histogram, int width, int top,
                      int line)
{
    double free_from = 0;
    for (double tick = 0; (tick = bt_histogram_next_tick(histogram, tick)) > 0;) {
        double x = round(bt_histogram_place(histogram, tick) * width);
        struct bt_shown label = bt_show_tick(tick);
        double half = bt_pen_text_width(pen, label.text) / 2;
        bt_pen_fill(pen, bt_colour(BT_COLOUR_GRID), x, 0, 1, top);
        if (x - half < free_from || x + half > width)
            continue;
        bt_pen_fill(pen, bt_colour(BT_COLOUR_LINE), x, top, 1, 3);
        bt_pen_text(pen, BT_COLOUR_DIM_TEXT, label.text, x - half, top + 2, width, line);
        free_from = x + half + GAP;
    }
}

/* The labels share the side's first line, and one that finds no room there is left out. */
static void draw_marks(struct bt_pen *pen, const struct bt_histogram *histogram,
                       const struct bt_frame_diff *frames, size_t side, GdkRectangle area, int line)
{
    bt_pen_set_bold(pen, true);
    double free_from =
        bt_pen_text(pen, BT_COLOUR_TEXT, side ? "After" : "Before", 0, area.y, area.width, line);
    bt_pen_set_bold(pen, false);
    const struct bt_change *changes[] = {&frames->median.change, &frames->p99.change,
                                         &frames->worst.change};
    static const char *const labels[] = {"median", "99%", "worst"};
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++) {
        double duration = side ? changes[i]->after : changes[i]->before;
        double x = round(bt_histogram_place(histogram, duration) * area.width);
        double width = bt_pen_text_width(pen, labels[i]);
        double left =
            fmin(fmax(x - width * (i ? 0.25 : 0.85), free_from + GAP), area.width - width);
        bt_pen_fill(pen, bt_colour_faded(BT_COLOUR_TEXT, 0.55F), x, area.y + line, 1,
                    area.height - line);
        if (left >= free_from + GAP && left <= x + GAP)
            free_from = left + bt_pen_text(pen, BT_COLOUR_DIM_TEXT, labels[i], left, area.y,
                                           area.width, line);
    }
}

static void draw(GtkDrawingArea *widget, cairo_t *cr, int width, int height, gpointer data)
{
    const struct bt_frame_diff *frames = data;
    if (!frames->exists)
        return;
    struct bt_histogram histogram;
    fit(&histogram, frames, width);
    BT_CLEANUP(bt_pen_end) struct bt_pen pen = bt_pen_begin(GTK_WIDGET(widget), cr);
    int line = bt_pen_row_height(GTK_WIDGET(widget)), each = (height - line - 2) / 2;
    draw_axis(&pen, &histogram, width, 2 * each, line);
    double step = width / (double)histogram.bins;
    for (size_t side = 0; side < 2; side++) {
        int bottom = (int)(side + 1) * each;
        for (size_t bin = 0; bin < histogram.bins; bin++) {
            double bar = fmax(round(histogram.heights[side][bin] * (each - line)), LOWEST_BAR);
            double x = round((double)bin * step);
            if (histogram.counts[side][bin])
                bt_pen_fill(&pen, bt_colour(side ? BT_COLOUR_ACCENT : BT_COLOUR_FRAME), x,
                            bottom - bar, round((double)(bin + 1) * step) - x - 1, bar);
        }
        bt_pen_fill(&pen, bt_colour(BT_COLOUR_LINE), 0, bottom, width, 1);
        draw_marks(&pen, &histogram, frames, side, (GdkRectangle){0, bottom - each, width, each},
                   line);
    }
}

static gboolean describe_bin(GtkWidget *widget, int x, G_GNUC_UNUSED int y,
                             G_GNUC_UNUSED gboolean by_keyboard, GtkTooltip *tooltip, gpointer data)
{
    const struct bt_frame_diff *frames = data;
    int width = gtk_widget_get_width(widget);
    if (!frames->exists || x < 0 || x >= width)
        return FALSE;
    struct bt_histogram histogram;
    fit(&histogram, frames, width);
    size_t bin = (size_t)x * histogram.bins / (size_t)width;
    double step = 1 / (double)histogram.bins;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(
        text, "From %s to %s",
        bt_show_duration(bt_histogram_duration(&histogram, (double)bin * step)).text,
        bt_show_duration(bt_histogram_duration(&histogram, (double)(bin + 1) * step)).text);
    const struct bt_hitch_options options = {.busy = frames->is_busy};
    for (size_t side = 0; side < 2; side++) {
        uint64_t count = histogram.counts[side][bin];
        double share = (double)count / (double)frames->sides[side].durations.count;
        g_string_append_printf(text, "\n%s: %s (%s%%)", side ? "After" : "Before",
                               bt_hitch_show_examined(&options, count).text,
                               bt_show_fixed(100 * share, 1).text);
    }
    gtk_tooltip_set_text(tooltip, text->str);
    return TRUE;
}

GtkWidget *bt_frame_chart_new(const struct bt_frame_diff *frames)
{
    GtkWidget *chart =
        g_object_new(GTK_TYPE_DRAWING_AREA, "name", "frame-chart", "content-width", 220, "hexpand",
                     TRUE, "has-tooltip", TRUE, "accessible-role", GTK_ACCESSIBLE_ROLE_IMG, NULL);
    bt_accessible_name_set(chart, "Frame times before and after");
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(chart), draw, (gpointer)frames, NULL);
    g_signal_connect(chart, "query-tooltip", G_CALLBACK(describe_bin), (gpointer)frames);
    return chart;
}
