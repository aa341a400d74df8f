/* The writing end of the rings. Nobody ever waits for room in one. One thread at a time holds a
 * ring of marks; they are pooled, so thousands of short threads need only a few. All but
 * bt_rings_init is async-signal-safe, and keeps errno. */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/wire.h"

#include <stddef.h>

enum bt_ring_use {
    BT_RING_FOR_MARKS,
    BT_RING_FOR_CALLS, /* marks too, of an instrumented program, which writes in floods */
    BT_RING_FOR_SAMPLES,
    BT_RING_FOR_WAITS,
};

struct bt_ring {
    _Alignas(64) uint64_t *words; /* NULL in a forked child, which must not write here */
    struct bt_wire_header *header;
    uint32_t mask;
    uint32_t head;      /* ahead of the header's while a record is being written */
    uint32_t limit;     /* up to here the monitor's position need not be looked at */
    uint32_t placed;    /* the end of the segments that have a place (segments.h) */
    uint32_t last_bell; /* the head when the doorbell last rang */
    _Alignas(8) _Atomic uint64_t sharing; /* of a shared ring: see sample_ring.c */
    enum bt_ring_use use;
    _Atomic int state;
    struct bt_marker *marker; /* stays with the ring from thread to thread */
};

/* False when no monitor records this process. */
bool bt_rings_init(void);
/* Whether this is a child that has yet to call bt_rings_claim. It has none of its parent's rings.
 */
bool bt_rings_are_inherited(void);
void bt_rings_claim(void);
/* Tells the monitor that the process ends of its own accord. */
void bt_rings_announce_exit(void);

/* Halves `words` until a ring of them is within the process's limits, or down to `fewest`. */
uint32_t bt_ring_words_that_fit(uint32_t words, uint32_t fewest);
/* Hands the monitor new memory of a ring's shape, once `fill`, if given, has written its words.
 * NULL on failure. */
struct bt_wire_header *bt_ring_share(enum bt_wire_ring_kind kind, uint32_t words,
                                     void (*fill)(void *words, void *context), void *context);

/* Whether the monitor is there and wants this kind, as far as is known. */
bool bt_rings_are_wanted(enum bt_wire_ring_kind kind);

/* The pool's rings in turn, and NULL after the last. */
struct bt_ring *bt_ring_at(size_t index);

/* False for a while after a new ring could not be made or handed over. */
bool bt_ring_may_be_had(enum bt_ring_use use);
/* NULL when none can be had now. */
struct bt_ring *bt_ring_take(enum bt_ring_use use);
void bt_ring_give_back(struct bt_ring *ring);

/* The rings that a process's threads share, once they have been taken; else NULL. */
struct bt_ring *bt_ring_of_samples(void);
struct bt_ring *bt_ring_of_waits(void);

/* Where the counts go: the ring's header, or for NULL the tally, if there is one. */
struct bt_wire_header *bt_ring_counts(const struct bt_ring *ring);

/* Reports what found no room. A thread without a ring passes NULL. */
void bt_ring_count_loss(const struct bt_ring *ring);

static inline bool bt_ring_has_known_room(const struct bt_ring *ring, uint32_t words)
{
    return (int32_t)(ring->limit - ring->head - words) >= 0;
}

/* For when it has not. May wake the monitor. */
bool bt_ring_look_for_room(struct bt_ring *ring, uint32_t words);

/* The rest write into room that was found. */

static inline void bt_ring_put(struct bt_ring *ring, uint64_t word)
{
    ring->words[bt_wire_index(ring->header, ring->mask, ring->head++)] = word;
}

/* The monitor's CPU has last read the cache lines ahead. To take one from it can last 100 ns, in
 * which the stores behind would fill this CPU's queue; so it is asked for early. */
static inline void bt_ring_prefetch(const uint64_t *written)
{
#ifdef __x86_64__
    __asm__("prefetchw 512(%0)" : : "r"(written));
#else
    __builtin_prefetch((const void *)((uintptr_t)written + 512), 1);
#endif
}

/* Pads to a whole word. */
void bt_ring_put_bytes(struct bt_ring *ring, const void *bytes, size_t size);

/* Shows the monitor the records written so far. */
static inline void bt_ring_publish(struct bt_ring *ring)
{
    atomic_store_explicit(&ring->header->head, ring->head, memory_order_release);
}
