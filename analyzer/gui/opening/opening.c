#include "analyzer/gui/opening/opening.h"

#include "analyzer/gui/opening/questions.h"
#include "analyzer/gui/support/chooser.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/job.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/preferences.h"
#include "analyzer/gui/views/capture_view.h"
#include "common/base/paths.h"

#include <inttypes.h>
#include <sys/stat.h>

/* On a page: which file it shows, and in which state that was. */
#define VERSION_KEY "bt-file-version"

struct opening {
    struct bt_workspace *workspace;
    GtkWidget *page;
    struct bt_file_order order;
    char *version;
    int64_t frame_at;
    struct bt_gui_job *job;
};

struct attempt {
    struct opening *opening;
    struct bt_file_order order;
    struct bt_file_outcome outcome;
};

static void start_attempt(void *context);

static void close_page(void *context)
{
    struct opening *opening = context;
    bt_gui_job_cancel(&opening->job);
    bt_workspace_close_tab(opening->workspace, opening->page);
}

static void show(struct opening *opening, GtkWidget *contents)
{
    struct bt_workspace *workspace = opening->workspace;
    bool is_in_front = bt_workspace_current_page(workspace) == opening->page;
    if (is_in_front)
        gtk_window_set_focus(workspace->window, NULL);
    GtkWidget *before = gtk_widget_get_first_child(opening->page);
    if (before)
        gtk_box_remove(GTK_BOX(opening->page), before);
    gtk_widget_set_vexpand(contents, TRUE);
    gtk_box_append(GTK_BOX(opening->page), contents);
    if (is_in_front)
        bt_workspace_bring_forward(workspace, opening->page);
}

static void show_hint(struct opening *opening, GtkWidget *hint, const char *close_label)
{
    GtkWidget *close = bt_button_new(close_label, G_CALLBACK(close_page), opening);
    gtk_widget_set_halign(close, GTK_ALIGN_CENTER);
    gtk_box_append(GTK_BOX(hint), close);
    show(opening, hint);
}

static void show_failure(struct opening *opening, const struct bt_error *error)
{
    g_autofree char *title =
        g_strdup_printf("Cannot %s %s", opening->order.imports ? "import" : "open",
                        bt_path_name(opening->order.path));
    g_autofree char *lead = g_strdup_printf("cannot open %s: ", opening->order.path);
    g_autofree char *cause =
        bt_sentence(error->message + (g_str_has_prefix(error->message, lead) ? strlen(lead) : 0));
    show_hint(opening, bt_hint_new("dialog-error-symbolic", title, cause), "Close");
}

static void show_captures(struct opening *opening, GPtrArray *items)
{
    struct bt_workspace *workspace = opening->workspace;
    if (opening->order.imports)
        bt_notice_show(workspace->notice, BT_NOTICE_SUCCESS,
                       "Imported %u %s from %s into this machine's captures.", items->len,
                       items->len == 1 ? "capture" : "captures", bt_path_name(opening->order.path));
    bool is_in_front = bt_workspace_current_page(workspace) == opening->page;
    for (guint i = 0; i < items->len; i++) {
        BtCaptureItem *item = items->pdata[i];
        GtkWidget *page = bt_capture_page_new(item);
        bt_workspace_add_capture(workspace, page, opening->page);
        if (g_strcmp0(item->path, opening->order.path) == 0)
            g_object_set_data_full(G_OBJECT(page), VERSION_KEY, g_strdup(opening->version), g_free);
        if (opening->frame_at)
            bt_capture_view_want_frame_at(BT_CAPTURE_VIEW(page), opening->frame_at);
        if (is_in_front && i == 0)
            bt_workspace_bring_forward(workspace, page);
    }
    close_page(opening);
}

static bool read_file(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct attempt *attempt = data;
    return bt_file_order_read(&attempt->order, progress, &attempt->outcome, error);
}

static void finish_attempt(void *data, const struct bt_error *error)
{
    struct attempt *attempt = data;
    struct opening *opening = attempt->opening;
    struct bt_file_outcome *outcome = &attempt->outcome;
    struct bt_asker asker = {&opening->order, start_attempt, close_page, opening};
    /* A program that is missing or unreadable is asked for again too. */
    if (error && (error->code == BT_NEEDS_BINARY || opening->order.binary))
        show(opening, bt_binary_question_new(asker, &outcome->binaries, error));
    else if (error)
        show_failure(opening, error);
    else if (outcome->choices->len)
        show(opening, bt_choice_question_new(asker, outcome->choices));
    else
        show_captures(opening, outcome->opened);
}

static void destroy_attempt(void *data)
{
    struct attempt *attempt = data;
    bt_file_order_deinit(&attempt->order);
    bt_file_outcome_deinit(&attempt->outcome);
    g_free(attempt);
}

static void start_attempt(void *context)
{
    static const struct bt_gui_job_type type = {
        .work = read_file, .finish = finish_attempt, .destroy = destroy_attempt};
    struct opening *opening = context;
    struct attempt *attempt = g_new0(struct attempt, 1);
    attempt->opening = opening;
    bt_file_order_copy(&attempt->order, &opening->order);
    bt_gui_job_start(&opening->job, &type, attempt);

    g_autofree char *title =
        g_strdup_printf("%s %s", opening->order.imports ? "Importing" : "Opening",
                        bt_path_name(opening->order.path));
    GtkWidget *hint = bt_hint_new(NULL, title, opening->order.path);
    GtkWidget *bar = gtk_progress_bar_new();
    gtk_box_append(GTK_BOX(hint), bar);
    bt_gui_job_show_progress(opening->job, bar);
    show_hint(opening, hint, "Cancel");
}

static void destroy_opening(struct opening *opening)
{
    bt_gui_job_cancel(&opening->job);
    bt_file_order_deinit(&opening->order);
    g_free(opening->version);
    g_free(opening);
}

/* NULL for what is not a regular file. */
static char *version_of(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return NULL;
    return g_strdup_printf("%ju %ju %jd.%ld", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                           (intmax_t)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
}

static GtkWidget *find_page(GtkNotebook *tabs, const char *version)
{
    for (int i = 0; version && i < gtk_notebook_get_n_pages(tabs); i++) {
        GtkWidget *page = gtk_notebook_get_nth_page(tabs, i);
        if (g_strcmp0(g_object_get_data(G_OBJECT(page), VERSION_KEY), version) == 0)
            return page;
    }
    return NULL;
}

void bt_open_file(struct bt_workspace *workspace, const char *path,
                  const struct bt_opening_options *options)
{
    struct bt_opening_options wanted = options ? *options : (struct bt_opening_options){0};
    if (workspace->open_dialog)
        bt_dialog_close(workspace->open_dialog);
    g_autofree char *version = version_of(path);
    GtkWidget *same = wanted.imports ? NULL : find_page(workspace->tabs, version);
    if (same) {
        if (wanted.frame_at)
            bt_capture_view_want_frame_at(BT_CAPTURE_VIEW(same), wanted.frame_at);
        bt_workspace_bring_forward(workspace, same);
        return;
    }

    struct opening *opening = g_new(struct opening, 1);
    *opening = (struct opening){
        .workspace = workspace,
        .page = bt_column_new(NULL),
        .order.path = g_str_equal(path, "-") ? g_strdup(path) : g_canonicalize_filename(path, NULL),
        .order.binary = g_strdup(wanted.binary),
        .order.imports = wanted.imports,
        .frame_at = wanted.frame_at,
        .version = g_steal_pointer(&version),
    };
    gtk_widget_add_css_class(opening->page, "padded");
    g_signal_connect_swapped(opening->page, "destroy", G_CALLBACK(destroy_opening), opening);
    start_attempt(opening);
    bt_workspace_add_tab(workspace, opening->page, bt_path_name(path));
}

bool bt_open_behind(struct bt_workspace *workspace, GtkWidget *page)
{
    const char *path = bt_tab_item(page)->path;
    g_autofree char *version = path ? version_of(path) : NULL;
    if (find_page(workspace->tabs, version))
        return false;
    bt_workspace_add_capture(workspace, page, NULL);
    g_object_set_data_full(G_OBJECT(page), VERSION_KEY, g_steal_pointer(&version), g_free);
    return true;
}

static void open_all(GtkWidget *owner, char **paths, const struct bt_opening_options *options)
{
    struct bt_workspace *workspace = g_object_get_data(G_OBJECT(owner), "bt-workspace");
    BT_AUTO_FREE char *folder = bt_path_folder(paths[0]);
    bt_preference_set("open-folder", folder);
    for (; *paths; paths++)
        bt_open_file(workspace, *paths, options);
}

static void open_chosen(GtkWidget *owner, char **paths)
{
    open_all(owner, paths, NULL);
}

static void import_chosen(GtkWidget *owner, char **paths)
{
    open_all(owner, paths, &(struct bt_opening_options){.imports = true});
}

static void choose(struct bt_workspace *workspace, GtkWidget *owner, struct bt_chooser chooser)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *folder = bt_preference_get("open-folder", here);
    chooser.folder = folder;
    chooser.several = true;
    g_object_set_data(G_OBJECT(owner), "bt-workspace", workspace);
    bt_choose_path(owner, &chooser);
}

void bt_choose_files_to_open(struct bt_workspace *workspace, GtkWidget *owner)
{
    choose(workspace, owner,
           (struct bt_chooser){.title = "Open File", .accept = "_Open", .chosen = open_chosen});
}

void bt_choose_files_to_import(struct bt_workspace *workspace)
{
    choose(workspace, GTK_WIDGET(workspace->window),
           (struct bt_chooser){.title = "Import", .accept = "_Import", .chosen = import_chosen});
}
