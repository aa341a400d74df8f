/* Reaches the very file that a process has mapped, wherever it has gone since. These functions wait
 * for the disk, and any thread may call them. */
#pragma once

#include "common/symbols/image_cache.h"

/* A reference, or NULL. `path` is the mapping's without " (deleted)", and `build_id` its build id
 * as text. When only the process's memory is left, the image is a partial one. */
struct bt_image *bt_open_mapped_file(const struct bt_mapping *mapping, const char *path,
                                     const char *build_id);

/* The image of a file that a process has open, under the path that a mapping of it would have; or
 * NULL. Takes over `fd`. */
struct bt_image *bt_adopt_open_file(int fd);

/* The path of a mapping, or of a link in /proc, without " (deleted)". The caller frees it. */
char *bt_mapped_path(const char *path) BT_RETURNS_NONNULL;

/* Whether a mapping with this build id, or else this inode, is of the image's file. */
bool bt_image_matches(const struct bt_image *image, const char *build_id, uint64_t inode);
