/* Go asks the kernel itself for a thread's signal stack, adopts the one that it finds, and dies if
 * a handler of its own runs anywhere else. So its handlers must stay on the agent's stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether a handler that is installed with these flags and this mask is Go's. */
bool bt_is_go_handler(uintptr_t handler, unsigned long flags, uint64_t mask);
