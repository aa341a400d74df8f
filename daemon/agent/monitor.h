/* The agent's calls to the monitor. Each is a connection of its own, which never waits and is
 * closed at once, so there is no descriptor for the program to notice, inherit or close. */
#pragma once

#include "daemon/agent/wire.h"

#include <stdbool.h>

enum bt_call_result {
    BT_CALL_MADE,
    BT_CALL_FAILED,  /* for now: the monitor is busy, or the process is out of descriptors */
    BT_CALL_REFUSED, /* nobody listens, or another user does */
};

/* Reads the environment. False when no monitor records this process. */
bool bt_monitor_find(void);

/* Lets the monitor read the stacks of blocked threads where Yama would forbid it. */
void bt_monitor_allow_tracing(void);

/* The rate at which the monitor wants timer samples, or 0. */
long bt_monitor_timer_rate(void);

/* These two are async-signal-safe. The hello's family, pid and name are filled in here. */
enum bt_call_result bt_monitor_hand_over(struct bt_wire_hello hello, int memfd);
enum bt_call_result bt_monitor_ring_doorbell(void);
