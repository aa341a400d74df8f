/* Turns the addresses in chunks' stacks into named frames of one capture. For the writer thread.
 *
 * Naming an address takes some fifteen lookups, and most addresses recur under many callers and in
 * many chunks. So each is named once, and its frames are then repeated from that first stack.
 */
#pragma once

#include "daemon/names/names.h"
#include "daemon/recorder/ring/chunk.h"
#include "daemon/recorder/saving/hot_code.h"
#include "daemon/recorder/saving/late_names.h"

/* Fill in the first group of fields, and zero the rest. */
struct bt_addresses {
    struct bt_capture *capture;
    struct bt_names *names;
    struct bt_late_names *late_names; /* gets the generated code without names; may be NULL */
    struct bt_hot_code *hot_code;     /* is told where each address is; may be NULL */
    /* The chunks come all at once. Otherwise generated code is named anew for each, since its
     * compiler may have said more by then. */
    bool is_at_once;

    const struct bt_chunk *chunk;
    int64_t time;
    struct bt_range names_hold;      /* the times for which `first_stacks` has the right names */
    BT_ARRAY(uint32_t) first_stacks; /* by location in the chunk; 0 when it is not yet known */
    struct bt_map named; /* by image, offset and flags: a lifetime's index plus one, and a stack */
    BT_ARRAY(struct bt_lifetime) lifetimes; /* of generated code's names */
};

void bt_addresses_deinit(struct bt_addresses *addresses);

/* Makes it the chunk that locations are of, at the time when it was opened. */
void bt_addresses_open(struct bt_addresses *addresses, const struct bt_chunk *chunk);

/* Has the names that the chunk still needs looked up together, and not one by one later. */
void bt_addresses_prepare(struct bt_addresses *addresses);

/* One address can have different names at different times. False when some that were added for this
 * chunk do not hold at `time`. */
bool bt_addresses_move_to(struct bt_addresses *addresses, int64_t time);

/* The capture's stack `parent` with the frames of a chunk's location; 0 when that is no address. */
uint32_t bt_addresses_add_frames(struct bt_addresses *addresses, uint32_t parent,
                                 uint32_t location);

/* Has the names of a chunk's addresses looked up, ahead of any trigger. */
void bt_prepare_names(struct bt_names *names, const struct bt_chunk *chunk);
