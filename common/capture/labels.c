#include "common/capture/labels.h"

#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <errno.h>
#include <unistd.h>

static const char *const label_folders[BT_LABEL_END] = {
    [BT_LABEL_ORIGIN] = ".origin",
    [BT_LABEL_KEEP] = ".keep",
    [BT_LABEL_NOTE] = ".note",
};

bool bt_note_check(const void *bytes, size_t size, struct bt_error *error)
{
    if (size > BT_NOTE_LIMIT)
        return bt_fail(error, "the note has %zu bytes, and the limit is %d", size, BT_NOTE_LIMIT);
    BT_AUTO_FREE char *text = bt_format("%.*s", (int)size, size ? (const char *)bytes : "");
    BT_AUTO_FREE char *printable = bt_text_printable(text);
    return (strlen(text) == size && strcmp(text, printable) == 0) ||
           bt_fail(error, "a note must be one line of UTF-8 text, without control characters");
}

static char *label_path(const char *path, enum bt_label label)
{
    BT_AUTO_FREE char *folder = bt_path_folder(path);
    return bt_format("%s/%s/%s", folder, label_folders[label], bt_path_name(path));
}

bool bt_label_set(const char *path, enum bt_label label, const char *text, struct bt_error *error)
{
    BT_AUTO_FREE char *file = label_path(path, label);
    BT_AUTO_FREE char *folder = bt_path_folder(file);
    return bt_path_make_folders(folder, error) &&
           bt_file_save(file, text, strlen(text), 0600, true, error);
}

bool bt_label_get(const char *path, enum bt_label label, char *text, size_t size)
{
    BT_AUTO_FREE char *file = label_path(path, label);
    bool exists = bt_file_read_small(text, size, "%s", file);
    text[strcspn(text, "\r\n")] = 0;
    return exists;
}

bool bt_label_remove(const char *path, enum bt_label label, struct bt_error *error)
{
    BT_AUTO_FREE char *file = label_path(path, label);
    return unlink(file) == 0 || errno == ENOENT ||
           bt_fail_errno(error, errno, "cannot remove %s", file);
}
