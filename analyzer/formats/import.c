#include "analyzer/formats/import.h"

#include "common/base/clock.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/capture/writer.h"

#include <ctype.h>

/* PROGRAM-DATE-TIME. The program's name comes from a file, so it must not pick the folder. */
static char *name_stem(const struct bt_info *info)
{
    char program[64];
    size_t length = 0;
    for (const char *next = info->program; *next && length < sizeof program - 1; next++) {
        bool is_plain = isascii(*next) && (isalnum(*next) || (length && strchr("+-.", *next)));
        program[length++] = is_plain ? *next : '_';
    }
    program[length] = 0;

    char date[32] = "undated";
    time_t seconds = (time_t)(info->created / BT_SECOND);
    struct tm parts;
    if (localtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%Y%m%d-%H%M%S", &parts);
    return bt_format("%s-%s", length ? program : "capture", date);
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
    if (!bt_capture_write(capture, file.fd, error)) {
        bt_error_prefix(error, "cannot save a capture in %s", folder);
        return NULL;
    }
    BT_AUTO_FREE char *stem = name_stem(&capture->info);
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    for (unsigned number = 1;; number++) {
        char *path = number == 1 ? bt_format("%s%s%s.trail", folder, slash, stem)
                                 : bt_format("%s%s%s-%u.trail", folder, slash, stem, number);
        if (bt_new_file_commit(&file, path, false, error))
            return path;
        free(path);
        if (error->code != EEXIST)
            return NULL;
    }
}

bool bt_import_file(const char *path, const struct bt_open_options *options, const char *folder,
                    bt_texts *saved, struct bt_error *error)
{
    BT_AUTO_CAPTURES captures = {0};
    if (!bt_open_captures(path, options, &captures, error))
        return false;
    bt_array_for_each(capture, &captures) {
        char *saved_path = bt_import_capture(*capture, folder, error);
        if (!saved_path)
            return false;
        bt_array_push(saved, saved_path);
    }
    return true;
}
