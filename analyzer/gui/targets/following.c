#include "analyzer/gui/targets/following.h"

#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/opening/reading.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/preferences.h"
#include "analyzer/gui/targets/request.h"
#include "analyzer/gui/views/capture_view.h"

/* On a page that was opened here, until the user does something in it. */
#define UNTOUCHED_KEY "bt-untouched"
/* How long after a key or a click the user is still taken to be at work. A tab is read for a while;
 * the Open dialog is left behind as soon as the program is launched. */
#define WORK_IN_A_TAB (30 * G_TIME_SPAN_SECOND)
#define WORK_IN_THE_LIST (3 * G_TIME_SPAN_SECOND)

enum {
    MOST_UNTOUCHED_TABS = 8
};

struct bt_following {
    GAction *is_on;
    GQueue names; /* saved, and still to be fetched */
    struct bt_gui_job *job;
    /* Gets its tab once its hitches are known, so that its first picture is the one that counts. */
    GtkWidget *page;
    gint64 last_input; /* 0 for none that counts */
};

struct arrival {
    struct bt_request request;
    BtCaptureItem *listed;
    struct bt_file_order order;
    struct bt_file_outcome outcome;
};

static void fetch_next(struct bt_workspace *workspace);

/* ---- Whether the user is at work ---- */

static gboolean note_input(struct bt_workspace *workspace, GdkEvent *event,
                           GtkEventController *controller)
{
    GdkEventType type = gdk_event_get_event_type(event);
    if (type != GDK_KEY_PRESS && type != GDK_BUTTON_PRESS && type != GDK_SCROLL &&
        type != GDK_TOUCH_BEGIN)
        return GDK_EVENT_PROPAGATE;
    workspace->following->last_input = g_get_monotonic_time();
    GtkWidget *page = bt_workspace_current_page(workspace);
    if (page && gtk_event_controller_get_widget(controller) == GTK_WIDGET(workspace->window))
        g_object_set_data(G_OBJECT(page), UNTOUCHED_KEY, NULL);
    return GDK_EVENT_PROPAGATE;
}

static void watch_input(struct bt_workspace *workspace, GtkWindow *window)
{
    GtkEventController *controller = gtk_event_controller_legacy_new();
    gtk_event_controller_set_propagation_phase(controller, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(controller, "event", G_CALLBACK(note_input), workspace);
    gtk_widget_add_controller(GTK_WIDGET(window), controller);
}

static bool has_other_dialog(const struct bt_workspace *workspace)
{
    GListModel *windows = gtk_window_get_toplevels();
    for (guint i = 0; i < g_list_model_get_n_items(windows); i++) {
        g_autoptr(GtkWindow) window = g_list_model_get_item(windows, i);
        if (gtk_widget_get_visible(GTK_WIDGET(window)) && window != workspace->window &&
            (!workspace->open_dialog || window != workspace->open_dialog->window))
            return true;
    }
    return false;
}

static bool is_at_work(const struct bt_workspace *workspace)
{
    const struct bt_dialog *list = workspace->open_dialog;
    if (has_other_dialog(workspace) || (list && list->job))
        return true;
    gint64 last = workspace->following->last_input;
    gint64 idle = last ? g_get_monotonic_time() - last : G_MAXINT64;
    bool is_in_a_tab =
        gtk_window_is_active(workspace->window) && bt_workspace_current_page(workspace);
    return (is_in_a_tab && idle < WORK_IN_A_TAB) || (list && idle < WORK_IN_THE_LIST);
}

void bt_following_expect_capture(struct bt_workspace *workspace)
{
    workspace->following->last_input = 0;
}

/* ---- Fetching and opening ---- */

/* A playtest makes hundreds of captures. Those whose tabs go are still in the list. */
static void close_oldest_untouched(struct bt_workspace *workspace)
{
    int count = 0;
    for (int i = gtk_notebook_get_n_pages(workspace->tabs); i-- > 0;) {
        GtkWidget *page = gtk_notebook_get_nth_page(workspace->tabs, i);
        if (g_object_get_data(G_OBJECT(page), UNTOUCHED_KEY) && ++count > MOST_UNTOUCHED_TABS &&
            page != bt_workspace_current_page(workspace))
            bt_workspace_close_tab(workspace, page);
    }
}

static void add_tab(struct bt_workspace *workspace, GtkWidget *page)
{
    bool comes_forward = !is_at_work(workspace);
    if (!bt_open_behind(workspace, page))
        return;
    g_object_set_data(G_OBJECT(page), UNTOUCHED_KEY, page);
    if (comes_forward) {
        if (workspace->open_dialog)
            bt_dialog_close(workspace->open_dialog);
        bt_notice_withdraw_offer(workspace->notice);
        bt_workspace_bring_forward(workspace, page);
    }
    close_oldest_untouched(workspace);
}

static void on_looked(struct bt_workspace *workspace)
{
    g_autoptr(GtkWidget) page = g_steal_pointer(&workspace->following->page);
    g_signal_handlers_disconnect_by_func(page, on_looked, workspace);
    add_tab(workspace, page);
    fetch_next(workspace);
}

static void prepare_page(struct bt_workspace *workspace, BtCaptureItem *item)
{
    GtkWidget *page = workspace->following->page = g_object_ref_sink(bt_capture_page_new(item));
    g_signal_connect_swapped(page, "looked", G_CALLBACK(on_looked), workspace);
    if (!bt_capture_view_is_looking(BT_CAPTURE_VIEW(page)))
        on_looked(workspace);
}

static bool fetch_and_read(struct bt_request *request, const struct bt_progress *progress,
                           struct bt_error *error)
{
    struct arrival *arrival = (struct arrival *)request;
    BT_AUTO_FREE char *path =
        bt_client_fetch(request->client, &arrival->listed->listed, progress, error);
    arrival->order.path = g_strdup(path);
    return path && bt_file_order_read(&arrival->order, progress, &arrival->outcome, error);
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct arrival *arrival = (struct arrival *)request;
    struct bt_workspace *workspace = request->owner;
    if (error)
        bt_notice_show_error(bt_workspace_notice_in_front(workspace), error);
    else if (arrival->outcome.opened->len == 1)
        prepare_page(workspace, arrival->outcome.opened->pdata[0]);
    fetch_next(workspace);
}

static void deinit(struct bt_request *request)
{
    struct arrival *arrival = (struct arrival *)request;
    g_object_unref(arrival->listed);
    bt_file_order_deinit(&arrival->order);
    bt_file_outcome_deinit(&arrival->outcome);
}

/* The news of a save may come before the listing that has it. */
static void fetch_next(struct bt_workspace *workspace)
{
    static const struct bt_request_type type = {sizeof(struct arrival), fetch_and_read, finish,
                                                deinit};
    struct bt_following *following = workspace->following;
    if (workspace->target->state != BT_TARGET_CONNECTED)
        g_queue_clear_full(&following->names, g_free);
    if (following->job || following->page)
        return;
    for (GList *name = following->names.head; name; name = name->next) {
        BtCaptureItem *item = bt_capture_list_find(workspace->target->captures, name->data);
        if (!item)
            continue;
        g_free(name->data);
        g_queue_delete_link(&following->names, name);
        struct arrival *arrival = bt_request_create(workspace->target, &type, workspace);
        arrival->listed = g_object_ref(item);
        bt_gui_job_start(&following->job, &bt_request_job, arrival);
        return;
    }
}

/* Nobody waits at a screen for what a slow frame or a script has saved. */
static void on_saved(struct bt_workspace *workspace, const struct bt_save *save)
{
    g_autoptr(GVariant) is_on = g_action_get_state(workspace->following->is_on);
    if (!g_variant_get_boolean(is_on) || !*save->name || !g_str_equal(save->trigger, "hotkey"))
        return;
    g_queue_push_tail(&workspace->following->names, g_strdup(save->name));
    fetch_next(workspace);
}

static void remember_choice(GAction *action)
{
    g_autoptr(GVariant) is_on = g_action_get_state(action);
    bt_preference_set("follow", g_variant_get_boolean(is_on) ? "true" : "false");
}

void bt_following_init(struct bt_workspace *workspace)
{
    GtkApplication *application = gtk_window_get_application(workspace->window);
    g_autofree char *remembered = bt_preference_get("follow", "true");
    g_autoptr(GSimpleAction) action = g_simple_action_new_stateful(
        "follow", NULL, g_variant_new_boolean(!g_str_equal(remembered, "false")));
    g_signal_connect(action, "notify::state", G_CALLBACK(remember_choice), NULL);
    g_action_map_add_action(G_ACTION_MAP(application), G_ACTION(action));

    workspace->following = g_new0(struct bt_following, 1);
    workspace->following->is_on = G_ACTION(action);
    watch_input(workspace, workspace->window);
    g_signal_connect_swapped(application, "window-added", G_CALLBACK(watch_input), workspace);
    g_signal_connect_swapped(workspace->target, "saved", G_CALLBACK(on_saved), workspace);
    g_signal_connect_swapped(workspace->target, "changed", G_CALLBACK(fetch_next), workspace);
}

void bt_following_deinit(struct bt_workspace *workspace)
{
    g_signal_handlers_disconnect_by_func(workspace->target, on_saved, workspace);
    g_signal_handlers_disconnect_by_func(workspace->target, fetch_next, workspace);
    bt_gui_job_cancel(&workspace->following->job);
    g_clear_object(&workspace->following->page);
    g_queue_clear_full(&workspace->following->names, g_free);
    g_clear_pointer(&workspace->following, g_free);
}
