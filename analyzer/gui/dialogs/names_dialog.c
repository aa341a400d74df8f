#include "analyzer/gui/dialogs/names_dialog.h"

#include "analyzer/formats/export.h"
#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/output_field.h"
#include "analyzer/gui/support/preferences.h"
#include "common/base/paths.h"
#include "common/symbolize/symbolize.h"
#include "common/symbols/debuginfod.h"

#define EXTENSION ".trail"

struct names_dialog {
    struct bt_dialog dialog;
    struct bt_workspace *workspace;
    BtCaptureItem *item;
    GtkWidget *folder;
    bool has_downloaded; /* and then found the output's name taken: replacing it goes on from there
                          */
    struct bt_output_field output;
};

struct symbolizing {
    struct names_dialog *names;
    struct bt_open_capture *open;
    bt_texts places;
    char *path;
    bool asks_servers;
    bool replace;
    struct bt_symbolized outcome;
};

static bool rename_and_save(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct symbolizing *attempt = data;
    BT_AUTO_CAPTURE *named =
        bt_symbolize(attempt->open->capture, &attempt->places, attempt->asks_servers,
                     &attempt->outcome, progress, error);
    return named &&
           bt_export(bt_find_exporter("trail"),
                     &(struct bt_export_item){.capture = named, .name = attempt->open->name}, 1,
                     &(struct bt_export_options){.replace = attempt->replace, .progress = progress},
                     attempt->path, error);
}

static void add_names(GString *text, const char *lead, const bt_texts *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        g_string_append_printf(text, "%s%s%s", i ? ", " : lead, bt_path_name(paths->items[i]),
                               i + 1 == paths->count ? "." : "");
}

static void finish(void *data, const struct bt_error *error)
{
    struct symbolizing *attempt = data;
    struct names_dialog *names = attempt->names;
    if (error && error->code == EEXIST) {
        names->has_downloaded = attempt->asks_servers;
        bt_output_field_ask_to_replace(&names->output, attempt->path);
    } else if (error) {
        bt_notice_show_error(names->dialog.notice, error);
    } else {
        g_autoptr(GString) text = g_string_new(NULL);
        add_names(text, "Added the names of ", &attempt->outcome.named);
        add_names(text, " No debug file was found for ", &attempt->outcome.unnamed);
        bt_notice_show_outcome(names->workspace->notice, &attempt->outcome.problems, "%s",
                               text->str);
        if (attempt->places.count)
            bt_preference_set("debug-folder", attempt->places.items[0]);
        bt_dialog_close(&names->dialog);
        bt_open_file(names->workspace, attempt->path, NULL);
    }
}

static void destroy(void *data)
{
    struct symbolizing *attempt = data;
    bt_open_capture_unref(attempt->open);
    bt_texts_deinit(&attempt->places);
    g_free(attempt->path);
    bt_symbolized_deinit(&attempt->outcome);
    g_free(attempt);
}

static void start(struct names_dialog *names, bool asks_servers)
{
    static const struct bt_gui_job_type type = {
        .work = rename_and_save, .finish = finish, .destroy = destroy};
    struct bt_dialog *dialog = &names->dialog;
    g_autofree char *folder = bt_entry_path(names->folder);
    struct bt_error error;
    char *path = bt_output_field_path(&names->output, EXTENSION, &error);
    if (!path) {
        bt_notice_show_error(dialog->notice, &error);
        return;
    }
    bool replace = bt_output_field_may_replace(&names->output, path);
    asks_servers |= replace && names->has_downloaded;
    names->has_downloaded = false;
    if (!*folder && !asks_servers) {
        bt_notice_show(dialog->notice, BT_NOTICE_ERROR, "Choose the folder of the debug files.");
        gtk_widget_grab_focus(names->folder);
        g_free(path);
        return;
    }
    struct symbolizing *attempt = g_new(struct symbolizing, 1);
    *attempt = (struct symbolizing){.names = names,
                                    .open = bt_open_capture_ref(names->item->open),
                                    .path = path,
                                    .asks_servers = asks_servers,
                                    .replace = replace};
    if (!asks_servers)
        bt_texts_add(&attempt->places, folder);
    bt_dialog_start_job(dialog, &type, attempt, asks_servers ? "Downloading" : "Searching");
}

static void accept(struct bt_dialog *dialog)
{
    start((struct names_dialog *)dialog, false);
}

static void download(struct names_dialog *names)
{
    start(names, true);
}

static void on_folder_chosen(GtkWidget *entry, char **paths)
{
    bt_entry_set_path(entry, paths[0]);
}

static void browse(GtkWidget *entry)
{
    g_autofree char *folder = bt_entry_path(entry);
    bt_choose_path(entry, &(struct bt_chooser){.title = "Select the Folder of Debug Files",
                                               .action = GTK_FILE_CHOOSER_ACTION_SELECT_FOLDER,
                                               .accept = "_Select",
                                               .folder = folder,
                                               .chosen = on_folder_chosen});
}

static void offer_output(struct names_dialog *names)
{
    const BtCaptureItem *item = names->item;
    g_autofree char *stem =
        g_canonicalize_filename(item->path ? item->path : item->listed.name, NULL);
    if (g_str_has_suffix(stem, EXTENSION))
        stem[strlen(stem) - strlen(EXTENSION)] = '\0';
    g_autofree char *path = g_strconcat(stem, "-named" EXTENSION, NULL);
    bt_output_field_offer(&names->output, path);
}

static void deinit(struct bt_dialog *dialog)
{
    struct names_dialog *names = (struct names_dialog *)dialog;
    bt_output_field_deinit(&names->output);
    g_clear_object(&names->item);
}

void bt_names_dialog_show(struct bt_workspace *workspace)
{
    static const struct bt_dialog_type type = {
        .title = "Add Names from Debug Files",
        .size = sizeof(struct names_dialog),
        .width = 680,
        .accept_label = "_Save",
        .accept = accept,
        .deinit = deinit,
    };
    struct names_dialog *names = bt_dialog_create(workspace->window, &type);
    names->workspace = workspace;
    names->item = g_object_ref(bt_tab_item(bt_workspace_current_page(workspace)));
    names->folder = bt_entry_new("debug-folder", "Searched with all the folders in it");
    g_autofree char *last = bt_preference_get("debug-folder", "");
    bt_entry_set_path(names->folder, last);
    bt_output_field_init(&names->output, &names->dialog);
    offer_output(names);

    GtkWidget *form = bt_form_new();
    bt_form_add(form, "Capture", bt_paragraph_new(names->item->listed.name, NULL));
    bt_form_add(form, "_Debug Files",
                bt_row_new(names->folder,
                           bt_button_new("B_rowse…", G_CALLBACK(browse), names->folder), NULL));
    const char *servers = bt_debuginfod_servers();
    GtkWidget *where = bt_label_new(*servers ? servers : "None in DEBUGINFOD_URLS", NULL);
    gtk_label_set_ellipsize(GTK_LABEL(where), PANGO_ELLIPSIZE_END);
    gtk_widget_set_hexpand(where, TRUE);
    bt_form_add(form, "Or from Servers",
                bt_row_new(where, bt_button_new("Do_wnload", G_CALLBACK(download), names), NULL));
    bt_form_add(form, "_Output File", names->output.widget);
    GtkBox *contents = GTK_BOX(names->dialog.contents);
    gtk_box_append(contents, bt_paragraph_new(
                                 "Gives a capture of a stripped program its function names and "
                                 "lines. Debug files and unstripped binaries are matched by their "
                                 "build id, so only the very same build is used.",
                                 "dim-label"));
    gtk_box_append(contents, form);
    gtk_window_present(names->dialog.window);
}
