#include "analyzer/gui/listing/capture_selection.h"

#include "analyzer/gui/listing/capture_columns.h"

/* As it was before the rows last changed. */
struct saved_selection {
    GHashTable *selected_names;
    guint focused; /* GTK_INVALID_LIST_POSITION when the focus was elsewhere */
};

GPtrArray *bt_selected_items(GtkSelectionModel *selection)
{
    GPtrArray *items = g_ptr_array_new_with_free_func(g_object_unref);
    GtkBitset *selected = gtk_selection_model_get_selection(selection);
    GtkBitsetIter iterator;
    guint position = 0;
    for (bool more = gtk_bitset_iter_init_first(&iterator, selected, &position); more;
         more = gtk_bitset_iter_next(&iterator, &position))
        g_ptr_array_add(items, g_list_model_get_item(G_LIST_MODEL(selection), position));
    gtk_bitset_unref(selected);
    return items;
}

static struct saved_selection *place_in(GtkWidget *view)
{
    return g_object_get_data(G_OBJECT(view), "place");
}

static void destroy_place(gpointer place)
{
    g_hash_table_unref(((struct saved_selection *)place)->selected_names);
    g_free(place);
}

static guint position_of(GtkWidget *within_row)
{
    GtkListItem *row = bt_capture_row_of(within_row);
    return row ? gtk_list_item_get_position(row) : GTK_INVALID_LIST_POSITION;
}

static guint focused_position(GtkWidget *view)
{
    GtkRoot *root = gtk_widget_get_root(view);
    GtkWidget *focus = root ? gtk_root_get_focus(root) : NULL;
    return focus && gtk_widget_is_ancestor(focus, view) ? position_of(focus)
                                                        : GTK_INVALID_LIST_POSITION;
}

static void note_focus(GtkWidget *view)
{
    place_in(view)->focused = focused_position(view);
}

/* Only the rows in or near sight have widgets. */
static GtkWidget *first_row(GtkWidget *view)
{
    return gtk_widget_get_first_child(gtk_widget_get_last_child(view));
}

bool bt_capture_selection_focus(GtkColumnView *view)
{
    for (GtkWidget *row = first_row(GTK_WIDGET(view)); row;
         row = gtk_widget_get_next_sibling(row)) {
        GtkListItem *item = bt_capture_row_of(row);
        if (item && gtk_list_item_get_selected(item))
            return gtk_widget_grab_focus(row);
    }
    return false;
}

static void restore_focus(GtkWidget *view)
{
    guint wanted = place_in(view)->focused;
    if (wanted == GTK_INVALID_LIST_POSITION || focused_position(view) != GTK_INVALID_LIST_POSITION)
        return;
    for (GtkWidget *row = first_row(view); row; row = gtk_widget_get_next_sibling(row)) {
        if (position_of(row) == wanted)
            gtk_widget_grab_focus(row);
    }
}

static void note_selection(GtkSelectionModel *selection, G_GNUC_UNUSED guint position,
                           G_GNUC_UNUSED guint count, GtkWidget *view)
{
    GHashTable *names = place_in(view)->selected_names;
    g_autoptr(GPtrArray) items = bt_selected_items(selection);
    g_hash_table_remove_all(names);
    for (guint i = 0; i < items->len; i++)
        g_hash_table_add(names, g_strdup(BT_CAPTURE_ITEM(items->pdata[i])->listed.name));
}

static void restore_selection(GtkSelectionModel *selection, guint position, guint removed,
                              guint added, GtkWidget *view)
{
    GHashTable *names = place_in(view)->selected_names;
    if (!removed || !g_hash_table_size(names))
        return;
    GtkBitset *rows = gtk_bitset_new_empty();
    for (guint i = position; i < position + added; i++) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(G_LIST_MODEL(selection), i);
        if (!gtk_selection_model_is_selected(selection, i) &&
            g_hash_table_contains(names, item->listed.name))
            gtk_bitset_add(rows, i);
    }
    gtk_selection_model_set_selection(selection, rows, rows);
    gtk_bitset_unref(rows);
    note_selection(selection, 0, 0, view);
}

void bt_capture_selection_attach(GtkColumnView *view, GtkSelectionModel *selection)
{
    struct saved_selection *place = g_new0(struct saved_selection, 1);
    place->selected_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_object_set_data_full(G_OBJECT(view), "place", place, destroy_place);
    /* Connected before the view is, so that it still finds the old rows. */
    g_signal_connect_object(selection, "items-changed", G_CALLBACK(note_focus), view,
                            G_CONNECT_SWAPPED);
    gtk_column_view_set_model(view, selection);
    g_signal_connect_object(selection, "selection-changed", G_CALLBACK(note_selection), view, 0);
    g_signal_connect_object(selection, "items-changed", G_CALLBACK(restore_selection), view,
                            G_CONNECT_AFTER);
    g_signal_connect_object(selection, "items-changed", G_CALLBACK(restore_focus), view,
                            G_CONNECT_SWAPPED | G_CONNECT_AFTER);
}
