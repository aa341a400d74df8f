/* A block: a run of one track's events, compressed, with an exact summary of them. */
#pragma once

#include "common/base/array.h"
#include "common/capture/event.h"

#define BT_BLOCK_EVENTS 4096

typedef BT_ARRAY(struct bt_event) bt_events;

/* Enough to draw a block that is narrower than a pixel without decoding it. */
struct bt_summary {
    uint32_t count;  /* at least 1 */
    int64_t start;   /* of the first event */
    int64_t end;     /* the latest of any event */
    int64_t longest; /* duration */
    double minimum;  /* value */
    double maximum;
};

/* What stands for a whole block in a picture: the first of its longest events, or a sample drawn by
 * lot. */
struct bt_chief {
    uint32_t stack;
    uint32_t tag;
};

struct bt_block {
    struct bt_summary summary;
    int64_t reach; /* the latest end in this block or any before it on the track */
    union {
        const uint8_t *bytes; /* when it owns them */
        size_t offset; /* else, of them in the capture's `loaded`, or of their section in `fd` */
    };
    size_t digest_offset; /* in the capture's `loaded`; or of its section, if that stays in `fd` */
    struct bt_chief chief;
    uint32_t size;
    uint16_t digest_size; /* 0 when it has no digest (digest.h) */
    bool has_chief;       /* only along with a digest */
    bool owns_bytes;
    bool is_wide; /* it may have the columns of arguments and flows, which few blocks do */
};

/* Of at least one event. */
struct bt_summary bt_summarize(const bt_events *events);

/* The block owns its bytes. */
struct bt_block bt_block_encode(const bt_events *events);
struct bt_block bt_block_encode_tightly(const bt_events *events); /* smaller, and slower */

/* Replaces `events` with the block's `summary.count` events, which are not yet checked against the
 * rules of event.h: use scan.h for that. False when the bytes are malformed. */
bool bt_block_decode(const struct bt_block *block, const uint8_t *bytes, bt_events *events);
