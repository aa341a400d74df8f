#include "analyzer/gui/targets/transfers.h"

#include "analyzer/gui/listing/capture_item.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/request.h"
#include "common/base/paths.h"
#include "common/base/units.h"

struct batch {
    struct bt_request request;
    GPtrArray *items;
    bool (*each)(struct batch *batch, const BtCaptureItem *item, struct bt_error *error);
    bool keep;
    GPtrArray *here;
    void (*fetched)(struct bt_dialog *dialog, GPtrArray *here);

    const struct bt_progress *progress;
    uint64_t bytes_done; /* of the captures before the present one */
    uint64_t bytes;
};

static bool report_within_batch(void *context, uint64_t done, G_GNUC_UNUSED uint64_t total)
{
    const struct batch *batch = context;
    return batch->progress->report(batch->progress->context, batch->bytes_done + done,
                                   batch->bytes);
}

static bool fetch_one(struct batch *batch, const BtCaptureItem *item, struct bt_error *error)
{
    BT_AUTO_FREE char *path =
        bt_client_fetch(batch->request.client, &item->listed,
                        &(struct bt_progress){report_within_batch, batch}, error);
    if (!path)
        return false;
    struct bt_listed_capture listed = item->listed;
    listed.name = (char *)bt_path_name(path);
    BtCaptureItem *copy = bt_capture_item_new(&listed);
    copy->path = g_strdup(path);
    g_ptr_array_add(batch->here, copy);
    return true;
}

static bool delete_one(struct batch *batch, const BtCaptureItem *item, struct bt_error *error)
{
    return bt_client_delete(batch->request.client, item->listed.name, error);
}

static bool keep_one(struct batch *batch, const BtCaptureItem *item, struct bt_error *error)
{
    return bt_client_keep(batch->request.client, item->listed.name, batch->keep, error);
}

static bool perform(struct bt_request *request, const struct bt_progress *progress,
                    struct bt_error *error)
{
    struct batch *batch = (struct batch *)request;
    batch->progress = progress;
    for (guint i = 0; i < batch->items->len; i++) {
        const BtCaptureItem *item = batch->items->pdata[i];
        if (!bt_progress_report(progress, batch->bytes_done, batch->bytes, error) ||
            !batch->each(batch, item, error))
            return false;
        batch->bytes_done += item->listed.size;
    }
    return true;
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct batch *batch = (struct batch *)request;
    struct bt_dialog *dialog = request->owner;
    if (error)
        bt_notice_show_error(dialog->notice, error);
    else if (batch->fetched)
        batch->fetched(dialog, batch->here);
}

static void deinit(struct bt_request *request)
{
    struct batch *batch = (struct batch *)request;
    g_ptr_array_unref(batch->items);
    g_ptr_array_unref(batch->here);
}

static void start(struct bt_dialog *dialog, const BtTarget *target, const char *verb,
                  struct batch wanted)
{
    static const struct bt_request_type type = {sizeof(struct batch), perform, finish, deinit};
    struct batch *batch = bt_request_create(target, &type, dialog);
    wanted.request = batch->request;
    *batch = wanted;
    g_ptr_array_ref(batch->items);
    batch->here = g_ptr_array_new_with_free_func(g_object_unref);
    for (guint i = 0; i < batch->items->len; i++)
        batch->bytes += BT_CAPTURE_ITEM(batch->items->pdata[i])->listed.size;

    g_autofree char *what = bt_describe_captures(batch->items);
    g_autofree char *activity =
        g_strdup_printf("%s %s (%s)", verb, what, bt_show_size(batch->bytes).text);
    bt_dialog_start_job(dialog, &bt_request_job, batch, activity);
}

void bt_fetch_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items,
                       void (*fetched)(struct bt_dialog *dialog, GPtrArray *here))
{
    if (target->address)
        start(dialog, target, "Copying",
              (struct batch){.items = items, .each = fetch_one, .fetched = fetched});
    else
        fetched(dialog, items);
}

void bt_delete_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items)
{
    start(dialog, target, "Deleting", (struct batch){.items = items, .each = delete_one});
}

void bt_keep_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items, bool keep)
{
    start(dialog, target, "Marking",
          (struct batch){.items = items, .each = keep_one, .keep = keep});
}
