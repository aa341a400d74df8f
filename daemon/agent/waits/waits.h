/* Times the program's waits, and notes who ends each. One of a millisecond or more goes to the
 * process's ring of waits as it ends, with its stack.
 *
 * All but bt_waits_start is async-signal-safe, makes no system call, and leaves errno alone. A wait
 * that is left by cancellation or longjmp holds nothing that anyone needs back.
 */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/waits/wait_clock.h"
#include "daemon/agent/wire.h"

#include <pthread.h>
#include <sys/types.h>

#define BT_SHORTEST_WAIT BT_MILLISECOND

/* Who last released a lock, or signalled, while a thread was waiting. Objects share these by a hash
 * of their address, so each reader checks `object`. */
struct bt_wait_slot {
    _Atomic uint32_t waiters;
    _Atomic pid_t tid;
    _Atomic(const void *) object;
    _Alignas(8) _Atomic int64_t since; /* of a lock: since when no other thread has released it */
    _Alignas(8) _Atomic int64_t time;
};

#define BT_WAIT_SLOT_BITS 8

/* Apart, so that a thread which is parked on a condition slows no lock. */
extern
    __attribute__((visibility("hidden"))) struct bt_wait_slot bt_lock_slots[1 << BT_WAIT_SLOT_BITS],
    bt_signal_slots[1 << BT_WAIT_SLOT_BITS];

/* The calling thread's id as last looked up; 0 before. */
extern __attribute__((visibility("hidden"))) BT_PER_THREAD pid_t bt_known_tid;
/* It may lag: bt_open_ring_of_waits has the last word. */
extern __attribute__((visibility("hidden"))) atomic_bool bt_waits_have_ring;

struct bt_timed_wait {
    enum bt_wire_wait_kind kind;
    const void *object;
    struct bt_wait_slot *slot; /* may be NULL */
    int64_t start;
    pid_t peer; /* where that is known beforehand */
};

/* For when a program starts a thread, marks something or runs an event loop. Any other pays
 * nothing. */
void bt_waits_start(void);
/* In a forked child. */
void bt_waits_forget(void);

/* NULL when there is none, or the monitor has closed it. */
struct bt_ring *bt_open_ring_of_waits(void);

/* The kernel's id for a pthread_t, without a system call; 0 once that thread has ended. */
pid_t bt_tid_of(unsigned long thread);

/* The stack that is sent is that of this function's caller. */
void bt_wait_tell(const struct bt_timed_wait *wait, bool has_succeeded);
void bt_note_release_slowly(struct bt_wait_slot *slot, const void *lock);

/* ---- What every wait passes through. It calls nothing, since each return is mispredicted after a
 * switch of threads. ---- */

#define BT_WAITS_INLINE static inline __attribute__((always_inline))

BT_WAITS_INLINE bool bt_waits_are_timed(void)
{
    return atomic_load_explicit(&bt_waits_have_ring, memory_order_relaxed) &&
           bt_wait_clock_is_allowed();
}

BT_WAITS_INLINE pid_t bt_own_tid(void)
{
    if (BT_UNLIKELY(!bt_known_tid))
        bt_known_tid = bt_tid_of(pthread_self());
    return bt_known_tid;
}

BT_WAITS_INLINE size_t bt_wait_slot_index(const void *object)
{
    return (uint32_t)((uintptr_t)object >> 3) * 2654435761U >> (32 - BT_WAIT_SLOT_BITS);
}

BT_WAITS_INLINE void bt_wait_slot_set(struct bt_wait_slot *slot, const void *object, pid_t tid,
                                      int64_t time)
{
    atomic_store_explicit(&slot->object, object, memory_order_relaxed);
    atomic_store_explicit(&slot->tid, tid, memory_order_relaxed);
    atomic_store_explicit(&slot->time, time, memory_order_relaxed);
}

/* `wait` has its kind, and may have an object and a peer. */
BT_WAITS_INLINE void bt_wait_begin(struct bt_timed_wait *wait)
{
    bool is_lock = wait->kind == BT_WIRE_FOR_LOCK;
    wait->start = bt_wait_clock_read();
    bt_own_tid();
    if (!wait->object)
        return;
    struct bt_wait_slot *slot = wait->slot =
        &(is_lock ? bt_lock_slots : bt_signal_slots)[bt_wait_slot_index(wait->object)];
    bool is_first = !slot->waiters++;
    if (is_lock && (is_first || slot->object != wait->object))
        bt_wait_slot_set(slot, wait->object, 0, wait->start);
}

BT_WAITS_INLINE void bt_wait_end(const struct bt_timed_wait *wait, bool has_succeeded)
{
    /* A signal handler may have forked meanwhile. */
    if (wait->slot && atomic_load_explicit(&wait->slot->waiters, memory_order_relaxed))
        wait->slot->waiters--;
    if (bt_waits_are_timed() && bt_wait_clock_read() - wait->start >= BT_SHORTEST_WAIT)
        bt_wait_tell(wait, has_succeeded);
}

/* Before the lock is released. */
BT_WAITS_INLINE void bt_note_release(const void *lock)
{
    struct bt_wait_slot *slot = &bt_lock_slots[bt_wait_slot_index(lock)];
    if (BT_UNLIKELY(atomic_load_explicit(&slot->waiters, memory_order_relaxed)))
        bt_note_release_slowly(slot, lock);
}

BT_WAITS_INLINE void bt_note_signal(const void *object)
{
    struct bt_wait_slot *slot = &bt_signal_slots[bt_wait_slot_index(object)];
    if (BT_UNLIKELY(atomic_load_explicit(&slot->waiters, memory_order_relaxed)) &&
        bt_waits_are_timed())
        bt_wait_slot_set(slot, object, bt_own_tid(), bt_wait_clock_read());
}
