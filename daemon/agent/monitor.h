/* The agent's calls to the monitor. Each is a connection of its own, which never waits and is
 * closed at once, so there is no descriptor for the program to notice, inherit or close. One that
 * fails says nothing about the next. All but the first two are async-signal-safe. */
#pragma once

#include "daemon/agent/wire.h"

#include <stdbool.h>

/* Reads the environment. False when it names no monitor. */
bool bt_monitor_is_named(void);

/* The rate at which the monitor wants timer samples, or 0. */
long bt_monitor_timer_rate(void);

/* Whether the last call found nobody listening, or another user. Otherwise a failure is for now:
 * the monitor is busy, or the process is out of descriptors. */
bool bt_monitor_is_out_of_reach(void);

/* Lets the monitor read the stacks of blocked threads where Yama would forbid it. */
void bt_monitor_allow_tracing(void);

/* Fills in the hello's family, pid and name. `memfd` is -1 for BT_WIRE_NO_RING. */
bool bt_monitor_hand_over(struct bt_wire_hello *hello, int memfd);
void bt_monitor_ring_doorbell(void);
