#include "analyzer/gui/views/selection_bar.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/views/folding_choice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/model/timeline/lanes.h"
#include "analyzer/model/timeline/viewport.h"
#include "common/base/clock.h"

#define LONGEST_METRIC_NAME 32

struct selection_bar {
    BtScope *scope;
    bt_ids metrics;
    GtkWidget *length;
    GtkWidget *details;
    GtkWidget *clear;
    GtkWidget *metric;
    GtkWidget *unit;
};

static void destroy_bar(gpointer data)
{
    struct selection_bar *bar = data;
    bt_array_deinit(&bar->metrics);
    g_object_unref(bar->scope);
    free(bar);
}

static void describe_selection(struct selection_bar *bar)
{
    const BtScope *scope = bar->scope;
    const struct bt_info *info = &scope->capture->info;
    const bt_ids *threads = &scope->selection.threads;
    struct bt_range range = scope->selection.range;
    g_autoptr(GString) length = g_string_new("Whole capture");
    g_autoptr(GString) details = g_string_new(NULL);
    if (scope->hitch_count > 1) {
        g_string_printf(length, "%s hitches selected", bt_show_count(scope->hitch_count).text);
        g_string_printf(
            details, "%s in all",
            bt_show_duration((double)bt_selection_length(&scope->selection, scope->capture)).text);
    } else if (bt_scope_has_range(scope)) {
        g_string_printf(length, "%s selected",
                        bt_show_duration((double)(range.to - range.from)).text);
        g_string_printf(details, "from %s to %s", bt_show_instant(range.from - info->start).text,
                        bt_show_instant(range.to - info->start).text);
    } else if (!info->untimed) {
        g_string_assign(details, bt_show_duration((double)(info->end - info->start)).text);
    }
    /* The threads come first, since a narrow bar loses its end. */
    if (threads->count) {
        BT_AUTO_FREE char *title = threads->count == 1
                                       ? bt_thread_title(scope->capture, threads->items[0])
                                       : bt_format("%zu threads", threads->count);
        g_autofree char *start = g_strdup_printf("on %s%s", title, details->len ? ", " : "");
        g_string_prepend(details, start);
    } else if (!info->untimed && !bt_scope_has_range(scope)) {
        g_string_append(details, ". Drag on the timeline to select a range.");
    }
    if (scope->selection.typical.count)
        g_string_append(length, ", less a typical one");
    bt_label_show(bar->length, length->str);
    bt_label_show(bar->details, details->str);
    bt_tooltip_set(bar->details, details->str);
    gtk_widget_set_visible(bar->clear, bt_scope_has_range(scope) || threads->count);
}

static void on_scope_changed(GObject *widget, unsigned changes)
{
    struct selection_bar *bar = g_object_get_data(widget, "bar");
    if (!(changes & BT_CHANGED_SELECTION))
        return;
    describe_selection(bar);
    uint32_t metric = bar->scope->selection.metric;
    for (guint i = 0; i < bar->metrics.count; i++) {
        if (bar->metrics.items[i] == metric)
            gtk_drop_down_set_selected(GTK_DROP_DOWN(bar->metric), i);
    }
    gtk_widget_set_sensitive(bar->unit, bt_metric_is_time(bar->scope->capture, metric));
}

static void on_metric_chosen(struct selection_bar *bar)
{
    guint choice = gtk_drop_down_get_selected(GTK_DROP_DOWN(bar->metric));
    if (choice < bar->metrics.count)
        bt_scope_set_metric(bar->scope, bar->metrics.items[choice]);
}

static void on_unit_chosen(struct selection_bar *bar)
{
    static const int64_t units[] = {0, BT_SECOND, BT_MILLISECOND, BT_MICROSECOND, 1};
    bar->scope->unit = units[gtk_drop_down_get_selected(GTK_DROP_DOWN(bar->unit))];
    bt_scope_announce(bar->scope, BT_CHANGED_UNIT);
}

GtkWidget *bt_metric_choice_new(const struct bt_capture *capture, const bt_ids *metrics,
                                GCallback callback, gpointer data)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    bt_array_for_each(metric, metrics) {
        g_autofree char *start = g_strndup(bt_metric_name(capture, *metric), LONGEST_METRIC_NAME);
        g_autofree char *name = bt_screen_text(start);
        g_strv_builder_add(builder, name);
    }
    g_auto(GStrv) names = g_strv_builder_end(builder);
    GtkWidget *choice = bt_choice_new("metric", "What is summed by function",
                                      (const char *const *)names, callback, data);
    gtk_widget_set_sensitive(choice, metrics->count > 1);
    return choice;
}

GtkWidget *bt_selection_bar_new(BtScope *scope)
{
    static const char *const units[] = {"Auto", "s", "ms", "µs", "ns", NULL};
    GtkWidget *widget = bt_bar_new();
    struct selection_bar *bar = bt_new(struct selection_bar);
    bar->scope = g_object_ref(scope);
    bt_metrics_list_choices(scope->capture, &bar->metrics);
    g_object_set_data_full(G_OBJECT(widget), "bar", bar, destroy_bar);

    GtkWidget *words = bt_pack(widget, g_object_new(GTK_TYPE_BOX, "name", "selection", "spacing", 6,
                                                    "hexpand", TRUE, "margin-start", 4, NULL));
    bar->length = bt_pack(words, bt_label_new(NULL, "heading"));
    bar->details = bt_pack(words, bt_label_new(NULL, "dim-label"));
    gtk_label_set_ellipsize(GTK_LABEL(bar->details), PANGO_ELLIPSIZE_END);
    bar->clear = bt_pack(words, bt_icon_button_new("edit-clear-symbolic", "clear-selection",
                                                   "Clear the Selection (Esc)"));
    g_signal_connect_swapped(bar->clear, "clicked", G_CALLBACK(bt_scope_clear), scope);

    bar->metric =
        bt_metric_choice_new(scope->capture, &bar->metrics, G_CALLBACK(on_metric_chosen), bar);
    bar->unit = bt_choice_new("unit", "The unit of times", units, G_CALLBACK(on_unit_chosen), bar);
    bt_folding_choice_add(widget, scope);
    bt_pack_labelled(widget, "_Metric", bar->metric);
    bt_pack_labelled(widget, "_Unit", bar->unit);
    bt_scope_watch(scope, G_CALLBACK(on_scope_changed), widget);
    on_scope_changed(G_OBJECT(widget), BT_CHANGED_SELECTION);
    return widget;
}
