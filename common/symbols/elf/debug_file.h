/* Finds the debug information that was split off from a binary. It never uses the network. */
#pragma once

#include "common/symbols/elf/elf_file.h"

/* A descriptor of the image's debug file, or -1. It tries `given`, which may be NULL, then the
 * places named by the build id and by .gnu_debuglink in `elf`, which may be NULL too. A file is
 * taken only when its build id matches or, without one, its checksum. With -1, `problem`
 * tells of one that was there and of no use, if any. */
int bt_debug_file_open(const struct bt_image *image, Elf *elf, const char *given,
                       struct bt_error *problem);

/* A descriptor of the ELF file that is packed into .gnu_debugdata (MiniDebugInfo), or -1.
 * `problem` is set if that is damaged. */
int bt_debug_file_unpack(Elf *elf, struct bt_error *problem);

/* Appends the segments of the binary that a debug file was split from. */
void bt_debug_file_segments(Elf *debug, bt_segments *segments);

/* Where a package puts the debug file for a build id, below `root`, for the caller to free. NULL
 * when that is no build id. */
char *bt_debug_file_installed_path(const char *root, const char *id);
