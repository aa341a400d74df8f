/* Finds and reads the source file that a capture names, wherever the project now is. */
#pragma once

#include "common/base/buffer.h"

#define BT_LARGEST_SOURCE_FILE (32 << 20)
#define BT_MOST_SOURCE_LINES 1000000

/* The folders that the user has pointed out, the latest first and one a line. They are remembered
 * between runs. UI thread; free with g_free. */
char *bt_source_folders(void);
void bt_source_folders_add(const char *folder);

struct bt_source_file {
    char *path;       /* where it was found */
    int64_t modified; /* ns since 1970 */
    bt_texts lines;   /* UTF-8, with tabs as spaces */
};

/* Notes that `file` was downloaded as `path` of that build. Any thread. */
bool bt_source_file_remember(const char *build_id, const char *path, const char *file,
                             struct bt_error *error);

/* Tries what was downloaded, `path`, then ever shorter ends of it in each of `folders`. Reads
 * regular files only. Fails with the code ENOENT when there is none. `file` starts zeroed. Any
 * thread. */
bool bt_source_file_read(struct bt_source_file *file, const char *build_id, const char *path,
                         const char *folders, struct bt_error *error);
void bt_source_file_deinit(struct bt_source_file *file);
