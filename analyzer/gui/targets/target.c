#include "analyzer/gui/targets/target.h"

#include "analyzer/gui/support/preferences.h"
#include "common/base/paths.h"

enum {
    RETRY_PERIOD_MS = 1500
};

G_DEFINE_TYPE(BtTarget, bt_target, G_TYPE_OBJECT)

/* Watching is a chain of jobs, each of which waits for an event and hands the client to the next.
 */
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
    GPtrArray *before; /* the captures as they were listed */

    struct bt_client_event event;
    GPtrArray *items; /* NULL when they have not changed */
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

static bool list_captures(struct step *step, struct bt_error *error)
{
    BT_AUTO_FREE char *folder = NULL;
    if (!bt_client_target(step->client) && !(folder = bt_path_captures(error)))
        return false;
    BT_CLEANUP(bt_listing_deinit) bt_listing listing = {0};
    if (!bt_client_list(step->client, &listing, error))
        return false;
    step->items = bt_items_of_listing(&listing, folder, step->before);
    return true;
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
    bool needs_listing = step->kind != STEP_WAIT || step->event.kind == BT_CLIENT_CAPTURES_CHANGED;
    return (!needs_listing || list_captures(step, error)) &&
           bt_client_status(step->client, &step->status, error);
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
            bt_capture_list_replace(target->captures, NULL);
        set_state(target, state, NULL);
        return;
    }

    if (step->kind == STEP_CONNECT) {
        g_free(target->address);
        target->address = g_strdup(bt_client_target(step->client));
    }
    target->may_control = bt_client_may_control(step->client);
    if (step->items)
        bt_capture_list_replace(target->captures, step->items);
    /* How much a recording holds changes without an event. */
    start_step(target, (struct step){
                           .kind = STEP_WAIT,
                           .client = g_steal_pointer(&step->client),
                           .patience = step->status.recordings.count ? BT_SECOND : BT_FOR_EVER,
                       });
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
    g_ptr_array_unref(step->before);
    g_clear_pointer(&step->items, g_ptr_array_unref);
    bt_monitor_status_deinit(&step->status);
    g_free(step);
}

static void start_step(BtTarget *target, struct step step)
{
    static const struct bt_gui_job_type type = {.work = take_step,
                                                .interrupt = interrupt_step,
                                                .finish = finish_step,
                                                .destroy = destroy_step};
    step.target = target;
    step.before = bt_capture_list_items(target->captures);
    bt_gui_job_start(&target->watch, &type, g_memdup2(&step, sizeof step));
}

void bt_target_connect(BtTarget *target, const char *address, const char *code)
{
    if (g_strcmp0(address, target->address) != 0) {
        bt_capture_list_replace(target->captures, NULL);
        g_free(target->address);
        target->address = g_strdup(address);
    }
    g_clear_handle_id(&target->retry_timer, g_source_remove);
    start_step(target, (struct step){.kind = STEP_CONNECT,
                                     .client = bt_client_create(target->address),
                                     .code = g_strdup(code)});
    set_state(target, BT_TARGET_CONNECTING, NULL);
}

void bt_target_connect_to_last(BtTarget *target)
{
    g_autofree char *last = bt_preference_get("target", "");
    if (target->state == BT_TARGET_IDLE)
        bt_target_connect(target, *last ? last : NULL, NULL);
}

const struct bt_listed_launch *bt_target_find_launch(const BtTarget *target, int pid)
{
    for (size_t i = target->status.launches.count; i-- > 0;)
        if (target->status.launches.items[i].pid == pid)
            return &target->status.launches.items[i];
    return NULL;
}

void bt_target_guard_control(const BtTarget *target, GtkWidget *button)
{
    bool is_connected = target->state == BT_TARGET_CONNECTED;
    gtk_widget_set_sensitive(button, is_connected && target->may_control);
    gtk_widget_set_tooltip_text(button,
                                is_connected && !target->may_control
                                    ? "This machine is paired as a viewer. To allow this, pair it "
                                      "with a code from “backtrail invite --allow-control”."
                                    : NULL);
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
    g_autofree char *lead = g_strdup_printf("lost the connection to %s: ", target->address);
    const char *cause = target->problem.message;
    return g_strdup_printf("Lost the connection to %s. Trying again… (%s)", target->address,
                           cause + (g_str_has_prefix(cause, lead) ? strlen(lead) : 0));
}

static void finalize(GObject *object)
{
    BtTarget *target = BT_TARGET(object);
    bt_gui_job_cancel(&target->watch);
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
    target->captures = g_object_new(BT_TYPE_CAPTURE_LIST, NULL);
}

BtTarget *bt_target_new(void)
{
    return g_object_new(BT_TYPE_TARGET, NULL);
}
