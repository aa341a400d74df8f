#include "analyzer/gui/listing/capture_columns.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "common/base/units.h"
#include "common/capture/section.h"

static struct bt_shown show_duration(int64_t nanoseconds)
{
    return bt_show_duration((double)nanoseconds);
}

static struct bt_shown show_size(int64_t bytes)
{
    return bt_show_size((uint64_t)bytes);
}

#define FIELD(name) offsetof(struct bt_listed_capture, name)

static const struct capture_column {
    const char *title;
    size_t offset;
    struct bt_shown (*show_number)(int64_t number); /* NULL for text */
    int fewest_characters;                          /* of text, which is cut to fit */
} columns[BT_COLUMN_END] = {
    [BT_COLUMN_NAME] = {"Name", FIELD(name), NULL, 12},
    [BT_COLUMN_PROGRAM] = {"Program", FIELD(program), NULL, 8},
    [BT_COLUMN_TIME] = {"Time", FIELD(created), bt_show_date, 0},
    [BT_COLUMN_LENGTH] = {"Length", FIELD(duration), show_duration, 0},
    [BT_COLUMN_WORST_FRAME] = {"Worst Frame", FIELD(worst_frame), show_duration, 0},
    [BT_COLUMN_SIZE] = {"Size", FIELD(size), show_size, 0},
    [BT_COLUMN_TRIGGER] = {"Trigger", FIELD(trigger), NULL, 7},
    [BT_COLUMN_ORIGIN] = {"Origin", FIELD(origin), NULL, 7},
};

static const void *field_of(const BtCaptureItem *item, const struct capture_column *column)
{
    return (const char *)&item->listed + column->offset;
}

/* A number of 0 is one that is not known. */
static const char *text_of(const BtCaptureItem *item, const struct capture_column *column,
                           struct bt_shown *room)
{
    if (!column->show_number)
        return *(char *const *)field_of(item, column);
    int64_t number = *(const int64_t *)field_of(item, column);
    if (!number)
        return "";
    *room = column->show_number(number);
    return room->text;
}

static int compare(gconstpointer a, gconstpointer b, gpointer context)
{
    const struct capture_column *column = context;
    const void *first = field_of(a, column), *second = field_of(b, column);
    if (column->show_number)
        return BT_COMPARE(*(const int64_t *)first, *(const int64_t *)second);
    return g_ascii_strcasecmp(*(char *const *)first, *(char *const *)second);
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

static void set_up_cell(const struct capture_column *column, GtkListItem *cell)
{
    GtkWidget *label = bt_label_new("", column->show_number ? "numeric" : NULL);
    GtkWidget *child = label;
    if (column->show_number)
        gtk_label_set_xalign(GTK_LABEL(label), 1);
    else
        g_object_set(label, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "width-chars",
                     column->fewest_characters, "max-width-chars", 40, NULL);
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

static void bind_cell(const struct capture_column *column, GtkListItem *cell)
{
    const BtCaptureItem *item = gtk_list_item_get_item(cell);
    GtkWidget *label = gtk_list_item_get_child(cell);
    if (column == &columns[BT_COLUMN_NAME]) {
        show_badge(gtk_widget_get_last_child(label), badge_of(item));
        label = gtk_widget_get_first_child(label);
    }
    struct bt_shown room;
    const char *text = text_of(item, column, &room);
    bt_label_show(label, text);
    bt_tooltip_set(label, column->show_number ? NULL : text);
}

GtkSorter *bt_capture_sorter_new(enum bt_capture_column id)
{
    return GTK_SORTER(gtk_custom_sorter_new(compare, (gpointer)&columns[id], NULL));
}

GtkColumnViewColumn *bt_capture_column_new(enum bt_capture_column id)
{
    struct capture_column *column = (struct capture_column *)&columns[id];
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_signal_connect_swapped(factory, "setup", G_CALLBACK(set_up_cell), column);
    g_signal_connect_swapped(factory, "bind", G_CALLBACK(bind_cell), column);
    GtkColumnViewColumn *widget = gtk_column_view_column_new(column->title, factory);
    g_autoptr(GtkSorter) sorter = bt_capture_sorter_new(id);
    g_object_set(widget, "sorter", sorter, "expand", id == BT_COLUMN_NAME, "resizable", TRUE, NULL);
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
        g_string_append(line, text_of(item, &columns[i], &room));
    }
    g_autofree char *shown = g_utf8_make_valid(line->str, -1);
    g_autofree char *folded = g_utf8_casefold(shown, -1);
    for (char **word = words; *word; word++)
        if (!strstr(folded, *word))
            return FALSE;
    return TRUE;
}

void bt_capture_filter_set_search(GtkFilter *filter, const char *search)
{
    g_autofree char *folded = g_utf8_casefold(search, -1);
    if (*search)
        gtk_custom_filter_set_filter_func(GTK_CUSTOM_FILTER(filter), has_all_words,
                                          g_strsplit(folded, " ", -1), (GDestroyNotify)g_strfreev);
    else
        gtk_custom_filter_set_filter_func(GTK_CUSTOM_FILTER(filter), NULL, NULL, NULL);
}
