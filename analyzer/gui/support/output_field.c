#include "analyzer/gui/support/output_field.h"

#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "common/base/memory.h"
#include "common/base/paths.h"

#define FIELD_KEY "bt-output-field"

static void allow_replacing(struct bt_output_field *field, const char *path)
{
    g_free(field->replaceable);
    field->replaceable = g_strdup(path);
}

/* The chooser has asked about a file that is there. */
static void on_chosen(GtkWidget *window, char **paths)
{
    struct bt_output_field *field = g_object_get_data(G_OBJECT(window), FIELD_KEY);
    allow_replacing(field, g_file_test(paths[0], G_FILE_TEST_EXISTS) ? paths[0] : NULL);
    bt_entry_set_path(field->entry, paths[0]);
}

static void browse(struct bt_output_field *field)
{
    g_autofree char *path = bt_entry_path(field->entry);
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    bt_choose_path(GTK_WIDGET(field->dialog->window), &(struct bt_chooser){
                                                          .title = "Output File",
                                                          .action = GTK_FILE_CHOOSER_ACTION_SAVE,
                                                          .accept = "_Select",
                                                          .folder = folder,
                                                          .name = bt_path_name(path),
                                                          .chosen = on_chosen,
                                                      });
}

void bt_output_field_init(struct bt_output_field *field, struct bt_dialog *dialog)
{
    *field = (struct bt_output_field){
        .dialog = dialog, .entry = bt_entry_new("output", NULL), .offered = g_strdup("")};
    field->widget =
        bt_row_new(field->entry, bt_button_new("_Browse…", G_CALLBACK(browse), field), NULL);
    g_object_set_data(G_OBJECT(dialog->window), FIELD_KEY, field);
}

void bt_output_field_deinit(struct bt_output_field *field)
{
    g_clear_pointer(&field->offered, g_free);
    g_clear_pointer(&field->replaceable, g_free);
}

void bt_output_field_offer(struct bt_output_field *field, const char *path)
{
    g_autofree char *present = bt_entry_path(field->entry);
    if (*present && !g_str_equal(present, field->offered))
        return;
    g_free(field->offered);
    field->offered = g_strdup(path);
    bt_entry_set_path(field->entry, path);
}

char *bt_output_field_path(const struct bt_output_field *field, const char *extension,
                           struct bt_error *error)
{
    g_autofree char *typed = bt_entry_path(field->entry);
    const char *name = bt_path_name(typed);
    if (!*name || g_file_test(typed, G_FILE_TEST_IS_DIR)) {
        gtk_widget_grab_focus(field->entry);
        bt_error_set(error, "type the name of the file to write under Output File");
        return NULL;
    }
    bool is_whole = strchr(name, '.') || g_file_test(typed, G_FILE_TEST_EXISTS);
    g_autofree char *whole = g_strconcat(typed, is_whole ? "" : extension, NULL);
    return g_canonicalize_filename(whole, NULL);
}

bool bt_output_field_may_replace(const struct bt_output_field *field, const char *path)
{
    return g_strcmp0(field->replaceable, path) == 0;
}

static void on_confirmed(struct bt_dialog *dialog)
{
    GObject *window = G_OBJECT(dialog->window);
    allow_replacing(g_object_get_data(window, FIELD_KEY),
                    g_object_get_data(window, "bt-in-question"));
    dialog->type->accept(dialog);
}

void bt_output_field_ask_to_replace(struct bt_output_field *field, const char *path)
{
    g_object_set_data_full(G_OBJECT(field->dialog->window), "bt-in-question", g_strdup(path),
                           g_free);
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    g_autofree char *question = g_strdup_printf("Replace %s?", bt_path_name(path));
    g_autofree char *detail =
        g_strdup_printf("A file of that name is in %s. What it holds will be lost.", folder);
    bt_dialog_confirm(field->dialog, question, detail, "_Replace", on_confirmed);
}
