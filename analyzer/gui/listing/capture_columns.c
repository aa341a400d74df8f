#include "analyzer/gui/listing/capture_columns.h"

#include "analyzer/gui/listing/tables.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "common/capture/section.h"

#define FIELD(name) offsetof(struct bt_listed_capture, name)

static const struct bt_field_column columns[BT_COLUMN_END] = {
    [BT_COLUMN_NAME] = {"Name", FIELD(name), NULL, 12, PANGO_ELLIPSIZE_MIDDLE},
    [BT_COLUMN_PROGRAM] = {"Program", FIELD(program), NULL, 8, PANGO_ELLIPSIZE_MIDDLE},
    [BT_COLUMN_TIME] = {"Time", FIELD(created), bt_show_date, 0, PANGO_ELLIPSIZE_NONE},
    [BT_COLUMN_LENGTH] = {"Length", FIELD(duration), bt_field_show_duration, 0,
                          PANGO_ELLIPSIZE_NONE},
    [BT_COLUMN_WORST_FRAME] = {"Worst Frame", FIELD(worst_frame), bt_field_show_duration, 0,
                               PANGO_ELLIPSIZE_NONE},
    [BT_COLUMN_SIZE] = {"Size", FIELD(size), bt_field_show_size, 0, PANGO_ELLIPSIZE_NONE},
    [BT_COLUMN_TRIGGER] = {"Trigger", FIELD(trigger), NULL, 7, PANGO_ELLIPSIZE_MIDDLE},
    [BT_COLUMN_ORIGIN] = {"Origin", FIELD(origin), NULL, 7, PANGO_ELLIPSIZE_MIDDLE},
    [BT_COLUMN_NOTE] = {"Note", FIELD(note), NULL, 10, PANGO_ELLIPSIZE_END},
};

static int compare(gconstpointer a, gconstpointer b, gpointer column)
{
    return bt_field_compare(column, &((const BtCaptureItem *)a)->listed,
                            &((const BtCaptureItem *)b)->listed);
}

static const struct badge {
    const char *text;
    const char *style_class;
    const char *explanation;
} newer = {"newer format", "warning-badge", "A later version of Backtrail is needed to open it"},
  damaged = {"damaged", "warning-badge", "Cut short or unreadable; what is intact can be opened"},
  kept = {"kept", "plain-badge", "The quota never removes it"};

static const struct badge *badge_of(const BtCaptureItem *item)
{
    if (item->listed.format_version > BT_FORMAT_VERSION)
        return &newer;
    return item->listed.is_damaged ? &damaged : item->listed.is_kept ? &kept : NULL;
}

static void set_up_cell(const struct bt_field_column *column, GtkListItem *cell)
{
    GtkWidget *label = bt_field_label_new(column);
    GtkWidget *child = label;
    if (column == &columns[BT_COLUMN_NAME]) {
        child = bt_row_new(label, bt_label_new("", NULL), NULL);
        g_object_set_data(G_OBJECT(child), "list-item", cell);
    }
    gtk_list_item_set_child(cell, child);
}

static void show_badge(GtkWidget *label, const struct badge *badge)
{
    gtk_widget_set_visible(label, badge != NULL);
    if (!badge)
        return;
    bt_label_show(label, badge->text);
    bt_tooltip_set(label, badge->explanation);
    gtk_widget_set_css_classes(label, (const char *[]){"badge", badge->style_class, NULL});
}

static void bind_cell(const struct bt_field_column *column, GtkListItem *cell)
{
    const BtCaptureItem *item = gtk_list_item_get_item(cell);
    GtkWidget *label = gtk_list_item_get_child(cell);
    if (column == &columns[BT_COLUMN_NAME]) {
        show_badge(gtk_widget_get_last_child(label), badge_of(item));
        label = gtk_widget_get_first_child(label);
    }
    bt_field_label_show(label, column, &item->listed);
}

GtkSorter *bt_capture_sorter_new(enum bt_capture_column id)
{
    return GTK_SORTER(gtk_custom_sorter_new(compare, (gpointer)&columns[id], NULL));
}

GtkColumnViewColumn *bt_capture_column_new(enum bt_capture_column id)
{
    struct bt_field_column *column = (struct bt_field_column *)&columns[id];
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_cell), column);
    g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_cell), column);
    GtkColumnViewColumn *widget = gtk_column_view_column_new(column->title, factory);
    g_autoptr(GtkSorter) sorter = bt_capture_sorter_new(id);
    g_object_set(widget, "sorter", sorter, "expand", id == BT_COLUMN_NAME || id == BT_COLUMN_NOTE,
                 "resizable", TRUE, NULL);
    return widget;
}

GtkListItem *bt_capture_row_of(GtkWidget *widget)
{
    while (widget && !g_str_equal(gtk_widget_get_css_name(widget), "row"))
        widget = gtk_widget_get_parent(widget);
    for (GtkWidget *cell = widget ? gtk_widget_get_first_child(widget) : NULL; cell;
         cell = gtk_widget_get_next_sibling(cell)) {
        GtkWidget *child = gtk_widget_get_first_child(cell);
        GtkListItem *item = child ? g_object_get_data(G_OBJECT(child), "list-item") : NULL;
        if (item)
            return item;
    }
    return NULL;
}

static gboolean has_all_words(gpointer item, gpointer words)
{
    g_autoptr(GString) line = g_string_new(badge_of(item) ? badge_of(item)->text : "");
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        struct bt_shown room;
        g_string_append_c(line, ' ');
        g_string_append(line, bt_field_text(&columns[i], &BT_CAPTURE_ITEM(item)->listed, &room));
    }
    return bt_has_all_words(line->str, words);
}

void bt_capture_filter_set_search(GtkFilter *filter, const char *search)
{
    if (*search)
        gtk_custom_filter_set_filter_func(GTK_CUSTOM_FILTER(filter), has_all_words,
                                          bt_search_words(search), (GDestroyNotify)g_strfreev);
    else
        gtk_custom_filter_set_filter_func(GTK_CUSTOM_FILTER(filter), NULL, NULL, NULL);
}
