#include "analyzer/gui/targets/launch_controls.h"

#include "analyzer/client/processes.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/request.h"

struct launch_controls {
    BtTarget *target;
    GtkWidget *notice;
    GtkWidget *widget;
    GtkWidget *restart;
    GtkWidget *end;
    int pid;
    int asked_to_end; /* a pid */
    struct bt_gui_job *restarting;
    struct bt_gui_job *ending;
};

struct control_request {
    struct bt_request request;
    int pid;
    int64_t launched_at;
    bool restarts;
    bool forces;
    struct bt_started started;
};

static void update(GtkWidget *widget)
{
    struct launch_controls *controls = g_object_get_data(G_OBJECT(widget), "controls");
    const struct bt_listed_launch *launch = bt_target_find_launch(controls->target, controls->pid);
    /* The first release gives no time, and a press then says what it lacks. */
    bool is_offered =
        launch && controls->target->may_control && (launch->can_restart || !launch->started);
    gtk_widget_set_visible(widget, is_offered);
    /* It keeps its place, or a second click would land on Restart. */
    bool runs = is_offered && !*launch->ending;
    gtk_widget_set_sensitive(controls->end, runs);
    bool forces = runs && controls->asked_to_end == controls->pid;
    g_object_set(controls->end, "label", forces ? "Kill Program" : "End Program", "tooltip-text",
                 forces ? "End the program by force"
                        : "Ask the program to end; what was not saved is dropped",
                 NULL);
    gtk_button_set_label(GTK_BUTTON(controls->restart),
                         controls->restarting ? "Restarting…" : "Restart");
}

static bool perform(struct bt_request *request, G_GNUC_UNUSED const struct bt_progress *progress,
                    struct bt_error *error)
{
    struct control_request *order = (struct control_request *)request;
    if (order->restarts)
        return bt_client_restart(request->client, order->pid, order->launched_at, &order->started,
                                 error);
    return bt_client_end(request->client, order->pid, order->launched_at, order->forces, error);
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct control_request *order = (struct control_request *)request;
    struct launch_controls *controls = request->owner;
    if (error)
        bt_notice_show_error(controls->notice, error);
    else if (!order->restarts)
        controls->asked_to_end = order->pid;
    else if (order->started.notes.count)
        bt_notice_show_outcome(controls->notice, &order->started.notes, "Restarted %s.",
                               order->started.recording.program);
    update(controls->widget);
}

static void deinit(struct bt_request *request)
{
    bt_started_deinit(&((struct control_request *)request)->started);
}

static void on_clicked(struct launch_controls *controls, GtkWidget *button)
{
    static const struct bt_request_type type = {sizeof(struct control_request), perform, finish,
                                                deinit};
    const struct bt_listed_launch *launch = bt_target_find_launch(controls->target, controls->pid);
    struct bt_gui_job **slot =
        button == controls->restart ? &controls->restarting : &controls->ending;
    if (!launch || *slot)
        return;
    struct control_request *order = bt_request_create(controls->target, &type, controls);
    order->pid = launch->pid;
    order->launched_at = launch->started;
    order->restarts = button == controls->restart;
    order->forces = controls->asked_to_end == launch->pid;
    bt_notice_hide(controls->notice);
    bt_gui_job_start(slot, &bt_request_job, order);
    update(controls->widget);
}

static void destroy_controls(gpointer context)
{
    struct launch_controls *controls = context;
    bt_gui_job_cancel(&controls->restarting);
    bt_gui_job_cancel(&controls->ending);
    g_object_unref(controls->target);
    g_object_unref(controls->notice);
    g_free(controls);
}

GtkWidget *bt_launch_controls_new(BtTarget *target, GtkWidget *notice)
{
    struct launch_controls *controls = g_new0(struct launch_controls, 1);
    controls->target = g_object_ref(target);
    controls->notice = g_object_ref(notice);
    controls->restart = bt_button_new("", G_CALLBACK(on_clicked), controls);
    gtk_widget_set_tooltip_text(controls->restart, "Launch the program again, as before");
    controls->end = bt_button_new("", G_CALLBACK(on_clicked), controls);
    GtkWidget *widget = controls->widget = bt_row_new(controls->restart, controls->end, NULL);
    g_object_set_data_full(G_OBJECT(widget), "controls", controls, destroy_controls);
    g_signal_connect_object(target, "changed", G_CALLBACK(update), widget, G_CONNECT_SWAPPED);
    update(widget);
    return widget;
}

void bt_launch_controls_set_pid(GtkWidget *widget, int pid)
{
    struct launch_controls *controls = g_object_get_data(G_OBJECT(widget), "controls");
    if (controls->pid == pid)
        return;
    controls->pid = pid;
    update(widget);
}
