/* Starts this machine's monitor on demand. */
#pragma once

#include "common/base/error.h"

/* Returns once the new monitor listens, or has found another's lock in place. It shares no session,
 * terminal, folder, signal settings or descriptor with the caller, and is not its child. */
bool bt_monitor_process_start(struct bt_error *error);
