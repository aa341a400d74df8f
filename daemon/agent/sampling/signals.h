/* The timer's signal, and the program's handlers that would otherwise run on the agent's stack.
 *
 * For both, the kernel has a handler of the agent's, and the program's action is only remembered.
 * signals.c stands in front of sigaction and its kin, which answer as if that were in force. A
 * signal for the program is moved to the stack that it would have had without the agent.
 */
#pragma once

#include "daemon/agent/system/calls.h"

/* Whether the program's idea of its handlers is not the kernel's, which catches these signals. */
bool bt_signals_are_emulated(uint64_t caught);

/* Until this has succeeded, nothing is changed. */
bool bt_signals_take(void);
bool bt_signals_are_taken(void);

/* Delivering a signal to the program needs these. */
#define BT_CALLS_OF_A_DELIVERY                                                                     \
    (BT_CALL_BIT(BT_CALL_RETURN_FROM_SIGNAL) | BT_CALL_BIT(BT_CALL_SIGNAL_MASK))

/* Before one of those is forbidden: stops the sampler, and gives the kernel the program's handlers
 * and the calling thread's signal stack. */
void bt_signals_give_back(void);

/* In place of the program's rt_sigaction. The result is as the kernel's. */
long bt_signals_set_action(const long arguments[6]);
