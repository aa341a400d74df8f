/* Writes a capture as a .trail file, strictly forwards, so the descriptor may be a pipe.
 *
 * The caller owns the descriptor, and syncs and names the file (common/base/file.h).
 */
#pragma once

#include "common/capture/capture.h"

/* The lowest format version that holds a sealed capture, so that older releases open what they can.
 */
uint32_t bt_capture_version(const struct bt_capture *capture);

/* Writes a whole capture, which must be sealed. */
bool bt_capture_write(const struct bt_capture *capture, int fd, struct bt_error *error);

/* For a capture that is written while it grows, which takes an empty regular file: the version in
 * its header may have to rise. After a failure, only destroy it. */
struct bt_writer;

struct bt_writer *bt_writer_create(int fd) BT_RETURNS_NONNULL;
void bt_writer_destroy(struct bt_writer *writer);

/* Stores digests (digest.h) however small the file is. Otherwise only a large one has them. */
void bt_writer_digest_all(struct bt_writer *writer);

/* Takes some times longer over the tables, to make them smaller. See compact.h. */
void bt_writer_pack_tightly(struct bt_writer *writer);

/* Writes the rows and events that were added since the last call, and frees those events. What has
 * been written can be salvaged, should the file never be finished. */
bool bt_writer_spool(struct bt_writer *writer, struct bt_capture *capture, struct bt_error *error);

/* The bytes written so far. */
uint64_t bt_writer_size(const struct bt_writer *writer);

/* Writes the rest of a sealed capture, its final info and the index. */
bool bt_writer_finish(struct bt_writer *writer, const struct bt_capture *capture,
                      struct bt_error *error);
