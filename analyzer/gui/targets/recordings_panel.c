#include "analyzer/gui/targets/recordings_panel.h"

#include "analyzer/gui/live/live_view.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/attach_dialog.h"
#include "analyzer/gui/targets/capturing.h"
#include "analyzer/gui/targets/launch_controls.h"
#include "analyzer/gui/targets/launch_dialog.h"
#include "analyzer/gui/targets/request.h"
#include "common/base/units.h"

#define ROWS_IN_SIGHT 3

struct recording_widgets {
    GtkWidget *widget;
    GtkWidget *program;
    GtkWidget *figures;
    GtkWidget *stop;
    GtkWidget *controls;
    int pid;
    struct panel *panel;
};

struct panel {
    struct bt_workspace *workspace;
    struct bt_dialog *dialog;
    GtkWidget *launch;
    GtkWidget *attach;
    GtkWidget *capture;
    GtkWidget *list;
    GtkWidget *advice;
    GtkWidget *ending;
    GtkWidget *ending_controls;
    GPtrArray *rows; /* reused as the status changes, so that the focus stays */
};

struct detachment {
    struct bt_request request;
    int pid;
};

static bool perform_detach(struct bt_request *request,
                           G_GNUC_UNUSED const struct bt_progress *progress, struct bt_error *error)
{
    return bt_client_detach(request->client, ((struct detachment *)request)->pid, error);
}

static void finish_detach(struct bt_request *request, const struct bt_error *error)
{
    if (error)
        bt_notice_show_error(((struct bt_dialog *)request->owner)->notice, error);
}

static void stop_recording(struct recording_widgets *row)
{
    static const struct bt_request_type type = {sizeof(struct detachment), perform_detach,
                                                finish_detach, NULL};
    struct panel *panel = row->panel;
    struct detachment *request = bt_request_create(panel->workspace->target, &type, panel->dialog);
    request->pid = row->pid;
    bt_dialog_start_job(panel->dialog, &bt_request_job, request, "Stopping the recording");
}

static void launch(struct panel *panel)
{
    bt_launch_dialog_show(panel->dialog->window, panel->dialog->notice, panel->workspace->target);
}

static void attach(struct panel *panel)
{
    bt_attach_dialog_show(panel->dialog->window, panel->dialog->notice, panel->workspace->target);
}

static void watch(struct recording_widgets *row)
{
    bt_live_view_show_recording(row->panel->workspace, row->pid);
}

static void add_row(struct panel *panel)
{
    struct recording_widgets *row = g_new0(struct recording_widgets, 1);
    g_ptr_array_add(panel->rows, row);
    row->panel = panel;
    row->program = bt_label_new("", NULL);
    g_object_set(row->program, "ellipsize", PANGO_ELLIPSIZE_MIDDLE, "max-width-chars", 40, NULL);
    row->figures = bt_label_new("", "dim-label");
    g_object_set(row->figures, "ellipsize", PANGO_ELLIPSIZE_END, "hexpand", TRUE, NULL);
    gtk_widget_add_css_class(row->figures, "numeric");
    row->stop = bt_button_new("Stop", G_CALLBACK(stop_recording), row);
    gtk_widget_set_tooltip_text(row->stop, "Stop recording; the program goes on running");
    GtkWidget *live = bt_button_new("_Watch Live", G_CALLBACK(watch), row);
    gtk_widget_add_css_class(live, "suggested-action");
    gtk_widget_set_tooltip_text(live, "Frame times and load as they happen (Ctrl+Shift+L)");
    row->controls = bt_launch_controls_new(panel->workspace->target, panel->dialog->notice);
    row->widget = bt_row_new(bt_label_new("●", "recording-light"), row->program, row->figures, live,
                             row->stop, row->controls, NULL);
    gtk_widget_set_name(row->widget, "recording");
    gtk_box_append(GTK_BOX(panel->list), row->widget);
}

static void show_recording(struct recording_widgets *row,
                           const struct bt_listed_recording *recording, bool may_control)
{
    g_autofree char *figures = g_strdup_printf(
        "pid %d · %s at %s Hz · holds %s · %s saved", recording->pid, recording->sampler,
        bt_show_count((uint64_t)recording->rate).text,
        bt_show_duration((double)recording->held).text, bt_show_count(recording->captures).text);
    row->pid = recording->pid;
    bt_launch_controls_set_pid(row->controls, recording->pid);
    bt_label_show(row->program, recording->program);
    bt_label_show(row->figures, figures);
    gtk_widget_set_visible(row->stop, may_control);
}

/* A program that fails at once would otherwise leave no trace here. */
static void show_last_ending(struct panel *panel, const struct bt_monitor_status *status)
{
    const struct bt_listed_launch *last =
        status->launches.count ? &bt_array_last(&status->launches) : NULL;
    gtk_widget_set_visible(gtk_widget_get_parent(panel->ending), last && *last->ending);
    if (!last || !*last->ending)
        return;
    bt_launch_controls_set_pid(panel->ending_controls, last->pid);
    g_autofree char *errors = g_strchomp(g_strdup(last->errors));
    const char *line = strrchr(errors, '\n');
    g_autofree char *text =
        g_strdup_printf("%s (pid %d) %s%s%s", last->program, last->pid, last->ending,
                        *errors ? ": " : "", line ? line + 1 : errors);
    bt_label_show(panel->ending, text);
    bt_tooltip_set(panel->ending, text);
}

static const char *advice_for(const BtTarget *target)
{
    if (target->state != BT_TARGET_CONNECTED)
        return "Connect to a target to see what it records.";
    if (target->status.recordings.count)
        return target->status.hotkey;
    if (!target->may_control)
        return "Nothing is being recorded. On the target, run “backtrail run -- PROGRAM”.";
    return "Nothing is being recorded. Launch a program, or run “backtrail run -- PROGRAM”.";
}

static void follow_target(GtkWidget *widget, const BtTarget *target)
{
    struct panel *panel = g_object_get_data(G_OBJECT(widget), "panel");
    size_t count = target->status.recordings.count;
    while (panel->rows->len < count)
        add_row(panel);
    for (guint i = 0; i < panel->rows->len; i++) {
        struct recording_widgets *row = panel->rows->pdata[i];
        if (i < count)
            show_recording(row, &target->status.recordings.items[i], target->may_control);
        gtk_widget_set_visible(row->widget, i < count);
    }
    /* A scroll bar is taller than one row, so it is there only when needed. */
    g_object_set(gtk_widget_get_ancestor(panel->list, GTK_TYPE_SCROLLED_WINDOW), "visible",
                 count > 0, "vscrollbar-policy",
                 count > ROWS_IN_SIGHT ? GTK_POLICY_ALWAYS : GTK_POLICY_EXTERNAL, NULL);
    show_last_ending(panel, &target->status);
    g_autofree char *about =
        g_strconcat(count && target->address ? "On the target: " : "", advice_for(target), NULL);
    g_autofree char *advice = bt_sentence(about);
    bt_label_show(panel->advice, advice);

    gtk_widget_set_sensitive(panel->capture, count > 0);
    bt_target_guard_control(target, panel->launch);
    bt_target_guard_control(target, panel->attach);
}

static void destroy_panel(gpointer panel)
{
    g_ptr_array_unref(((struct panel *)panel)->rows);
    g_free(panel);
}

GtkWidget *bt_recordings_panel_new(struct bt_workspace *workspace, struct bt_dialog *dialog)
{
    struct panel *panel = g_new0(struct panel, 1);
    panel->workspace = workspace;
    panel->dialog = dialog;
    panel->rows = g_ptr_array_new_with_free_func(g_free);
    panel->launch = bt_button_new("_Launch…", G_CALLBACK(launch), panel);
    panel->attach = bt_button_new("Attac_h…", G_CALLBACK(attach), panel);
    panel->capture = bt_button_new("C_apture", G_CALLBACK(bt_capture_now), workspace);
    gtk_widget_set_tooltip_text(panel->capture, "Save the last seconds (Ctrl+Shift+T)");
    panel->list = bt_column_new(NULL);
    gtk_box_set_spacing(GTK_BOX(panel->list), 2);
    panel->advice = bt_paragraph_new("", "dim-label");
    panel->ending = bt_label_new("", NULL);
    g_object_set(panel->ending, "ellipsize", PANGO_ELLIPSIZE_END, "max-width-chars", 40, "hexpand",
                 TRUE, NULL);
    panel->ending_controls = bt_launch_controls_new(workspace->target, dialog->notice);
    GtkWidget *ending = bt_row_new(panel->ending, panel->ending_controls, NULL);
    gtk_widget_set_name(ending, "ending");

    GtkWidget *scrolled = g_object_new(
        GTK_TYPE_SCROLLED_WINDOW, "child", panel->list, "hscrollbar-policy", GTK_POLICY_NEVER,
        "vscrollbar-policy", GTK_POLICY_EXTERNAL, "max-content-height", 90,
        "propagate-natural-height", TRUE, "overlay-scrolling", FALSE, NULL);
    GtkWidget *text =
        bt_column_new(bt_heading_new("Recording", NULL), scrolled, ending, panel->advice, NULL);
    g_object_set(text, "spacing", 3, "hexpand", TRUE, "margin-end", 12, NULL);
    GtkWidget *widget = bt_row_new(text, panel->launch, panel->attach, panel->capture, NULL);
    gtk_widget_add_css_class(widget, "panel");
    g_object_set_data_full(G_OBJECT(widget), "panel", panel, destroy_panel);
    g_signal_connect_object(workspace->target, "changed", G_CALLBACK(follow_target), widget,
                            G_CONNECT_SWAPPED);
    follow_target(widget, workspace->target);
    return widget;
}
