/* Times the program's waits, and notes who ends each. One of a millisecond or more goes to the
 * process's ring of waits as it ends, with its stack.
 *
 * All but bt_waits_start is async-signal-safe, makes no system call, and leaves errno alone. A wait
 * that is left by cancellation or longjmp holds nothing that anyone needs back.
 */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/wire.h"

#include <sys/types.h>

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

/* Whether waits can be timed now. */
bool bt_waits_are_timed(void);
/* `wait` has its kind, and may have an object and a peer. */
void bt_wait_begin(struct bt_timed_wait *wait);
/* The stack that is sent is that of this function's caller. */
void bt_wait_end(const struct bt_timed_wait *wait, bool has_succeeded);

void bt_note_release_slowly(struct bt_wait_slot *slot, const void *lock);
void bt_note_signal_slowly(struct bt_wait_slot *slot, const void *object);

static inline __attribute__((always_inline)) size_t bt_wait_slot_index(const void *object)
{
    return (uint32_t)((uintptr_t)object >> 3) * 2654435761U >> (32 - BT_WAIT_SLOT_BITS);
}

/* Before the lock is released. */
static inline __attribute__((always_inline)) void bt_note_release(const void *lock)
{
    struct bt_wait_slot *slot = &bt_lock_slots[bt_wait_slot_index(lock)];
    if (BT_UNLIKELY(atomic_load_explicit(&slot->waiters, memory_order_relaxed)))
        bt_note_release_slowly(slot, lock);
}

static inline __attribute__((always_inline)) void bt_note_signal(const void *object)
{
    struct bt_wait_slot *slot = &bt_signal_slots[bt_wait_slot_index(object)];
    if (BT_UNLIKELY(atomic_load_explicit(&slot->waiters, memory_order_relaxed)))
        bt_note_signal_slowly(slot, object);
}

/* The kernel's id for a pthread_t, without a system call; 0 once that thread has ended. */
pid_t bt_tid_of(unsigned long thread);
