/* The last values of the program's counters in the chunks that the ring has dropped.
 *
 * A counter holds until it is set again, which may be long before a capture's window. Only so many
 * are remembered, and each only until its process has ended. All zeros is ready.
 */
#pragma once

#include "daemon/recorder/ring/chunk.h"

#define BT_MOST_HELD_VALUES 1024

struct bt_held_value {
    struct bt_identity thread;
    char *name;
    uint64_t hash; /* of the name and the thread's serial */
    int64_t time;
    double value;
};

struct bt_held_values {
    BT_ARRAY(struct bt_held_value) values;
    size_t size;      /* bytes of memory */
    uint64_t dropped; /* values that found no room */
};

void bt_held_values_deinit(struct bt_held_values *held);

/* Takes the last values of a sealed chunk that is newer than those before, within `most_bytes`. */
void bt_held_values_take(struct bt_held_values *held, const struct bt_chunk *chunk,
                         size_t most_bytes);

/* A new, sealed chunk with each value at its own time, and a warning if any were dropped. */
struct bt_chunk *bt_held_values_chunk(const struct bt_held_values *held) BT_RETURNS_NONNULL;
