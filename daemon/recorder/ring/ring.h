/* The ring: queues of chunks, bounded by age and by memory. The oldest chunk goes whole.
 *
 * Frames, switches, zones, GPU spans, and the program's marks and counters can come far faster
 * than samples, so each has a queue of its own. The main queue may take most of the memory whatever
 * they do; they share what it leaves. Only the drain thread uses a ring.
 */
#pragma once

#include "daemon/recorder/ring/held_values.h"

struct bt_queue {
    struct bt_chunk *open;
    uint64_t measured_until; /* with fewer events than this, the open chunk is taken to fit */
    bt_chunks sealed;        /* oldest first */
    size_t sealed_size;
    int64_t whole_from; /* what ended up to this time may have been dropped */
};

struct bt_chunk_ring {
    struct bt_queue queues[BT_QUEUE_COUNT];
    struct bt_held_values held;
    uint64_t memory;
    int64_t retention;
    int64_t now;
    bool is_spooled; /* on_sealed takes over every chunk */
    /* Sees each chunk as it is sealed. Returns false when it has taken the chunk over for good. */
    bool (*on_sealed)(void *context, struct bt_chunk *chunk);
    void *context;
};

void bt_ring_deinit(struct bt_chunk_ring *ring);

/* Seals the queue's open chunk if it is full, and returns one that is not. */
struct bt_chunk *bt_ring_make_room(struct bt_chunk_ring *ring, enum bt_queue_id queue);

/* The chunk for a queue's next event. Add an event when it ends, and take the chunk anew for each:
 * this may seal the one before. */
static inline struct bt_chunk *bt_ring_chunk(struct bt_chunk_ring *ring, enum bt_queue_id queue)
{
    struct bt_chunk *open = ring->queues[queue].open;
    return open && open->events < ring->queues[queue].measured_until
               ? open
               : bt_ring_make_room(ring, queue);
}

/* Says that the counters of this thread will not be set again, as its process has ended. */
void bt_ring_end_counters(struct bt_chunk_ring *ring, const struct bt_identity *thread);

/* Seals chunks that are a second old or full, and drops those that are no longer needed. */
void bt_ring_advance(struct bt_chunk_ring *ring, int64_t now);

/* Seals every open chunk. */
void bt_ring_seal(struct bt_chunk_ring *ring);

/* Appends a reference to every sealed chunk, each queue's in order. The first is a chunk of the
 * held values. */
void bt_ring_pin(const struct bt_chunk_ring *ring, bt_chunks *chunks);

uint64_t bt_ring_size(const struct bt_chunk_ring *ring);
