/* The timer's signal, and the program's handlers that would otherwise run on the agent's stack.
 *
 * For both, the kernel has a handler of the agent's, and the program's action is only remembered.
 * signals.c stands in front of sigaction and its kin, which answer as if that were in force. A
 * signal for the program is moved to the stack that it would have had without the agent.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether the program's idea of its handlers is not the kernel's, which catches these signals. */
bool bt_signals_are_emulated(uint64_t caught);

/* Until this has succeeded, nothing is changed. */
bool bt_signals_take(void);
bool bt_signals_are_taken(void);

/* In place of the program's rt_sigaction. The result is as the kernel's. */
long bt_signals_set_action(const long arguments[6]);
