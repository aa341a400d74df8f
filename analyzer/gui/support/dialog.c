#include "analyzer/gui/support/dialog.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"

static gboolean release(G_GNUC_UNUSED gpointer window)
{
    return G_SOURCE_REMOVE;
}

/* However a window is destroyed, it is unrealized first, while it still has its children. It is
 * kept until the main loop runs again, since the caller is often one of the dialog's handlers. */
static void on_unrealize(struct bt_dialog *dialog)
{
    g_clear_weak_pointer(&dialog->focus_before_job);
    bt_gui_job_cancel(&dialog->job);
    if (dialog->type->deinit)
        dialog->type->deinit(dialog);
    g_idle_add_full(G_PRIORITY_DEFAULT, release, g_object_ref(dialog->window), g_object_unref);
}

void bt_dialog_close(struct bt_dialog *dialog)
{
    gtk_window_destroy(dialog->window);
}

static void cancel(struct bt_dialog *dialog)
{
    if (dialog->job)
        bt_gui_job_cancel(&dialog->job);
    else
        bt_dialog_close(dialog);
}

static gboolean on_escape(G_GNUC_UNUSED GtkWidget *window, G_GNUC_UNUSED GVariant *arguments,
                          gpointer dialog)
{
    cancel(dialog);
    return TRUE;
}

static void accept(struct bt_dialog *dialog)
{
    if (dialog->job)
        return;
    bt_notice_hide(dialog->notice);
    dialog->type->accept(dialog);
}

/* The progress bar is visible exactly while a job runs. */
static void follow_job(struct bt_dialog *dialog)
{
    bool is_busy = gtk_widget_get_visible(dialog->progress);
    if (is_busy) {
        g_set_weak_pointer(&dialog->focus_before_job, gtk_window_get_focus(dialog->window));
        gtk_widget_grab_focus(dialog->cancel);
    }
    gtk_widget_set_sensitive(dialog->contents, !is_busy);
    gtk_widget_set_sensitive(dialog->extra_buttons, !is_busy);
    /* Through its box, so that the dialog's own choice for the button is kept. */
    if (dialog->accept)
        gtk_widget_set_sensitive(gtk_widget_get_parent(dialog->accept), !is_busy);
    if (is_busy || (dialog->focus_before_job && gtk_widget_grab_focus(dialog->focus_before_job)))
        return;
    if (dialog->type->refocus && gtk_widget_get_mapped(GTK_WIDGET(dialog->window)))
        dialog->type->refocus(dialog);
}

static GtkWidget *create_buttons(struct bt_dialog *dialog)
{
    const char *accept_label = dialog->type->accept_label;
    dialog->extra_buttons = bt_row_new(NULL);
    dialog->progress =
        g_object_new(GTK_TYPE_PROGRESS_BAR, "visible", FALSE, "show-text", TRUE, "ellipsize",
                     PANGO_ELLIPSIZE_MIDDLE, "hexpand", TRUE, "valign", GTK_ALIGN_CENTER, NULL);
    GtkWidget *middle = bt_row_new(dialog->progress, NULL);
    gtk_widget_set_hexpand(middle, TRUE);
    dialog->cancel = bt_button_new(accept_label ? "Cancel" : "Close", G_CALLBACK(cancel), dialog);
    GtkWidget *row = bt_row_new(dialog->extra_buttons, middle, dialog->cancel, NULL);
    gtk_widget_add_css_class(row, "dialog-buttons");
    if (accept_label) {
        dialog->accept = bt_button_new(accept_label, G_CALLBACK(accept), dialog);
        gtk_widget_add_css_class(dialog->accept, "suggested-action");
        gtk_box_append(GTK_BOX(row), bt_row_new(dialog->accept, NULL));
    }
    return row;
}

void *bt_dialog_create(GtkWindow *parent, const struct bt_dialog_type *type)
{
    struct bt_dialog *dialog = g_malloc0(type->size);
    dialog->type = type;
    dialog->window = g_object_new(GTK_TYPE_WINDOW, "title", type->title, "transient-for", parent,
                                  "modal", !type->is_modeless, "default-width", type->width,
                                  "default-height", type->height, "resizable", type->height > 0,
                                  "application", gtk_window_get_application(parent), NULL);
    g_object_set_data_full(G_OBJECT(dialog->window), "dialog", dialog, g_free);
    g_signal_connect_swapped(dialog->window, "unrealize", G_CALLBACK(on_unrealize), dialog);
    /* Not "destroy-with-parent", which waits for the parent's last reference to go. */
    g_signal_connect_object(parent, "unrealize", G_CALLBACK(gtk_window_destroy), dialog->window,
                            G_CONNECT_SWAPPED);
    g_object_set_data_full(G_OBJECT(dialog->window), "parent", g_object_ref(parent),
                           g_object_unref);

    GtkEventController *keys = gtk_shortcut_controller_new();
    gtk_shortcut_controller_add_shortcut(
        GTK_SHORTCUT_CONTROLLER(keys),
        gtk_shortcut_new(gtk_keyval_trigger_new(GDK_KEY_Escape, 0),
                         gtk_callback_action_new(on_escape, dialog, NULL)));
    gtk_widget_add_controller(GTK_WIDGET(dialog->window), keys);

    dialog->contents = bt_column_new(NULL);
    gtk_widget_set_vexpand(dialog->contents, TRUE);
    dialog->notice = bt_notice_new();
    GtkWidget *body = bt_column_new(dialog->contents, dialog->notice, create_buttons(dialog), NULL);
    gtk_widget_add_css_class(body, "padded");
    gtk_window_set_child(dialog->window, body);
    gtk_window_set_default_widget(dialog->window, dialog->accept);
    g_signal_connect_swapped(dialog->progress, "notify::visible", G_CALLBACK(follow_job), dialog);
    return dialog;
}

void bt_dialog_start_job(struct bt_dialog *dialog, const struct bt_gui_job_type *type, void *data,
                         const char *activity)
{
    g_autofree char *text = bt_screen_text(activity);
    gtk_progress_bar_set_text(GTK_PROGRESS_BAR(dialog->progress), text);
    bt_notice_hide(dialog->notice);
    bt_gui_job_start(&dialog->job, type, data);
    bt_gui_job_show_progress(dialog->job, dialog->progress);
}

struct confirmation {
    struct bt_dialog dialog;
    struct bt_dialog *asker;
    void (*confirmed)(struct bt_dialog *asker);
};

static void confirm(struct bt_dialog *dialog)
{
    struct confirmation *confirmation = (struct confirmation *)dialog;
    bt_dialog_close(dialog);
    confirmation->confirmed(confirmation->asker);
}

void bt_dialog_confirm(struct bt_dialog *dialog, const char *question, const char *detail,
                       const char *accept_label, void (*confirmed)(struct bt_dialog *dialog))
{
    static const struct bt_dialog_type type = {
        .title = "Confirm",
        .size = sizeof(struct confirmation),
        .width = 440,
        .accept_label = "",
        .accept = confirm,
    };
    struct confirmation *confirmation = bt_dialog_create(dialog->window, &type);
    confirmation->asker = dialog;
    confirmation->confirmed = confirmed;
    struct bt_dialog *own = &confirmation->dialog;
    gtk_button_set_label(GTK_BUTTON(own->accept), accept_label);
    gtk_widget_remove_css_class(own->accept, "suggested-action");
    gtk_widget_add_css_class(own->accept, "destructive-action");
    gtk_box_append(GTK_BOX(own->contents), bt_paragraph_new(question, "heading"));
    gtk_box_append(GTK_BOX(own->contents), bt_paragraph_new(detail, NULL));
    gtk_window_set_default_widget(own->window, own->cancel);
    gtk_window_set_focus(own->window, own->cancel);
    gtk_window_present(own->window);
}
