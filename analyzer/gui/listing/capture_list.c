#include "analyzer/gui/listing/capture_list.h"

struct _BtCaptureList {
    GObject parent;
    GPtrArray *items;
};

static GType get_item_type(G_GNUC_UNUSED GListModel *model)
{
    return BT_TYPE_CAPTURE_ITEM;
}

static guint get_count(GListModel *model)
{
    return BT_CAPTURE_LIST(model)->items->len;
}

static gpointer get_item(GListModel *model, guint position)
{
    GPtrArray *items = BT_CAPTURE_LIST(model)->items;
    return position < items->len ? g_object_ref(items->pdata[position]) : NULL;
}

static void implement_list_model(GListModelInterface *interface)
{
    interface->get_item_type = get_item_type;
    interface->get_n_items = get_count;
    interface->get_item = get_item;
}

G_DEFINE_FINAL_TYPE_WITH_CODE(BtCaptureList, bt_capture_list, G_TYPE_OBJECT,
                              G_IMPLEMENT_INTERFACE(G_TYPE_LIST_MODEL, implement_list_model))

static void finalize(GObject *object)
{
    g_ptr_array_unref(BT_CAPTURE_LIST(object)->items);
    G_OBJECT_CLASS(bt_capture_list_parent_class)->finalize(object);
}

static void bt_capture_list_class_init(BtCaptureListClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
}

static void bt_capture_list_init(BtCaptureList *list)
{
    list->items = g_ptr_array_new();
}

GPtrArray *bt_capture_list_items(BtCaptureList *list)
{
    return g_ptr_array_ref(list->items);
}

BtCaptureItem *bt_capture_list_find(BtCaptureList *list, const char *name)
{
    for (guint i = list->items->len; i-- > 0;) {
        BtCaptureItem *item = list->items->pdata[i];
        if (g_str_equal(item->listed.name, name))
            return item;
    }
    return NULL;
}

void bt_capture_list_replace(BtCaptureList *list, GPtrArray *items)
{
    g_autoptr(GPtrArray) before = list->items;
    GPtrArray *after = list->items = items ? g_ptr_array_ref(items) : g_ptr_array_new();
    guint first = 0, removed = before->len, added = after->len;
    for (; removed && added && before->pdata[first] == after->pdata[first]; removed--, added--)
        first++;
    while (removed && added &&
           before->pdata[first + removed - 1] == after->pdata[first + added - 1]) {
        removed--;
        added--;
    }
    if (removed || added)
        g_list_model_items_changed(G_LIST_MODEL(list), first, removed, added);
}

GPtrArray *bt_items_of_listing(const bt_listing *listing, const char *folder, GPtrArray *before)
{
    g_autoptr(GHashTable) unused = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < before->len; i++)
        g_hash_table_insert(unused, BT_CAPTURE_ITEM(before->pdata[i])->listed.name,
                            before->pdata[i]);

    GPtrArray *items = g_ptr_array_new_full((guint)listing->count, g_object_unref);
    bt_array_for_each(listed, listing) {
        gpointer known = NULL;
        g_hash_table_steal_extended(unused, listed->name, NULL, &known);
        if (known && bt_capture_item_matches(known, listed)) {
            g_ptr_array_add(items, g_object_ref(known));
            continue;
        }
        BtCaptureItem *item = bt_capture_item_new(listed);
        item->path = folder ? g_build_filename(folder, listed->name, NULL) : NULL;
        g_ptr_array_add(items, item);
    }
    return items;
}
