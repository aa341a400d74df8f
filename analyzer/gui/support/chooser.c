#include "analyzer/gui/support/chooser.h"

#define OWNER_KEY "bt-chooser"

struct request {
    GtkWidget *owner;
    GtkFileChooserNative *dialog;
    void (*chosen)(GtkWidget *owner, char **paths);
};

static void destroy_request(gpointer data)
{
    struct request *request = data;
    g_signal_handlers_disconnect_by_data(request->dialog, request);
    gtk_native_dialog_destroy(GTK_NATIVE_DIALOG(request->dialog));
    g_object_unref(request->dialog);
    g_free(request);
}

static void on_response(GtkFileChooser *dialog, int response, struct request *request)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    if (response == GTK_RESPONSE_ACCEPT) {
        g_autoptr(GListModel) files = gtk_file_chooser_get_files(dialog);
        for (guint i = 0; i < g_list_model_get_n_items(files); i++) {
            g_autoptr(GFile) file = g_list_model_get_item(files, i);
            if (g_file_peek_path(file))
                g_ptr_array_add(paths, g_file_get_path(file));
        }
    }
    g_object_steal_data(G_OBJECT(request->owner), OWNER_KEY);
    if (paths->len)
        request->chosen(request->owner, (char **)paths->pdata);
    destroy_request(request);
}

void bt_choose_path(GtkWidget *owner, const struct bt_chooser *chooser)
{
    struct request *request = g_new(struct request, 1);
    request->owner = owner;
    request->chosen = chooser->chosen;
    request->dialog =
        gtk_file_chooser_native_new(chooser->title, GTK_WINDOW(gtk_widget_get_root(owner)),
                                    chooser->action, chooser->accept, NULL);
    g_object_set_data_full(G_OBJECT(owner), OWNER_KEY, request, destroy_request);

    GtkFileChooser *dialog = GTK_FILE_CHOOSER(request->dialog);
    gtk_file_chooser_set_select_multiple(dialog, chooser->several);
    if (chooser->folder && g_file_test(chooser->folder, G_FILE_TEST_IS_DIR)) {
        g_autoptr(GFile) folder = g_file_new_for_path(chooser->folder);
        gtk_file_chooser_set_current_folder(dialog, folder, NULL);
    }
    if (chooser->name) {
        g_autofree char *name = g_utf8_make_valid(chooser->name, -1);
        gtk_file_chooser_set_current_name(dialog, name);
    }
    g_signal_connect(dialog, "response", G_CALLBACK(on_response), request);
    gtk_native_dialog_set_modal(GTK_NATIVE_DIALOG(dialog), TRUE);
    gtk_native_dialog_show(GTK_NATIVE_DIALOG(dialog));
}
