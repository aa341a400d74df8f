#include "analyzer/gui/targets/attach_dialog.h"

#include "analyzer/gui/listing/process_table.h"
#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/request.h"
#include "common/base/settings.h"
#include "common/base/units.h"

struct attach_dialog {
    struct bt_dialog dialog;
    GtkWidget *parent_notice;
    BtTarget *target;
    struct bt_process_table *table;
};

struct process_request {
    struct bt_request request;
    struct bt_process_listing listing;
    int pid;
    struct bt_started started;
};

static void deinit_request(struct bt_request *request)
{
    bt_process_listing_deinit(&((struct process_request *)request)->listing);
    bt_started_deinit(&((struct process_request *)request)->started);
}

static bool list_processes(struct bt_request *request,
                           G_GNUC_UNUSED const struct bt_progress *progress, struct bt_error *error)
{
    return bt_client_list_processes(request->client, &((struct process_request *)request)->listing,
                                    error);
}

static void finish_listing(struct bt_request *request, const struct bt_error *error)
{
    struct attach_dialog *attach = request->owner;
    struct bt_process_listing *listing = &((struct process_request *)request)->listing;
    if (error)
        bt_notice_show_error(attach->dialog.notice, error);
    else if (listing->left_out)
        bt_notice_show(attach->dialog.notice, BT_NOTICE_WARNING,
                       "%s older processes are not listed.", bt_show_count(listing->left_out).text);
    bt_process_table_fill(attach->table, listing);
}

static void refresh(struct attach_dialog *attach)
{
    static const struct bt_request_type type = {sizeof(struct process_request), list_processes,
                                                finish_listing, deinit_request};
    bt_dialog_start_job(&attach->dialog, &bt_request_job,
                        bt_request_create(attach->target, &type, attach), "Listing the processes");
}

static bool attach_to_process(struct bt_request *request,
                              G_GNUC_UNUSED const struct bt_progress *progress,
                              struct bt_error *error)
{
    struct process_request *order = (struct process_request *)request;
    BT_AUTO_SETTINGS settings;
    return bt_settings_init(&settings, error) &&
           bt_client_attach(request->client, order->pid, &settings.recording, &order->started,
                            error);
}

static void finish_attaching(struct bt_request *request, const struct bt_error *error)
{
    struct attach_dialog *attach = request->owner;
    const struct bt_started *started = &((struct process_request *)request)->started;
    if (error) {
        bt_notice_show_error(attach->dialog.notice, error);
        return;
    }
    bt_notice_show_outcome(attach->parent_notice, &started->notes, "Attached to %s.",
                           started->recording.program);
    bt_dialog_close(&attach->dialog);
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_request_type type = {sizeof(struct process_request), attach_to_process,
                                                finish_attaching, deinit_request};
    struct attach_dialog *attach = (struct attach_dialog *)dialog;
    int pid = bt_process_table_selected(attach->table);
    if (!pid)
        return;
    struct process_request *request = bt_request_create(attach->target, &type, attach);
    request->pid = pid;
    bt_dialog_start_job(dialog, &bt_request_job, request, "Attaching");
}

static void refocus(struct bt_dialog *dialog)
{
    gtk_widget_grab_focus(((struct attach_dialog *)dialog)->table->search);
}

void bt_attach_dialog_show(GtkWindow *parent, GtkWidget *notice, BtTarget *target)
{
    static const struct bt_dialog_type type = {
        .title = "Attach to a Process",
        .size = sizeof(struct attach_dialog),
        .width = 900,
        .height = 540,
        .accept_label = "_Attach",
        .accept = accept,
        .refocus = refocus,
    };
    struct attach_dialog *attach = bt_dialog_create(parent, &type);
    struct bt_dialog *dialog = &attach->dialog;
    attach->parent_notice = notice;
    attach->target = target;
    struct bt_process_table *table = attach->table = bt_process_table_create();
    g_signal_connect_swapped(table->view, "activate", G_CALLBACK(accept), dialog);
    g_signal_connect_swapped(table->search, "activate", G_CALLBACK(accept), dialog);
    g_signal_connect_swapped(table->search, "stop-search", G_CALLBACK(bt_dialog_close), dialog);

    g_autofree char *title = g_strdup_printf("Processes on %s", bt_target_name(target));
    GtkWidget *heading = bt_label_new(title, "heading");
    gtk_widget_set_hexpand(heading, TRUE);
    GtkBox *contents = GTK_BOX(dialog->contents);
    gtk_box_append(contents, bt_row_new(heading, table->search, NULL));
    gtk_box_append(contents, table->widget);
    gtk_box_append(contents, bt_paragraph_new("A running process cannot be given the agent. To see "
                                              "a game's frames, launch it instead.",
                                              "dim-label"));
    gtk_box_append(GTK_BOX(dialog->extra_buttons),
                   bt_button_new("_Refresh", G_CALLBACK(refresh), attach));
    gtk_window_present(dialog->window);
    refresh(attach);
}
