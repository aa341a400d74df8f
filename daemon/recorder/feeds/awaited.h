/* What a sleeping thread waits for, from its system call: a lock's holder, a thread's end or a
 * file. This needs neither the agent nor privilege, and tells of a wait that has not ended. */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/procfs.h"

/* Replaces `thread->awaited`. */
void bt_find_awaited(const struct bt_recording *recording, struct bt_live_thread *thread,
                     const struct bt_proc_call *call);
