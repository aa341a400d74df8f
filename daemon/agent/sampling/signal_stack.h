/* A thread has one signal stack, and the timer's signal needs it: the kernel's frame alone can be
 * more than a coroutine has left, and a stack that the program set may be too small, or freed.
 *
 * So the kernel has the agent's stack, and the program's is only remembered. sigaltstack answers as
 * if it were in force, and signals.h moves the program's handlers to it. signal_stack.c also stands
 * in front of the fortified longjmp. All of this is async-signal-safe.
 */
#pragma once

#include "daemon/agent/sampling/thread_table.h"

/* Gives the kernel the calling thread's stack, or the program's back. False on failure. */
bool bt_signal_stack_take(struct bt_sampled_thread *thread);
bool bt_signal_stack_release(struct bt_sampled_thread *thread);

/* The calling thread's entry, by the kernel's word. NULL when the kernel has another stack. */
struct bt_sampled_thread *bt_signal_stack_owner(void);

/* In place of the program's sigaltstack. The result is as the kernel's. */
long bt_signal_stack_set(const stack_t *wanted, stack_t *old);

/* Whether the caller runs on any signal stack. */
bool bt_is_on_signal_stack(void);

static inline bool bt_stack_holds(const volatile stack_t *stack, uintptr_t sp)
{
    return sp - 1 - (uintptr_t)stack->ss_sp < stack->ss_size;
}
