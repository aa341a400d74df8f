#include "analyzer/gui/dialogs/source_dialog.h"

#include "analyzer/gui/pages/source_places.h"
#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "common/base/paths.h"
#include "common/symbols/debuginfod.h"

struct source_dialog {
    struct bt_dialog dialog;
    BtScope *scope;
    char *build_id;
    char *path;
};

struct source_download {
    struct source_dialog *asker;
    char *build_id;
    char *path;
};

static bool download(void *data, const struct bt_progress *progress, struct bt_error *error)
{
    struct source_download *attempt = data;
    BT_AUTO_FREE char *file =
        bt_debuginfod_source(attempt->build_id, attempt->path, progress, error);
    return (file && bt_source_file_remember(attempt->build_id, attempt->path, file, error)) ||
           bt_fail_within(error, "cannot get %s", bt_path_name(attempt->path));
}

static void finish(void *data, const struct bt_error *error)
{
    struct source_dialog *asker = ((struct source_download *)data)->asker;
    if (error) {
        bt_notice_show_error(asker->dialog.notice, error);
        return;
    }
    bt_scope_announce(asker->scope, BT_CHANGED_SOURCE_FOLDERS);
    bt_dialog_close(&asker->dialog);
}

static void destroy(void *data)
{
    struct source_download *attempt = data;
    g_free(attempt->build_id);
    g_free(attempt->path);
    g_free(attempt);
}

static void accept(struct bt_dialog *dialog)
{
    static const struct bt_gui_job_type type = {
        .work = download, .finish = finish, .destroy = destroy};
    struct source_dialog *asker = (struct source_dialog *)dialog;
    struct source_download *attempt = g_new(struct source_download, 1);
    *attempt = (struct source_download){asker, g_strdup(asker->build_id), g_strdup(asker->path)};
    bt_dialog_start_job(dialog, &type, attempt, "Downloading");
}

static void deinit(struct bt_dialog *dialog)
{
    struct source_dialog *asker = (struct source_dialog *)dialog;
    g_clear_object(&asker->scope);
    g_clear_pointer(&asker->build_id, g_free);
    g_clear_pointer(&asker->path, g_free);
}

void bt_source_dialog_show(GtkWindow *parent, BtScope *scope, const char *build_id,
                           const char *path)
{
    static const struct bt_dialog_type type = {
        .title = "Download Source",
        .size = sizeof(struct source_dialog),
        .width = 560,
        .accept_label = "_Try Again",
        .accept = accept,
        .deinit = deinit,
    };
    struct source_dialog *asker = bt_dialog_create(parent, &type);
    asker->scope = g_object_ref(scope);
    asker->build_id = g_strdup(build_id);
    asker->path = g_strdup(path);
    const char *servers = bt_debuginfod_servers();
    g_autofree char *text = g_strdup_printf("%s, from %s", path, *servers ? servers : "debuginfod");
    gtk_box_append(GTK_BOX(asker->dialog.contents), bt_paragraph_new(text, NULL));
    gtk_window_present(asker->dialog.window);
    accept(&asker->dialog);
}
