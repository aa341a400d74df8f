/* Reads a .trail file, and salvages what is intact of a damaged one. */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

/* Whether a file that begins with these bytes is a capture, of any version. */
bool bt_is_trail(const uint8_t *bytes, size_t size);

/* Takes over the buffer, also on failure, and gives a finished capture or NULL. A file that is cut
 * or damaged gives what is intact, with a warning that says where; it fails when no event is left.
 * A newer format version fails with the code ENOTSUP. Messages do not name the file. */
struct bt_capture *bt_capture_parse(bt_buffer *file, const struct bt_progress *progress,
                                    struct bt_error *error);

/* The same for a regular file of `size` bytes, whose descriptor it takes over. The events stay in
 * the file, and are read and checked again each time that they are decoded. */
struct bt_capture *bt_capture_parse_in_place(int fd, size_t size,
                                             const struct bt_progress *progress,
                                             struct bt_error *error);

/* Reading a larger file whole would delay its first picture, and its digests would fill memory. */
#define BT_HUGE_FILE (UINT64_C(1) << 30)

/* The same again, but the blocks and digests that the index lists are not read now. So damage in
 * one is only found when it is used, or by bt_capture_check_blocks. */
struct bt_capture *bt_capture_parse_by_index(int fd, size_t size,
                                             const struct bt_progress *progress,
                                             struct bt_error *error);

/* What a listing needs, from a few small reads. */
struct bt_file_heading {
    uint32_t format_version; /* may be above BT_FORMAT_VERSION, and then `info` may stay empty */
    bool has_end;            /* false: the file was cut short, or is still being written */
};

/* Fills an initialised `info`. Fails on what is not a capture, or has no readable info. */
bool bt_capture_peek(int fd, struct bt_file_heading *heading, struct bt_info *info,
                     struct bt_error *error);
