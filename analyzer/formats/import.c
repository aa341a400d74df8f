#include "analyzer/formats/import.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/compact.h"
#include "common/capture/labels.h"
#include "common/capture/naming.h"

#include <unistd.h>

static char *commit_under_free_name(struct bt_new_file *file, const char *folder,
                                    const struct bt_info *info, bool keeps, struct bt_error *error)
{
    BT_AUTO_FREE char *stem = bt_name_stem(info);
    const char *slash = bt_text_ends_with(folder, "/") ? "" : "/";
    for (unsigned number = 1;; number++) {
        BT_AUTO_FREE char *suffix = number > 1 ? bt_format("-%u", number) : bt_copy_text("");
        BT_AUTO_FREE char *path =
            bt_format("%s%s%s%s" BT_CAPTURE_SUFFIX, folder, slash, stem, suffix);
        if (access(path, F_OK) == 0)
            continue;
        if (keeps && !bt_label_set(path, BT_LABEL_KEEP, "", error))
            return NULL;
        if (bt_new_file_commit(file, path, false, error))
            return bt_copy_text(path);
        if (error->code != EEXIST)
            return NULL;
    }
}

char *bt_import_capture(const struct bt_capture *capture, const char *folder,
                        struct bt_error *error)
{
    BT_AUTO_FREE char *own_folder = folder ? NULL : bt_path_captures(error);
    if (folder ? !bt_path_make_folders(folder, error) : !own_folder)
        return NULL;
    folder = folder ? folder : own_folder;

    BT_CLEANUP(bt_new_file_deinit) struct bt_new_file file;
    if (!bt_new_file_init(&file, folder, 0600, error))
        return NULL;
    if (!bt_capture_write_compactly(capture, file.fd, error)) {
        bt_error_prefix(error, "cannot save a capture in %s", folder);
        return NULL;
    }
    /* The monitor's quota could take it for one that was saved unasked, and remove it. */
    bool keeps = own_folder && *capture->info.trigger;
    return commit_under_free_name(&file, folder, &capture->info, keeps, error);
}
