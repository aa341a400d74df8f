#include "analyzer/gui/listing/capture_item.h"

#include "analyzer/formats/open.h"
#include "common/base/paths.h"
#include "common/base/units.h"

G_DEFINE_TYPE(BtCaptureItem, bt_capture_item, G_TYPE_OBJECT)

static void get_checked(GObject *object, G_GNUC_UNUSED guint id, GValue *value,
                        G_GNUC_UNUSED GParamSpec *property)
{
    g_value_set_boolean(value, BT_CAPTURE_ITEM(object)->checked);
}

static void set_checked(GObject *object, G_GNUC_UNUSED guint id, const GValue *value,
                        G_GNUC_UNUSED GParamSpec *property)
{
    BT_CAPTURE_ITEM(object)->checked = g_value_get_boolean(value);
}

static void finalize(GObject *object)
{
    BtCaptureItem *item = BT_CAPTURE_ITEM(object);
    g_free(item->listed.name);
    g_free(item->listed.program);
    g_free(item->listed.trigger);
    g_free(item->listed.origin);
    g_free(item->listed.note);
    g_free(item->path);
    bt_open_capture_unref(item->open);
    G_OBJECT_CLASS(bt_capture_item_parent_class)->finalize(object);
}

static void bt_capture_item_class_init(BtCaptureItemClass *class)
{
    GObjectClass *object_class = G_OBJECT_CLASS(class);
    object_class->get_property = get_checked;
    object_class->set_property = set_checked;
    object_class->finalize = finalize;
    g_object_class_install_property(
        object_class, 1, g_param_spec_boolean("checked", NULL, NULL, FALSE, G_PARAM_READWRITE));
}

static void bt_capture_item_init(G_GNUC_UNUSED BtCaptureItem *item)
{
}

BtCaptureItem *bt_capture_item_new(const struct bt_listed_capture *listed)
{
    BtCaptureItem *item = g_object_new(BT_TYPE_CAPTURE_ITEM, NULL);
    item->listed = *listed;
    char **texts[] = {&item->listed.name, &item->listed.program, &item->listed.trigger,
                      &item->listed.origin, &item->listed.note};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i] ? *texts[i] : "");
    return item;
}

BtCaptureItem *bt_capture_item_new_from_info(const char *name, const struct bt_info *info)
{
    return bt_capture_item_new(&(struct bt_listed_capture){
        .name = (char *)name,
        .created = info->created,
        .program = info->program,
        .duration = info->untimed ? 0 : info->end - info->start,
        .trigger = info->trigger,
        .worst_frame = info->worst_frame,
    });
}

BtCaptureItem *bt_capture_item_new_from_path(const char *path)
{
    BtCaptureItem *item =
        bt_capture_item_new(&(struct bt_listed_capture){.name = (char *)bt_path_name(path)});
    item->path = g_strdup(path);
    return item;
}

bool bt_capture_item_matches(const BtCaptureItem *item, const struct bt_listed_capture *listed)
{
    const struct bt_listed_capture *own = &item->listed;
    return own->size == listed->size && own->created == listed->created &&
           own->is_damaged == listed->is_damaged && own->is_kept == listed->is_kept &&
           g_str_equal(own->origin, listed->origin) && g_str_equal(own->note, listed->note);
}

struct bt_open_capture *bt_capture_item_load(const BtCaptureItem *item,
                                             const struct bt_progress *progress,
                                             struct bt_error *error)
{
    if (item->open)
        return bt_open_capture_ref(item->open);
    struct bt_capture *capture =
        bt_open_capture(item->path, &(struct bt_open_options){.progress = progress}, error);
    if (!capture && error->code == BT_NEEDS_BINARY)
        bt_error_set(error, "%s needs its program; open it first, and then choose it here",
                     item->path);
    return capture ? bt_open_capture_create(capture, item->listed.name) : NULL;
}

GPtrArray *bt_checked_items(GListModel *items)
{
    GPtrArray *checked = g_ptr_array_new_with_free_func(g_object_unref);
    for (guint i = 0; i < g_list_model_get_n_items(items); i++) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(items, i);
        if (item->checked)
            g_ptr_array_add(checked, g_object_ref(item));
    }
    return checked;
}

char *bt_describe_captures(GPtrArray *items)
{
    if (items->len == 1)
        return g_strdup(BT_CAPTURE_ITEM(items->pdata[0])->listed.name);
    return g_strdup_printf("%s captures", bt_show_count(items->len).text);
}
