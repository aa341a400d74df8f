#include "analyzer/gui/export/export_order.h"

#include "analyzer/gui/listing/capture_item.h"
#include "analyzer/model/selection.h"

void bt_export_order_deinit(struct bt_export_order *order)
{
    g_clear_pointer(&order->items, g_ptr_array_unref);
    g_clear_pointer(&order->metric, g_free);
    bt_selection_deinit(&order->selection);
    g_clear_pointer(&order->path, g_free);
}

static bool narrow(struct bt_selection *selection, const struct bt_export_order *order,
                   const struct bt_open_capture *open, struct bt_error *error)
{
    const struct bt_info *info = &open->capture->info;
    if (order->metric && !(selection->metric = bt_metric_find(open->capture, order->metric)))
        return bt_fail(error, "%s has no metric “%s”; choose another, or leave it out", open->name,
                       order->metric);
    if (!order->range.from && !order->range.to)
        return true;
    if (info->untimed)
        return bt_fail(error, "%s has no times, so it cannot be limited to a time range",
                       open->name);
    int64_t length = info->end - info->start;
    if (order->range.from > length)
        return bt_fail(error, "%s is %s long, and ends before the time range begins", open->name,
                       bt_show_duration((double)length).text);
    selection->range.from = info->start + order->range.from;
    if (order->range.to && order->range.to <= length)
        selection->range.to = info->start + order->range.to;
    return true;
}

bool bt_export_order_run(const struct bt_export_order *order, const struct bt_progress *progress,
                         struct bt_error *error)
{
    size_t count = order->items->len;
    g_autoptr(GPtrArray) loaded =
        g_ptr_array_new_with_free_func((GDestroyNotify)bt_open_capture_unref);
    struct bt_selection *selections = g_new0(struct bt_selection, count);
    struct bt_export_item *items = g_new0(struct bt_export_item, count);
    bool ready = true;
    for (size_t i = 0; ready && i < count; i++) {
        const BtCaptureItem *item = order->items->pdata[i];
        struct bt_open_capture *open = bt_capture_item_load(item, progress, error);
        if (!(ready = open != NULL))
            break;
        g_ptr_array_add(loaded, open);
        if (order->has_selection)
            bt_selection_copy(&selections[i], &order->selection);
        else
            bt_selection_init(&selections[i], open->capture);
        items[i] = (struct bt_export_item){open->capture, item->listed.name, &selections[i]};
        ready = narrow(&selections[i], order, open, error);
    }

    struct bt_export_options options = order->options;
    options.progress = progress;
    options.only_metric = order->metric || (order->has_selection && !order->format->keeps_events);
    bool exported = ready && bt_export(order->format, items, count, &options, order->path, error);
    for (size_t i = 0; i < loaded->len; i++)
        bt_selection_deinit(&selections[i]);
    g_free(selections);
    g_free(items);
    return exported;
}
