/* Go asks the kernel itself for a thread's signal stack, adopts the one that it finds, and dies if
 * a handler of its own runs anywhere else. So its handlers must stay on the agent's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* Whether a handler that is installed with these flags and this mask is Go's. */
bool bt_is_go_handler(uintptr_t handler, unsigned long flags, uint64_t mask);

/* The timer's signal often arrives together with the one by which Go preempts, and then finds Go's
 * handler at its first instruction. This gives the code that really ran; otherwise `context`. */
const ucontext_t *bt_context_before_go_handler(const ucontext_t *context);
