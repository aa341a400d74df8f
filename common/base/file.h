/* Whole-file reads, and the atomic file write. */
#pragma once

#include "common/base/buffer.h"

#include <sys/types.h>

/* Appends everything up to the end of the file or pipe. More than `limit` bytes fail with EFBIG; a
 * regular file is refused before any of it is read. `name` is for messages. */
bool bt_file_read_from(int fd, const char *name, uint64_t limit, bt_buffer *contents,
                       struct bt_error *error);
bool bt_file_read(const char *path, uint64_t limit, bt_buffer *contents, struct bt_error *error);

/* A small file of /proc or /sys as a string in `text`, cut to fit. False when it is unreadable. */
bool bt_file_read_small(char *text, size_t size, const char *path_format, ...) BT_PRINTF(3, 4);

/* These carry on after short transfers and signals. On failure they return false with errno set;
 * a read that meets the end of the file sets ENODATA. */
bool bt_file_write_all(int fd, const void *bytes, size_t size);
bool bt_file_read_at(int fd, uint64_t offset, void *bytes, size_t size);

/* Fails with errno set, to EEXIST when the name is taken. */
bool bt_file_rename_new(const char *from, const char *to);

/* A file that gets its name only once it is whole and on disk. Until then it is a hidden
 * `.backtrail-PID-RANDOM.part` in the same folder. */
struct bt_new_file {
    int fd; /* open for reading and writing */
    char *temporary_path;
};

/* `mode` is narrowed by the umask. After success the caller must call bt_new_file_deinit. */
bool bt_new_file_init(struct bt_new_file *file, const char *folder, mode_t mode,
                      struct bt_error *error);

/* Syncs the file, renames it to `path` and syncs the folder. Without `replace`, a name that is
 * taken fails with EEXIST, and the call may be repeated with another. */
bool bt_new_file_commit(struct bt_new_file *file, const char *path, bool replace,
                        struct bt_error *error);

/* Closes the file, and removes it unless it was committed. */
void bt_new_file_deinit(struct bt_new_file *file);

/* All three steps, for contents that are in memory. */
bool bt_file_save(const char *path, const void *bytes, size_t size, mode_t mode, bool replace,
                  struct bt_error *error);

/* Appends the paths of the new files in `folder` that a process has not committed. */
void bt_new_files_list(const char *folder, pid_t writer, bt_texts *paths);
