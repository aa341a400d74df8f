#include "daemon/agent/sampling/sample_ring.h"

#include "daemon/agent/clock.h"
#include "daemon/agent/sampling/mappings.h"
#include "daemon/agent/system/sandbox.h"

/* `sharing` holds the end of the room that has been given out in its upper half, and the number of
 * writers in its lower half. The last writer to finish shows the monitor all that was written. */
#define POSITION(sharing) ((uint32_t)((sharing) >> 32))
#define WRITERS(sharing) ((uint32_t)(sharing))

bool bt_sample_ring_begin(struct bt_ring *ring, enum bt_wire_type type, uint32_t size,
                          struct bt_ring *pen)
{
    uint32_t words = bt_wire_words(size);
    uint64_t sharing;
    do {
        uint32_t tail = atomic_load_explicit(&ring->header->tail, memory_order_acquire);
        sharing = ring->sharing;
        if (POSITION(sharing) - tail > ring->mask + 1 - words)
            return false;
    } while (!atomic_compare_exchange_weak(&ring->sharing, &sharing,
                                           sharing + ((uint64_t)words << 32) + 1));
    /* The monitor prepares pages ahead of the first lap. A read maps 16 of them in one fault, where
     * a write would map one. */
    (void)((volatile uint64_t *)ring->words)[(POSITION(sharing) + words - 1) & ring->mask];

    pen->words = ring->words;
    pen->header = ring->header;
    pen->mask = ring->mask;
    pen->head = POSITION(sharing);
    bt_ring_put(pen, bt_wire_opening(type, 0, bt_clock_ask_kernel()));
    bt_ring_put(pen, size);
    return true;
}

void bt_sample_ring_commit(struct bt_ring *ring)
{
    uint64_t sharing = --ring->sharing;
    if (WRITERS(sharing))
        return;
    for (uint32_t head = ring->header->head;
         (int32_t)(POSITION(sharing) - head) > 0 &&
         !atomic_compare_exchange_weak(&ring->header->head, &head, POSITION(sharing));) {
    }
}

struct bt_ring *bt_sample_ring_open(void)
{
    static atomic_bool is_opening;
    if (bt_ring_of_samples() || atomic_exchange(&is_opening, true))
        return bt_ring_of_samples();
    struct bt_ring *ring = bt_ring_of_samples() ? NULL : bt_ring_take(BT_RING_FOR_SAMPLES);
    if (ring) {
        ring->header->known_filters = bt_sandbox_known_filters();
        bt_mappings_send_first(ring);
    }
    is_opening = false;
    return bt_ring_of_samples();
}
