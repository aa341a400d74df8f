#include "analyzer/gui/targets/capturing.h"

#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/following.h"
#include "analyzer/gui/targets/open_dialog.h"
#include "analyzer/gui/targets/request.h"

#define WAS_LOST_KEY "bt-was-lost"
/* A chord that is held down is one capture. X11 waits 660 ms before it repeats a key, and a busy
 * window hears of that later still. */
#define KEY_REPEAT_DELAY (1500 * G_TIME_SPAN_MILLISECOND)

struct trigger {
    struct bt_request request;
    enum bt_trigger_source source;
    bt_saves saves;
};

static void announce_save(struct bt_workspace *workspace, const struct bt_save *save)
{
    GtkWidget *notice = bt_workspace_notice_in_front(workspace);
    if (!*save->name) {
        bt_notice_show(notice, BT_NOTICE_ERROR, "Could not save a capture of %s: %s", save->program,
                       save->failure);
        return;
    }
    /* The live view opens what it saves. */
    if (g_str_equal(save->trigger, "live"))
        return;
    bt_notice_show_outcome(notice, &save->warnings, "Saved %s.", save->name);
    bt_notice_offer(notice, "Open It", "app.open-saved", g_variant_new_bytestring(save->name));
}

static void open_saved(struct bt_workspace *workspace, GVariant *name)
{
    bt_open_dialog_open_named(workspace, g_variant_get_bytestring(name));
}

/* The Open dialog says this in its own place, but may be closed at any time. */
static void announce_connection(struct bt_workspace *workspace, BtTarget *target)
{
    bool was_lost = g_object_get_data(G_OBJECT(target), WAS_LOST_KEY);
    bool is_lost = target->state == BT_TARGET_LOST;
    if (is_lost == was_lost)
        return;
    g_object_set_data(G_OBJECT(target), WAS_LOST_KEY, is_lost ? target : NULL);
    g_autofree char *loss = bt_target_describe_loss(target);
    if (is_lost)
        bt_notice_show(workspace->notice, BT_NOTICE_WARNING, "%s", loss);
    else if (target->state == BT_TARGET_CONNECTED)
        bt_notice_show(workspace->notice, BT_NOTICE_SUCCESS, "Connected to %s again.",
                       bt_target_name(target));
    else if (target->state == BT_TARGET_CONNECTING)
        bt_notice_hide(workspace->notice);
    else
        bt_notice_show_error(workspace->notice, &target->problem);
}

static bool perform_trigger(struct bt_request *request,
                            G_GNUC_UNUSED const struct bt_progress *progress,
                            struct bt_error *error)
{
    struct trigger *trigger = (struct trigger *)request;
    return bt_client_trigger(request->client, 0, trigger->source, &trigger->saves, error);
}

static void finish_trigger(struct bt_request *request, const struct bt_error *error)
{
    struct bt_workspace *workspace = request->owner;
    if (error)
        bt_notice_show_error(bt_workspace_notice_in_front(workspace), error);
    /* One line is shown at a time, and a failure must not be covered by a success. */
    bt_array_for_each(save, &((struct trigger *)request)->saves) {
        announce_save(workspace, save);
        if (!*save->name)
            break;
    }
}

static void deinit_trigger(struct bt_request *request)
{
    bt_saves_deinit(&((struct trigger *)request)->saves);
}

static void capture(struct bt_workspace *workspace, enum bt_trigger_source source)
{
    static const struct bt_request_type type = {sizeof(struct trigger), perform_trigger,
                                                finish_trigger, deinit_trigger};
    if (workspace->target->state == BT_TARGET_IDLE)
        bt_target_connect(workspace->target, NULL, NULL);
    if (workspace->capturing)
        return;
    struct trigger *trigger = bt_request_create(workspace->target, &type, workspace);
    trigger->source = source;
    bt_gui_job_start(&workspace->capturing, &bt_request_job, trigger);
}

void bt_capture_now(struct bt_workspace *workspace)
{
    capture(workspace, BT_TRIGGER_BY_BUTTON);
}

void bt_capture_by_hotkey(struct bt_workspace *workspace)
{
    static gint64 last_press;
    gint64 now = g_get_monotonic_time();
    bt_following_expect_capture(workspace);
    if (now - last_press > KEY_REPEAT_DELAY)
        capture(workspace, BT_TRIGGER_BY_HOTKEY);
    last_press = now;
}

void bt_capturing_init(struct bt_workspace *workspace)
{
    g_autoptr(GSimpleAction) open = g_simple_action_new("open-saved", G_VARIANT_TYPE_BYTESTRING);
    g_signal_connect_swapped(open, "activate", G_CALLBACK(open_saved), workspace);
    g_action_map_add_action(G_ACTION_MAP(gtk_window_get_application(workspace->window)),
                            G_ACTION(open));
    g_signal_connect_swapped(workspace->target, "saved", G_CALLBACK(announce_save), workspace);
    g_signal_connect_swapped(workspace->target, "changed", G_CALLBACK(announce_connection),
                             workspace);
}

void bt_capturing_deinit(struct bt_workspace *workspace)
{
    g_signal_handlers_disconnect_by_data(workspace->target, workspace);
    bt_gui_job_cancel(&workspace->capturing);
}
