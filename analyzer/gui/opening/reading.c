#include "analyzer/gui/opening/reading.h"

#include "analyzer/formats/import.h"
#include "analyzer/gui/listing/capture_item.h"
#include "common/base/paths.h"

void bt_file_order_copy(struct bt_file_order *to, const struct bt_file_order *from)
{
    *to = (struct bt_file_order){
        .path = g_strdup(from->path), .binary = g_strdup(from->binary), .imports = from->imports};
    bt_array_for_each(path, &from->more_paths)
        bt_texts_add(&to->more_paths, *path);
    bt_array_for_each(index, &from->chosen)
        bt_array_push(&to->chosen, *index);
}

void bt_file_order_deinit(struct bt_file_order *order)
{
    g_free(order->path);
    g_free(order->binary);
    bt_texts_deinit(&order->more_paths);
    bt_array_deinit(&order->chosen);
}

void bt_file_outcome_deinit(struct bt_file_outcome *outcome)
{
    g_clear_pointer(&outcome->opened, g_ptr_array_unref);
    g_clear_pointer(&outcome->choices, g_ptr_array_unref);
    bt_texts_deinit(&outcome->binaries);
}

static char *name_within(const char *path, size_t index)
{
    return g_strdup_printf("%s #%zu", bt_path_name(path), index + 1);
}

static bool list_choices(const char *path, const struct bt_progress *progress, GPtrArray *choices,
                         struct bt_error *error)
{
    bt_contents contents = {0};
    bool listed = bt_list_contents(path, progress, &contents, error);
    for (size_t i = 0; listed && contents.count > 1 && i < contents.count; i++) {
        g_autofree char *name = name_within(path, i);
        g_ptr_array_add(choices, bt_capture_item_new_from_info(name, &contents.items[i]));
    }
    bt_contents_deinit(&contents);
    return listed;
}

/* Takes over the capture. `path` is NULL when no file holds it alone. */
static BtCaptureItem *item_for(struct bt_capture *capture, const char *name, const char *path)
{
    BtCaptureItem *item = bt_capture_item_new_from_info(name, &capture->info);
    item->open = bt_open_capture_create(capture, name);
    item->path = g_strdup(path);
    return item;
}

static bool take_captures(const struct bt_file_order *order, bt_captures *captures,
                          GPtrArray *opened, struct bt_error *error)
{
    bool is_one_of_several = order->chosen.count || captures->count > 1;
    for (size_t i = 0; i < captures->count; i++) {
        BT_AUTO_FREE char *saved =
            order->imports ? bt_import_capture(captures->items[i], NULL, error) : NULL;
        if (order->imports && !saved)
            return i ? bt_fail_within(error, "only %zu of the captures were imported", i) : false;
        struct bt_capture *capture = g_steal_pointer(&captures->items[i]);
        if (saved) {
            g_ptr_array_add(opened, item_for(capture, bt_path_name(saved), saved));
        } else if (is_one_of_several) {
            g_autofree char *name =
                name_within(order->path, order->chosen.count ? order->chosen.items[i] : i);
            g_ptr_array_add(opened, item_for(capture, name, NULL));
        } else {
            g_ptr_array_add(opened, item_for(capture, bt_path_name(order->path),
                                             order->binary ? NULL : order->path));
        }
    }
    return true;
}

bool bt_file_order_read(const struct bt_file_order *order, const struct bt_progress *progress,
                        struct bt_file_outcome *outcome, struct bt_error *error)
{
    *outcome = (struct bt_file_outcome){
        .opened = g_ptr_array_new_with_free_func(g_object_unref),
        .choices = g_ptr_array_new_with_free_func(g_object_unref),
    };
    /* A pipe can be read only once, so all that is in it is opened. */
    if (!order->chosen.count && g_file_test(order->path, G_FILE_TEST_IS_REGULAR) &&
        !list_choices(order->path, progress, outcome->choices, error))
        return false;
    if (outcome->choices->len)
        return true;

    struct bt_open_options options = {
        .binary = order->binary,
        .more_paths = (const char *const *)order->more_paths.items,
        .more_count = order->more_paths.count,
        .chosen = order->chosen.items,
        .chosen_count = order->chosen.count,
        .defers_checks = !order->imports,
        .progress = progress,
    };
    BT_AUTO_CAPTURES captures = {0};
    if (bt_open_captures(order->path, &options, &captures, error))
        return bt_progress_report(progress, 1, 1, error) &&
               take_captures(order, &captures, outcome->opened, error);
    if (error->code == BT_NEEDS_BINARY)
        bt_suggest_binaries(order->path, &outcome->binaries);
    return false;
}
