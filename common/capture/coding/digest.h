/* A block's digest: what tables and pictures need of its events, in a fraction of their bytes.
 *
 * Only large files store digests, and anything in one may be missing. Each reader here checks what
 * it reads, and is false when that is absent or malformed: the caller then decodes the events.
 */
#pragma once

#include "common/base/cursor.h"
#include "common/capture/capture.h"

/* The events of a block that have the same stack and tag. */
struct bt_sum {
    uint32_t stack;
    uint32_t tag;
    uint32_t events;
    int64_t amount; /* the weight of samples; the duration of states and zones */
};

typedef BT_ARRAY(struct bt_sum) bt_sums;

/* Replaces `sums`. The amounts are not negative, and those of spans fit in the block's extent. */
bool bt_read_sums(const struct bt_capture *capture, uint32_t track, const struct bt_block *block,
                  bt_sums *sums);

/* Zones that follow each other. */
struct bt_stretch {
    int64_t start;
    int64_t end;
    int64_t longest; /* the duration of the first zone that no other exceeds, and its fields */
    uint32_t stack;
    uint32_t flags;
    uint32_t count;
};

typedef BT_ARRAY(struct bt_stretch) bt_outline;

/* Replaces `outline` with a block of zones in few stretches. No stretch holds a gap of `*grain` or
 * longer, and a zone of that length is alone in its own. Lowers `*grain` to the finest of which
 * that is true. */
bool bt_read_outline(const struct bt_capture *capture, const struct bt_block *block, int64_t *grain,
                     bt_outline *outline);

/* ---- For the writer. ---- */

enum bt_digest_part {
    BT_DIGEST_SUMS = 1,
    BT_DIGEST_OUTLINE,
};

/* A block's digest as it is stored, which may be put in `room`. Empty when there is none. */
struct bt_cursor bt_digest_of(const struct bt_capture *capture, const struct bt_block *block,
                              bt_buffer *room);

/* Appends the digest of at least one event, on a kind of track that has sums. Those are made only
 * of amounts that add up without rounding; false means that these do not. */
bool bt_digest_make(uint32_t kind, const bt_events *events, bt_buffer *digest,
                    struct bt_chief *chief);
