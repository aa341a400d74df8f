#include "analyzer/gui/widgets/positions.h"

struct _BtPositions {
    GObject parent;
    guint count;
};

static GType get_item_type(G_GNUC_UNUSED GListModel *model)
{
    return G_TYPE_OBJECT;
}

static guint get_count(GListModel *model)
{
    return BT_POSITIONS(model)->count;
}

static gpointer get_item(GListModel *model, guint position)
{
    return position < get_count(model) ? g_object_new(G_TYPE_OBJECT, NULL) : NULL;
}

static void implement_list_model(GListModelInterface *interface)
{
    interface->get_item_type = get_item_type;
    interface->get_n_items = get_count;
    interface->get_item = get_item;
}

G_DEFINE_FINAL_TYPE_WITH_CODE(BtPositions, bt_positions, G_TYPE_OBJECT,
                              G_IMPLEMENT_INTERFACE(G_TYPE_LIST_MODEL, implement_list_model))

static void bt_positions_class_init(G_GNUC_UNUSED BtPositionsClass *class)
{
}

static void bt_positions_init(G_GNUC_UNUSED BtPositions *positions)
{
}

void bt_positions_set_count(BtPositions *positions, guint count)
{
    guint before = positions->count, kept = MIN(before, count);
    positions->count = count;
    if (count != before)
        g_list_model_items_changed(G_LIST_MODEL(positions), kept, before - kept, count - kept);
}
