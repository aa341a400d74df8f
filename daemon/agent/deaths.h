/* Tells the monitor of processes that a signal ends, which it cannot learn from an older kernel.
 *
 * A parent's agent sees the status in the calls that wait for a child. A service's parent is the
 * service manager, which has no agent; so there each process also catches its own fatal signals,
 * wherever it leaves them at their default action.
 */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* Once the tally is there. */
void bt_deaths_start(void);

/* Whether the agent stands in for this signal's default action. */
bool bt_deaths_catch(int number);

/* After the program has set the action of such a signal to the default. */
void bt_deaths_stand_in(int number);

/* Whether it is the agent's handler, which the program must see as SIG_DFL. */
bool bt_deaths_is_handler(sighandler_t handler);
