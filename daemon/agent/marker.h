/* A thread's marker: its ring of marks, and its stack of open zones.
 *
 * When the ring is full, zones are still opened on the stack. Those that are open when room returns
 * are written then, with their true times; only those that also end meanwhile are lost, and
 * counted. Room for the end of every written zone is kept back, so the ring always nests properly.
 */
#pragma once

#include "daemon/agent/backtrail.h"
#include "daemon/agent/clock.h"
#include "daemon/agent/itt/open_tasks.h"
#include "daemon/agent/ring.h"

/* A zone's or a counter's name, as the program gave it. */
struct bt_given_name {
    struct backtrail_site_1 *site;
    const char *text;
    bool is_literal;
};

/* Its `time` and `name` are needed only while it is not in the ring. */
struct bt_open_zone {
    int64_t time;
    uintptr_t sp;        /* of the function that opened it */
    uintptr_t origin;    /* the instruction that opened it; 0 for an explicit zone (zones.h) */
    uintptr_t function;  /* 0 for a marked zone */
    uintptr_t call_site; /* the function's return address */
    uint64_t token;      /* a marked zone's; BT_NO_TOKEN for a call */
    struct bt_given_name name;
};

#define BT_NO_TOKEN UINT64_MAX

/* Positions in the ring at which a zone may be opened or ended with no further check: there is room
 * in one piece, the depth is within its limit, all open zones are written, and the clock has a
 * counter. */
struct bt_clear_way {
    uint64_t *words; /* at `start` */
    uint32_t start;
    uint32_t length; /* 0 for none */
};

#define BT_MARKER_TEXT_ROOM (128 * 1024)

struct bt_marker {
    struct bt_ring *ring; /* NULL in a child that ran no fork handler */
    /* While the agent is at work, the stack pointer of its caller; else 0. A signal handler that
     * finds it set must not touch the rest. */
    volatile uintptr_t busy_at;
    bool is_introduced;
    uint32_t depth;
    uint32_t unwritten; /* so many of the innermost zones are not in the ring */
    struct bt_clear_way way;
    uint64_t last_token;
    struct bt_fast_clock clock;
    pid_t tid;
    /* What each slot holds: a site's id, with a literal's address or a text's place in `texts`. */
    uint64_t names[BT_WIRE_SLOTS];
    uint32_t texts_used;
    char texts[BT_MARKER_TEXT_ROOM];
    struct bt_open_zone zones[BT_WIRE_MOST_DEPTH];
    struct bt_itt_tasks itt;
};

extern BT_PER_THREAD struct bt_marker *bt_own_marker;

/* The stack pointer of the calling function's caller. */
#define BT_CALLER_SP ((uintptr_t)__builtin_dwarf_cfa())

void bt_marker_start(void);
/* In a forked child. */
void bt_marker_forget(void);
/* The calling thread may no longer read the clock. Its marks are lost, and no marker is made. */
void bt_marker_stop(void);

struct bt_marker *bt_marker_acquire_slowly(uintptr_t sp, enum bt_ring_use use);

/* The calling thread's marker, for one mark. When there is none to use, counts the mark as lost. */
static inline struct bt_marker *bt_marker_acquire(uintptr_t sp, enum bt_ring_use use)
{
    struct bt_marker *marker = bt_own_marker;
    if (BT_UNLIKELY(!marker || !marker->ring || marker->busy_at))
        marker = bt_marker_acquire_slowly(sp, use);
    if (marker)
        marker->busy_at = sp;
    atomic_signal_fence(memory_order_seq_cst);
    return marker;
}

/* The same for ending a zone, which needs no new marker and is no loss of its own. */
static inline struct bt_marker *bt_marker_acquire_if_open(uintptr_t sp)
{
    struct bt_marker *marker = bt_own_marker;
    if (!marker || !marker->depth || marker->busy_at)
        return NULL;
    marker->busy_at = sp;
    atomic_signal_fence(memory_order_seq_cst);
    return marker;
}

static inline void bt_marker_release(struct bt_marker *marker)
{
    atomic_signal_fence(memory_order_seq_cst);
    marker->busy_at = 0;
}

/* Opens the zone that the caller has put at zones[depth], and leaves it out of the ring for now. */
static inline void bt_marker_open_unwritten(struct bt_marker *marker)
{
    marker->way.length = 0;
    marker->unwritten++;
    marker->depth++;
}

/* The same, but gives it its time, and writes it if there is room. */
void bt_marker_open_zone(struct bt_marker *marker);
/* Ends the zones from the innermost down to this depth. Explicit ones within the last were not
 * ended by the program, and are written as unfinished. */
void bt_marker_close_zones(struct bt_marker *marker, uint32_t depth);
/* The same with all of them unfinished: they ended at some time before now. */
void bt_marker_abandon_zones(struct bt_marker *marker, uint32_t depth);

/* ---- The usual case of both, which calls nothing. A CPU runs some fifty instructions while it
 * reads its counter, so a zone that needs no more costs little besides the two reads. ---- */

/* NULL unless the thread has a marker that is free. Counts no loss. */
static inline struct bt_marker *bt_marker_acquire_quickly(uintptr_t sp)
{
    struct bt_marker *marker = bt_own_marker;
    if (BT_UNLIKELY(!marker || !marker->ring || marker->busy_at))
        return NULL;
    marker->busy_at = sp;
    atomic_signal_fence(memory_order_seq_cst);
    return marker;
}

/* What `names` holds for a literal. Never 0. */
static inline uint64_t bt_literal_key(uint32_t site_id, const char *text)
{
    return ((uint64_t)(uintptr_t)text << 32) + site_id + 1;
}

static inline bool bt_marker_has_clear_way(const struct bt_marker *marker)
{
    return marker->ring->head - marker->way.start < marker->way.length;
}

/* On a clear way, writes a record that opens the zone at zones[depth], or ends the innermost.
 * `function` is for a BT_WIRE_CALL. False when the clock needs a true reading. */
__attribute__((always_inline)) static inline bool bt_marker_write_quickly(struct bt_marker *marker,
                                                                          enum bt_wire_type type,
                                                                          uint32_t slot,
                                                                          uintptr_t function)
{
    struct bt_ring *ring = marker->ring;
    uint32_t head = ring->head;
    uint64_t *words = marker->way.words + (head - marker->way.start);
    int64_t time;
    if (BT_UNLIKELY(!bt_fast_clock_bridge(&marker->clock, &time)))
        return false;
    words[0] = bt_wire_opening(type, slot, time);
    if (type == BT_WIRE_CALL)
        words[1] = function;
    if (type == BT_WIRE_LEAVE)
        bt_ring_prefetch(words);
    ring->head = head + (type == BT_WIRE_CALL ? 2 : 1);
    bt_ring_publish(ring);
    marker->depth += type == BT_WIRE_LEAVE ? UINT32_MAX : 1;
    return true;
}

/* ---- Other records ---- */

/* Writes a record with a payload, or counts it as lost. `name` may be NULL. */
void bt_marker_write(struct bt_marker *marker, enum bt_wire_type type, int64_t time,
                     const struct bt_given_name *name, const void *payload, uint32_t size);

/* The same for a BT_WIRE_TASK, whose value follows the heading. */
void bt_marker_write_task(struct bt_marker *marker, int64_t time, const struct bt_given_name *name,
                          struct bt_wire_task task, const void *value, uint32_t size);

/* Of the part of a program's text that is kept. A crash in here is told as one in the agent. */
uint32_t bt_kept_length(const struct bt_marker *marker, const char *text);
/* The same for one that need not be terminated after `most` bytes. */
uint32_t bt_kept_length_within(const struct bt_marker *marker, const char *text, size_t most);
