#include "analyzer/gui/listing/tables.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "common/base/memory.h"

#include <string.h>

/* GTK 4.8 would stop at each of thousands of rows. */
static gboolean tab_past(GtkWidget *view, G_GNUC_UNUSED GVariant *arguments, gpointer direction)
{
    gtk_widget_set_can_focus(view, FALSE);
    g_signal_emit_by_name(gtk_widget_get_root(view), "move-focus", GPOINTER_TO_INT(direction));
    gtk_widget_set_can_focus(view, TRUE);
    return TRUE;
}

GtkWidget *bt_table_frame_new(GtkColumnView *view, const char *name, const char *title)
{
    gtk_column_view_set_reorderable(view, FALSE);
    gtk_widget_set_name(GTK_WIDGET(view), name);
    bt_accessible_name_set(GTK_WIDGET(view), title);
    bt_key_add(GTK_WIDGET(view), "Tab",
               gtk_callback_action_new(tab_past, GINT_TO_POINTER(GTK_DIR_TAB_FORWARD), NULL));
    bt_key_add(GTK_WIDGET(view), "<Shift>Tab",
               gtk_callback_action_new(tab_past, GINT_TO_POINTER(GTK_DIR_TAB_BACKWARD), NULL));
    return g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", view, "has-frame", TRUE, "hexpand", TRUE,
                        "vexpand", TRUE, "min-content-height", 120, NULL);
}

void bt_table_scroll_to(GtkWidget *view, guint position)
{
    if (position <
        g_list_model_get_n_items(G_LIST_MODEL(gtk_column_view_get_model(GTK_COLUMN_VIEW(view)))))
        gtk_widget_activate_action(gtk_widget_get_last_child(view), "list.scroll-to-item", "u",
                                   position);
}

char **bt_search_words(const char *search)
{
    g_autofree char *folded = g_utf8_casefold(search, -1);
    return g_strsplit(folded, " ", -1);
}

bool bt_has_all_words(const char *line, char **words)
{
    g_autofree char *shown = g_utf8_make_valid(line, -1);
    g_autofree char *folded = g_utf8_casefold(shown, -1);
    for (; *words; words++)
        if (!strstr(folded, *words))
            return false;
    return true;
}

struct bt_shown bt_field_show_duration(int64_t nanoseconds)
{
    return bt_show_duration((double)nanoseconds);
}

struct bt_shown bt_field_show_size(int64_t bytes)
{
    return bt_show_size((uint64_t)bytes);
}

static const void *field_of(const struct bt_field_column *column, const void *record)
{
    return (const char *)record + column->offset;
}

const char *bt_field_text(const struct bt_field_column *column, const void *record,
                          struct bt_shown *room)
{
    if (!column->show_number)
        return *(char *const *)field_of(column, record);
    int64_t number = *(const int64_t *)field_of(column, record);
    if (!number)
        return "";
    *room = column->show_number(number);
    return room->text;
}

int bt_field_compare(const struct bt_field_column *column, const void *a, const void *b)
{
    const void *first = field_of(column, a), *second = field_of(column, b);
    if (column->show_number)
        return BT_COMPARE(*(const int64_t *)first, *(const int64_t *)second);
    return g_ascii_strcasecmp(*(char *const *)first, *(char *const *)second);
}

GtkWidget *bt_field_label_new(const struct bt_field_column *column)
{
    GtkWidget *label = bt_label_new("", column->show_number ? "numeric" : NULL);
    if (column->show_number)
        gtk_label_set_xalign(GTK_LABEL(label), 1);
    else
        g_object_set(label, "ellipsize", column->cut, "width-chars", column->fewest_characters,
                     "max-width-chars", 40, NULL);
    return label;
}

void bt_field_label_show(GtkWidget *label, const struct bt_field_column *column, const void *record)
{
    struct bt_shown room;
    const char *text = bt_field_text(column, record, &room);
    bt_label_show(label, text);
    bt_tooltip_set(label, column->show_number ? NULL : text);
}
