/* The ring: queues of chunks, bounded by age and by memory. The oldest chunk goes whole.
 *
 * Switches and zones can come a thousand times faster than samples, so each has a lane of its own.
 * The main lane may take three quarters of the memory whatever they do; they share what it leaves.
 * Only the drain thread uses a ring.
 */
#pragma once

#include "daemon/recorder/chunk.h"

enum bt_lane_id {
    BT_LANE_MAIN, /* samples, frames, counters and marks */
    BT_LANE_STATES,
    BT_LANE_ZONES,
    BT_LANE_COUNT,
};

struct bt_lane {
    struct bt_chunk *open;
    uint64_t measured_until; /* with fewer events than this, the open chunk is taken to fit */
    bt_chunks sealed;        /* oldest first */
    size_t sealed_size;
    int64_t whole_from; /* what ended up to this time may have been dropped */
};

struct bt_ring {
    struct bt_lane lanes[BT_LANE_COUNT];
    uint64_t memory;
    int64_t retention;
    int64_t now;
    /* Sees each chunk as it is sealed. Returns false when it has taken the chunk over for good. */
    bool (*on_sealed)(void *context, struct bt_chunk *chunk);
    void *context;
};

void bt_ring_deinit(struct bt_ring *ring);

/* Seals the lane's open chunk if it is full, and returns one that is not. */
struct bt_chunk *bt_ring_make_room(struct bt_ring *ring, enum bt_lane_id lane);

/* The chunk for a lane's next event. Add an event when it ends, and take the chunk anew for each:
 * this may seal the one before. */
static inline struct bt_chunk *bt_ring_chunk(struct bt_ring *ring, enum bt_lane_id lane)
{
    struct bt_chunk *open = ring->lanes[lane].open;
    return open && open->events < ring->lanes[lane].measured_until ? open
                                                                   : bt_ring_make_room(ring, lane);
}

/* Seals chunks that are a second old or full, and drops those that are no longer needed. */
void bt_ring_advance(struct bt_ring *ring, int64_t now);

/* Seals every open chunk. */
void bt_ring_seal(struct bt_ring *ring);

/* Appends a reference to every sealed chunk, each lane's in order. */
void bt_ring_pin(const struct bt_ring *ring, bt_chunks *chunks);

uint64_t bt_ring_size(const struct bt_ring *ring);
