/* The threads that are sampled. Each one's state lies just above a signal stack of its own, so a
 * handler finds it without thread-local storage. Entries are used again, and never unmapped. All of
 * this is async-signal-safe. */
#pragma once

#include "daemon/agent/agent.h"

#include <signal.h>
#include <stdint.h>

struct bt_sampled_thread {
    _Alignas(64) const struct bt_sampled_thread *self;
    uint32_t index;
    pid_t tid;

    /* From its creator. */
    void *(*function)(void *argument);
    void *argument;
    size_t stack_size;
    int64_t started; /* when its CPU time was 0 */

    _Atomic uintptr_t stack_low; /* all from here up to `stack_high` may be read */
    uintptr_t stack_high;
    volatile stack_t program_stack; /* what it set with sigaltstack; a size of 0 for none */
    uintptr_t interrupted_sp;       /* when a handler last moved onto that */

    int timer;
    atomic_bool is_taken, has_timer, is_armed, blocks_signal;
    /* Amounts of its CPU time. */
    int64_t cpu_time;  /* at the timer's last expiry */
    int64_t accounted; /* that samples stand for, or never will */
    int64_t left_out;  /* of that, what a timer of user time has not counted */
    int64_t due;       /* for the next sample */
    int64_t paused_at;
};

/* An entry without a timer, or NULL when there are too many or memory is short. */
struct bt_sampled_thread *bt_thread_take(void);
void bt_thread_give_back(struct bt_sampled_thread *thread);

/* From now on entries have no signal stack, and come from memory that is mapped here. False when
 * there are entries already, or memory is short. */
bool bt_threads_use_bare_entries(void);

/* Taken or not. NULL after the last. */
struct bt_sampled_thread *bt_thread_by_index(uint32_t index);

stack_t bt_thread_signal_stack(const struct bt_sampled_thread *thread);
/* NULL when the signal stack is not one of these. */
struct bt_sampled_thread *bt_thread_by_stack(const stack_t *stack);

/* The program makes this range unreadable. A stack that it is part of now ends above it. */
void bt_threads_avoid(uintptr_t start, size_t size);
