#include "analyzer/gui/targets/target.h"

#include "analyzer/gui/listing/capture_item.h"
#include "common/base/paths.h"

enum {
    RETRY_PERIOD_MS = 1500
};

G_DEFINE_TYPE(BtTarget, bt_target, G_TYPE_OBJECT)

/* Watching is a chain of jobs, each of which waits for news and hands the client to the next. */
struct step {
    BtTarget *target;
    struct bt_client *client;
    enum {
        STEP_CONNECT,
        STEP_RECONNECT,
        STEP_WAIT,
    } kind;
    char *code;
    int64_t patience;

    struct bt_client_event event;
    bool has_listing;
    bt_listing listing;
    char *folder; /* of the listed files, when they are on this machine */
    struct bt_monitor_status status;
};

static void start_step(BtTarget *target, struct step step);

static bool connect_client(struct step *step, struct bt_error *error)
{
    if (step->code)
        return bt_client_pair(step->client, step->code, error);
    /* A monitor that the user has shut down is not started again behind their back. */
    if (step->kind == STEP_RECONNECT)
        return bt_client_connect_if_running(step->client, error);
    return bt_client_connect(step->client, error);
}

static bool take_step(void *data, G_GNUC_UNUSED const struct bt_progress *progress,
                      struct bt_error *error)
{
    struct step *step = data;
    if (step->kind == STEP_WAIT) {
        if (!bt_client_wait(step->client, step->patience, &step->event, error))
            return false;
    } else if (!connect_client(step, error) || !bt_client_subscribe(step->client, error)) {
        return false;
    }
    step->has_listing = step->kind != STEP_WAIT || step->event.kind == BT_CLIENT_CAPTURES_CHANGED;
    if (step->has_listing && !bt_client_list(step->client, &step->listing, error))
        return false;
    if (step->has_listing && !bt_client_target(step->client) &&
        !(step->folder = bt_path_captures(error)))
        return false;
    return bt_client_status(step->client, &step->status, error);
}

/* Items that have not changed stay, so that a table keeps its selection and its place. */
static void merge_listing(GListStore *store, const bt_listing *listing, const char *folder)
{
    g_autoptr(GHashTable) unseen = g_hash_table_new(g_str_hash, g_str_equal);
    bt_array_for_each(listed, listing)
        g_hash_table_insert(unseen, listed->name, listed);

    guint stale = 0;
    for (guint i = g_list_model_get_n_items(G_LIST_MODEL(store)); i-- > 0;) {
        g_autoptr(BtCaptureItem) item = g_list_model_get_item(G_LIST_MODEL(store), i);
        const struct bt_listed_capture *listed = g_hash_table_lookup(unseen, item->listed.name);
        if (!listed || !bt_capture_item_matches(item, listed)) {
            stale++;
            continue;
        }
        g_hash_table_remove(unseen, item->listed.name);
        if (stale)
            g_list_store_splice(store, i + 1, stale, NULL, 0);
        stale = 0;
    }
    if (stale)
        g_list_store_splice(store, 0, stale, NULL, 0);

    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(g_object_unref);
    bt_array_for_each(listed, listing) {
        if (!g_hash_table_remove(unseen, listed->name))
            continue;
        BtCaptureItem *item = bt_capture_item_new(listed);
        item->path = folder ? g_build_filename(folder, listed->name, NULL) : NULL;
        g_ptr_array_add(added, item);
    }
    if (added->len)
        g_list_store_splice(store, g_list_model_get_n_items(G_LIST_MODEL(store)), 0, added->pdata,
                            added->len);
}

static void set_state(BtTarget *target, enum bt_target_state state,
                      struct bt_monitor_status *status)
{
    bt_monitor_status_deinit(&target->status);
    target->status = (struct bt_monitor_status){0};
    if (status) {
        target->status = *status;
        *status = (struct bt_monitor_status){0};
    }
    target->state = state;
    g_signal_emit_by_name(target, "changed");
}

static gboolean retry(gpointer context)
{
    BtTarget *target = context;
    target->retry_timer = 0;
    start_step(target,
               (struct step){.kind = STEP_RECONNECT, .client = bt_client_create(target->address)});
    return G_SOURCE_REMOVE;
}

static enum bt_target_state state_after(const struct step *step, const struct bt_error *error)
{
    switch (error->code) {
    case BT_CLIENT_NOT_PAIRED:
    case BT_CLIENT_WRONG_CODE:
        return BT_TARGET_NEEDS_CODE;
    case BT_CLIENT_KEY_CHANGED:
    case BT_CLIENT_VERSION:
        return BT_TARGET_FAILED;
    default:
        if (step->kind != STEP_CONNECT)
            return BT_TARGET_LOST;
        return step->code ? BT_TARGET_NEEDS_CODE : BT_TARGET_FAILED;
    }
}

static void finish_step(void *data, const struct bt_error *error)
{
    struct step *step = data;
    BtTarget *target = step->target;
    if (error) {
        enum bt_target_state state = state_after(step, error);
        target->problem = *error;
        if (state == BT_TARGET_LOST)
            target->retry_timer = g_timeout_add(RETRY_PERIOD_MS, retry, target);
        else
            g_list_store_remove_all(target->captures);
        set_state(target, state, NULL);
        return;
    }

    if (step->kind == STEP_CONNECT) {
        g_free(target->address);
        target->address = g_strdup(bt_client_target(step->client));
    }
    target->may_control = bt_client_may_control(step->client);
    /* How much a recording holds changes without an event. */
    start_step(target, (struct step){
                           .kind = STEP_WAIT,
                           .client = g_steal_pointer(&step->client),
                           .patience = step->status.recordings.count ? BT_SECOND : BT_FOR_EVER,
                       });
    if (step->has_listing)
        merge_listing(target->captures, &step->listing, step->folder);
    set_state(target, BT_TARGET_CONNECTED, &step->status);
    if (step->event.kind == BT_CLIENT_SAVE)
        g_signal_emit_by_name(target, "saved", &step->event.save);
}

static void interrupt_step(void *data)
{
    bt_client_cancel(((struct step *)data)->client);
}

static void destroy_step(void *data)
{
    struct step *step = data;
    bt_client_destroy(step->client);
    g_free(step->code);
    bt_save_deinit(&step->event.save);
    bt_listing_deinit(&step->listing);
    free(step->folder);
    bt_monitor_status_deinit(&step->status);
    g_free(step);
}

static void start_step(BtTarget *target, struct step step)
{
    static const struct bt_job_type type = {.work = take_step,
                                            .interrupt = interrupt_step,
                                            .finish = finish_step,
                                            .destroy = destroy_step};
    step.target = target;
    bt_job_start(&target->watch, &type, g_memdup2(&step, sizeof step));
}

void bt_target_connect(BtTarget *target, const char *address, const char *code)
{
    if (g_strcmp0(address, target->address) != 0) {
        g_list_store_remove_all(target->captures);
        g_free(target->address);
        target->address = g_strdup(address);
    }
    g_clear_handle_id(&target->retry_timer, g_source_remove);
    start_step(target, (struct step){.kind = STEP_CONNECT,
                                     .client = bt_client_create(target->address),
                                     .code = g_strdup(code)});
    set_state(target, BT_TARGET_CONNECTING, NULL);
}

const char *bt_target_name(const BtTarget *target)
{
    return target->address ? target->address : BT_THIS_MACHINE;
}

char *bt_target_describe_loss(const BtTarget *target)
{
    if (!target->address)
        return g_strdup("Lost the connection to this machine's monitor, which has stopped. Waiting "
                        "for it to come back; Connect starts it.");
    return g_strdup_printf("Lost the connection to %s. Trying again… (%s)", target->address,
                           target->problem.message);
}

static void finalize(GObject *object)
{
    BtTarget *target = BT_TARGET(object);
    bt_job_cancel(&target->watch);
    g_clear_handle_id(&target->retry_timer, g_source_remove);
    g_free(target->address);
    g_object_unref(target->captures);
    bt_monitor_status_deinit(&target->status);
    G_OBJECT_CLASS(bt_target_parent_class)->finalize(object);
}

static void bt_target_class_init(BtTargetClass *class)
{
    G_OBJECT_CLASS(class)->finalize = finalize;
    g_signal_new("changed", BT_TYPE_TARGET, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 0);
    g_signal_new("saved", BT_TYPE_TARGET, G_SIGNAL_RUN_LAST, 0, NULL, NULL, NULL, G_TYPE_NONE, 1,
                 G_TYPE_POINTER);
}

static void bt_target_init(BtTarget *target)
{
    target->captures = g_list_store_new(BT_TYPE_CAPTURE_ITEM);
}

BtTarget *bt_target_new(void)
{
    return g_object_new(BT_TYPE_TARGET, NULL);
}
