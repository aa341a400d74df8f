#include "analyzer/gui/live/figures.h"

#include "analyzer/gui/live/time_axis.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "common/base/units.h"

/* Figures that changed more often could not be read. */
#define READING_TIME (500 * BT_MILLISECOND)

static const char *const names[] = {"live-rate",  "live-median",  "live-load",
                                    "live-worst", "live-hitches", "live-missing"};

GtkWidget *bt_live_figures_new(void)
{
    GtkWidget *row = bt_row_new(NULL);
    gtk_widget_add_css_class(row, "live-figures");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        GtkWidget *value = bt_label_new("", "hint-title"), *caption = bt_label_new("", "dim-label");
        gtk_widget_add_css_class(value, "numeric");
        g_object_set(caption, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 1, NULL);
        GtkWidget *figure = bt_column_new(value, caption, NULL);
        g_object_set(figure, "name", names[i], "spacing", 0, NULL);
        gtk_box_append(GTK_BOX(row), figure);
    }
    gtk_box_set_homogeneous(GTK_BOX(row), TRUE);
    return row;
}

/* Steps to the next figure. `number` is NULL when it is not known. */
static void show(GtkWidget **figure, const char *number, const char *unit, const char *caption)
{
    g_autofree char *value = number ? g_strconcat(number, unit, NULL) : g_strdup("–");
    bt_label_show(gtk_widget_get_first_child(*figure), value);
    bt_label_show(gtk_widget_get_last_child(*figure), caption);
    *figure = gtk_widget_get_next_sibling(*figure);
}

static void show_last_second(GtkWidget **figure, const struct bt_live_view *view)
{
    int64_t end = view->right - view->right % READING_TIME;
    struct bt_live_figures last = bt_live_figures_of(bt_live_shown(view), end - BT_SECOND, end);
    struct bt_shown rate = bt_show_fixed(last.rate, 0);
    struct bt_shown median = bt_show_duration((double)last.median);
    struct bt_shown load = bt_show_fixed(last.load, 0);
    bool has_rate = last.frames || last.is_busy || bt_live_latest(bt_live_shown(view))->open_since;
    show(figure, last.span && has_rate ? rate.text : NULL, last.is_busy ? "/s" : " fps",
         last.is_busy ? "Busy stretches" : "Frame rate");
    show(figure, last.frames ? median.text : NULL, "",
         last.is_estimated ? "Median, roughly" : "Median");
    show(figure, last.has_load ? load.text : NULL, "%", "CPU (100% is one core)");
}

void bt_live_figures_show(GtkWidget *figures, const struct bt_live_view *view)
{
    const struct bt_live_recording *recording = bt_live_shown(view);
    GtkWidget *figure = gtk_widget_get_first_child(figures);
    show_last_second(&figure, view);

    int64_t left = view->right - view->span;
    int64_t longest = bt_live_longest(recording, left, view->right).duration;
    struct bt_shown worst = bt_show_duration((double)longest);
    g_autofree char *span = view->span < 60 * BT_SECOND
                                ? g_strdup_printf("%d s", (int)(view->span / BT_SECOND))
                                : g_strdup_printf("%d min", (int)(view->span / (60 * BT_SECOND)));
    g_autofree char *worst_caption = g_strconcat("Worst in ", span, NULL);
    show(&figure, longest ? worst.text : NULL, "", worst_caption);
    size_t hitches =
        bt_live_hitches_until(recording, view->right) - bt_live_hitches_until(recording, left);
    g_autofree char *hitches_caption =
        g_strconcat(hitches == 1 ? "Hitch in " : "Hitches in ", span, NULL);
    show(&figure, longest ? bt_show_count(hitches).text : NULL, "", hitches_caption);
    int64_t missing = bt_live_time_missing(view);
    show(&figure, missing ? bt_show_duration((double)missing).text : "", "",
         missing ? "Without data" : "");
}
