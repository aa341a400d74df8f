/* This machine's monitor as a process: starting it on demand, and seeing why it is silent. */
#pragma once

#include "common/base/error.h"

/* Returns once the new monitor listens, or has found another's lock in place. It shares no session,
 * terminal, folder, signal settings or descriptor with the caller, and is not its child. */
bool bt_monitor_process_start(struct bt_error *error);

/* Of these, the last that holds for any of its threads. */
enum bt_monitor_state {
    BT_MONITOR_ASLEEP, /* or not to be seen */
    BT_MONITOR_ON_DISK,
    BT_MONITOR_RUNNING,
    BT_MONITOR_STOPPED,
};

enum bt_monitor_state bt_monitor_process_state(int pid);
