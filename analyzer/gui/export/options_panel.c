#include "analyzer/gui/export/options_panel.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "common/base/clock.h"
#include "common/base/units.h"

#include <inttypes.h>

#define DEFAULT_UNIT "ms"

static void enable_what_applies(struct bt_options_panel *panel)
{
    bool is_csv = g_str_equal(panel->format->name, "csv");
    gtk_widget_set_sensitive(panel->header, is_csv);
    gtk_widget_set_sensitive(panel->unit, is_csv);
    gtk_widget_set_sensitive(panel->grouping, is_csv);
    bool as_selected = bt_is_checked(panel->as_selected);
    gtk_widget_set_sensitive(panel->metric, !panel->format->keeps_events && !as_selected);
    gtk_widget_set_sensitive(panel->limited, !as_selected);
    if (as_selected)
        bt_set_checked(panel->limited, false);
}

static void on_format_toggled(struct bt_options_panel *panel, GtkWidget *button)
{
    if (!bt_is_checked(button))
        return;
    panel->format = g_object_get_data(G_OBJECT(button), "format");
    enable_what_applies(panel);
    panel->format_changed(panel->context);
}

static GtkWidget *create_formats(struct bt_options_panel *panel)
{
    GtkWidget *box = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    for (const struct bt_exporter *const *format = bt_exporters; *format; format++) {
        GtkWidget *first = gtk_widget_get_first_child(box);
        GtkWidget *button = g_object_new(GTK_TYPE_CHECK_BUTTON, "label", (*format)->title, "active",
                                         first == NULL, NULL);
        if (first)
            g_object_set(button, "group", first, NULL);
        g_object_set_data(G_OBJECT(button), "format", (gpointer)*format);
        g_signal_connect_swapped(button, "toggled", G_CALLBACK(on_format_toggled), panel);
        gtk_box_append(GTK_BOX(box), button);
    }
    return box;
}

static GtkWidget *create_units(void)
{
    GtkStringList *names = gtk_string_list_new(NULL);
    guint preset = 0;
    for (guint i = 0; bt_time_units[i].name; i++) {
        const char *name = bt_time_units[i].name;
        gtk_string_list_append(names, g_str_equal(name, "us") ? "µs" : name);
        preset = g_str_equal(name, DEFAULT_UNIT) ? i : preset;
    }
    GtkWidget *unit = gtk_drop_down_new(G_LIST_MODEL(names), NULL);
    g_object_set(unit, "name", "unit", "selected", preset, NULL);
    return unit;
}

static GtkWidget *create_bound(struct bt_options_panel *panel, const char *name,
                               const char *placeholder)
{
    GtkWidget *entry = bt_entry_new(name, placeholder);
    g_object_set(entry, "width-chars", 12, "max-width-chars", 12, "tooltip-text",
                 "From the start of the capture, such as 1.5s or 250ms", NULL);
    g_object_bind_property(panel->limited, "active", entry, "sensitive", G_BINDING_SYNC_CREATE);
    return entry;
}

void bt_options_panel_init(struct bt_options_panel *panel, void (*format_changed)(void *context),
                           void *context)
{
    *panel = (struct bt_options_panel){
        .format = bt_exporters[0],
        .format_changed = format_changed,
        .context = context,
        .header = gtk_check_button_new_with_mnemonic("_Generate header row"),
        .unit = create_units(),
        .grouping = gtk_drop_down_new_from_strings(bt_grouping_titles),
        .metric = gtk_drop_down_new_from_strings((const char *[]){"Default", NULL}),
        .as_selected = gtk_check_button_new_with_mnemonic("Only the tab's se_lection"),
        .limited = gtk_check_button_new_with_mnemonic("Only a time _range"),
    };
    bt_set_checked(panel->header, true);
    gtk_widget_set_name(panel->grouping, "rows");
    gtk_widget_set_name(panel->metric, "metric");
    gtk_widget_set_tooltip_text(panel->as_selected,
                                "The range, threads, metric and stacks that its views show");
    g_signal_connect_swapped(panel->as_selected, "toggled", G_CALLBACK(enable_what_applies), panel);
    panel->from = create_bound(panel, "from", "The start");
    panel->to = create_bound(panel, "to", "The end");
    enable_what_applies(panel);

    GtkWidget *form = bt_form_new();
    gtk_grid_set_row_spacing(GTK_GRID(form), 6);
    gtk_grid_attach(GTK_GRID(form), panel->header, 0, 0, 2, 1);
    bt_form_add(form, "Time _unit", panel->unit);
    bt_form_add(form, "Ro_ws", panel->grouping);
    bt_form_add(form, "_Metric", panel->metric);
    gtk_grid_attach(GTK_GRID(form), panel->as_selected, 0, 4, 2, 1);
    gtk_grid_attach(GTK_GRID(form), panel->limited, 0, 5, 2, 1);
    bt_form_add(form, "From", panel->from);
    bt_form_add(form, "To", panel->to);

    GtkWidget *formats = create_formats(panel);
    GtkWidget *box =
        bt_column_new(formats, gtk_separator_new(GTK_ORIENTATION_HORIZONTAL), form, NULL);
    gtk_widget_add_css_class(box, "panel");
    gtk_widget_set_vexpand(box, TRUE);
    panel->widget = bt_column_new(bt_heading_new("O_ptions", formats), box, NULL);
    gtk_widget_set_hexpand(panel->widget, FALSE);
}

static void set_exact_time(GtkWidget *entry, int64_t time)
{
    g_autoptr(GString) text = g_string_new(NULL);
    time = MAX(time, 0);
    g_string_printf(text, "%" PRId64 ".%09" PRId64, time / BT_SECOND, time % BT_SECOND);
    while (g_str_has_suffix(text->str, "0") && !g_str_has_suffix(text->str, ".0"))
        g_string_truncate(text, text->len - 1);
    gtk_editable_set_text(GTK_EDITABLE(entry), g_string_append_c(text, 's')->str);
}

void bt_options_panel_offer_range(struct bt_options_panel *panel, struct bt_range from_start)
{
    set_exact_time(panel->from, from_start.from);
    set_exact_time(panel->to, from_start.to);
}

void bt_options_panel_offer_selection(struct bt_options_panel *panel, bool is_offered)
{
    gtk_widget_set_sensitive(panel->as_selected, is_offered);
    if (!is_offered)
        bt_set_checked(panel->as_selected, false);
}

/* NULL for the default. */
static const char *chosen_metric(const struct bt_options_panel *panel)
{
    return g_object_get_data(gtk_drop_down_get_selected_item(GTK_DROP_DOWN(panel->metric)),
                             "metric");
}

void bt_options_panel_offer_metrics(struct bt_options_panel *panel, const bt_texts *names)
{
    GtkDropDown *drop_down = GTK_DROP_DOWN(panel->metric);
    GListModel *list = gtk_drop_down_get_model(drop_down);
    g_autofree char *chosen = g_strdup(chosen_metric(panel));
    gtk_drop_down_set_selected(drop_down, 0);
    gtk_string_list_splice(GTK_STRING_LIST(list), 1, g_list_model_get_n_items(list) - 1, NULL);
    for (guint i = 0; i < names->count; i++) {
        gtk_string_list_take(GTK_STRING_LIST(list), bt_screen_text(names->items[i]));
        g_autoptr(GObject) row = g_list_model_get_item(list, i + 1);
        g_object_set_data_full(row, "metric", g_strdup(names->items[i]), g_free);
        if (g_strcmp0(chosen, names->items[i]) == 0)
            gtk_drop_down_set_selected(drop_down, i + 1);
    }
}

static bool read_range(const struct bt_options_panel *panel, struct bt_range *range,
                       struct bt_error *error)
{
    g_autofree char *from = bt_entry_text(panel->from);
    g_autofree char *to = bt_entry_text(panel->to);
    if (*from && !bt_parse_duration(from, &range->from, error))
        return bt_fail_within(error, "From");
    if (*to && !bt_parse_duration(to, &range->to, error))
        return bt_fail_within(error, "To");
    return !*to || range->to > range->from ||
           bt_fail(error, "the time range must end after it begins");
}

bool bt_options_panel_read(const struct bt_options_panel *panel, struct bt_export_order *order,
                           struct bt_error *error)
{
    order->format = panel->format;
    order->options.no_header = !bt_is_checked(panel->header);
    order->options.unit = &bt_time_units[gtk_drop_down_get_selected(GTK_DROP_DOWN(panel->unit))];
    order->options.grouping = gtk_drop_down_get_selected(GTK_DROP_DOWN(panel->grouping));
    order->has_selection = bt_is_checked(panel->as_selected);
    if (order->has_selection)
        return true;
    order->metric = panel->format->keeps_events ? NULL : g_strdup(chosen_metric(panel));
    return !bt_is_checked(panel->limited) || read_range(panel, &order->range, error);
}
