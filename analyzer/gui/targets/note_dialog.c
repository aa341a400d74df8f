#include "analyzer/gui/targets/note_dialog.h"

#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/request.h"

struct note_dialog {
    struct bt_dialog dialog;
    BtTarget *target;
    char *name;
    GtkWidget *entry;
};

struct note_request {
    struct bt_request request;
    char *name;
    char *text;
};

static bool perform(struct bt_request *request, G_GNUC_UNUSED const struct bt_progress *progress,
                    struct bt_error *error)
{
    struct note_request *note = (struct note_request *)request;
    return bt_client_set_note(request->client, note->name, note->text, error);
}

static void finish(struct bt_request *request, const struct bt_error *error)
{
    struct bt_dialog *dialog = request->owner;
    if (error)
        bt_notice_show_error(dialog->notice, error);
    else
        bt_dialog_close(dialog);
}

static void deinit_request(struct bt_request *request)
{
    g_free(((struct note_request *)request)->name);
    g_free(((struct note_request *)request)->text);
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_request_type type = {sizeof(struct note_request), perform, finish,
                                                deinit_request};
    struct note_dialog *note = (struct note_dialog *)dialog;
    struct note_request *request = bt_request_create(note->target, &type, dialog);
    request->name = g_strdup(note->name);
    request->text = bt_entry_text(note->entry);
    bt_dialog_start_job(dialog, &bt_request_job, request, "Saving the note");
}

static void deinit_dialog(struct bt_dialog *dialog)
{
    g_free(((struct note_dialog *)dialog)->name);
}

void bt_note_dialog_show(GtkWindow *parent, BtTarget *target, const BtCaptureItem *item)
{
    static const struct bt_dialog_type type = {
        .title = "Note",
        .size = sizeof(struct note_dialog),
        .width = 560,
        .accept_label = "_Save",
        .accept = accept,
        .deinit = deinit_dialog,
    };
    struct note_dialog *note = bt_dialog_create(parent, &type);
    note->target = target;
    note->name = g_strdup(item->listed.name);
    note->entry = bt_entry_new("note", "What happened, or what was changed");
    bt_accessible_name_set(note->entry, "Note");
    g_autofree char *text = bt_screen_text(item->listed.note);
    gtk_editable_set_text(GTK_EDITABLE(note->entry), text);
    gtk_box_append(GTK_BOX(note->dialog.contents), bt_paragraph_new(note->name, "heading"));
    gtk_box_append(GTK_BOX(note->dialog.contents), note->entry);
    gtk_window_present(note->dialog.window);
}
