#include "analyzer/gui/listing/local_captures.h"

#include "analyzer/gui/listing/capture_columns.h"

static BtCaptureItem *find_added(GListModel *added, const BtCaptureItem *wanted)
{
    for (guint i = 0; i < g_list_model_get_n_items(added); i++) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(added, i);
        if (item == wanted || (item->path && g_strcmp0(item->path, wanted->path) == 0))
            return item;
    }
    return NULL;
}

static gboolean is_not_added(gpointer item, gpointer added)
{
    return !find_added(added, item);
}

static void add_unchecked(struct bt_local_captures *captures, BtCaptureItem *item)
{
    g_object_set(item, "checked", FALSE, NULL);
    g_list_store_append(captures->added, item);
}

void bt_local_captures_init(struct bt_local_captures *captures,
                            const struct bt_workspace *workspace)
{
    captures->added = g_list_store_new(BT_TYPE_CAPTURE_ITEM);
    /* All of them: two tabs show the same path when the file was written again in between. */
    g_autoptr(GPtrArray) open = bt_workspace_captures(workspace);
    for (guint i = 0; i < open->len; i++)
        add_unchecked(captures, open->pdata[i]);

    captures->machine = bt_target_new();
    bt_target_connect(captures->machine, NULL, NULL);
    captures->not_added =
        GTK_FILTER(gtk_custom_filter_new(is_not_added, captures->added, g_object_unref));
    g_autoptr(GtkFilterListModel) others = gtk_filter_list_model_new(
        g_object_ref(G_LIST_MODEL(captures->machine->captures)), captures->not_added);

    GListStore *both = g_list_store_new(G_TYPE_LIST_MODEL);
    g_list_store_append(both, captures->added);
    g_list_store_append(both, others);
    captures->items = G_LIST_MODEL(
        gtk_sort_list_model_new(G_LIST_MODEL(gtk_flatten_list_model_new(G_LIST_MODEL(both))),
                                bt_capture_sorter_new(BT_COLUMN_TIME)));
}

void bt_local_captures_deinit(struct bt_local_captures *captures)
{
    g_clear_object(&captures->machine);
    g_clear_object(&captures->items);
}

BtCaptureItem *bt_local_captures_add(struct bt_local_captures *captures, BtCaptureItem *item)
{
    BtCaptureItem *same = find_added(G_LIST_MODEL(captures->added), item);
    if (same)
        return same;
    add_unchecked(captures, item);
    gtk_filter_changed(captures->not_added, GTK_FILTER_CHANGE_MORE_STRICT);
    return item;
}

guint bt_local_captures_find(const struct bt_local_captures *captures, const BtCaptureItem *item)
{
    for (guint i = 0; i < g_list_model_get_n_items(captures->items); i++) {
        g_autoptr(BtCaptureItem) listed = g_list_model_get_item(captures->items, i);
        if (listed == item)
            return i;
    }
    return GTK_INVALID_LIST_POSITION;
}
