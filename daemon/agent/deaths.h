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

/* The handler to give the kernel for one of the program's with SA_RESETHAND, after which the agent
 * stands in again. */
sighandler_t bt_deaths_wrap_one_shot(int number, sighandler_t handler);
/* The program's handler behind that; else NULL. */
sighandler_t bt_deaths_one_shot(int number);

/* What the program must see in place of a handler that the kernel had. `one_shot` is from before
 * the change. */
sighandler_t bt_deaths_unwrap(sighandler_t handler, sighandler_t one_shot);
