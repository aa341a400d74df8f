/* Where the window looks for source files, besides the paths that a capture names. */
#pragma once

#include "analyzer/model/annotate/source_file.h"

/* The folders that the user has pointed out, the latest first and one a line. They are remembered
 * between runs. UI thread; free with g_free. */
char *bt_source_folders(void);
void bt_source_folders_add(const char *folder);

/* Notes that `file` was downloaded as `path` of that build. Any thread. */
bool bt_source_file_remember(const char *build_id, const char *path, const char *file,
                             struct bt_error *error);
/* That file, for the caller to free; or NULL. Any thread. */
char *bt_downloaded_source(const char *build_id, const char *path);
