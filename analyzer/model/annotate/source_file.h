/* Finds and reads the source file that a capture names, wherever the project now is. */
#pragma once

#include "common/base/buffer.h"
#include "common/base/map.h"
#include "common/capture/info.h"

#define BT_LARGEST_SOURCE_FILE (32 << 20)
#define BT_MOST_SOURCE_LINES 1000000

struct bt_source_file {
    char *path;       /* where it was found */
    int64_t modified; /* ns since 1970 */
    bt_texts lines;   /* with tabs as spaces; UTF-8, unless the file is no text */
};

/* Tries `path`, then ever shorter ends of it in each of `folders`, which has one a line. Reads
 * regular files only. Fails with the code ENOENT when there is none. `file` starts zeroed. */
bool bt_source_file_read(struct bt_source_file *file, const char *path, const char *folders,
                         struct bt_error *error);
void bt_source_file_deinit(struct bt_source_file *file);

/* Whether the file, which a capture names as `path`, was written after that was recorded. */
bool bt_source_file_is_newer(const struct bt_source_file *file, const char *path,
                             const struct bt_info *info);

/* The files of many lines, each read once. Set the first group of fields, and zero the rest. */
struct bt_sources {
    const struct bt_info *info;
    const char *folders;
    /* Optional: a new string with a path to try in place of the capture's, or NULL. */
    char *(*redirect)(const char *build_id, const char *path);
    const char *build_id;

    BT_ARRAY(struct bt_source_file) files;
    struct bt_map by_path;
    bt_texts changed; /* where those were found whose lines may have moved since the capture */
    size_t bytes;
};

/* The line without its indentation, or "". It holds until the sources' end. */
const char *bt_sources_line(struct bt_sources *sources, const char *path, uint32_t line);
void bt_sources_deinit(struct bt_sources *sources);
