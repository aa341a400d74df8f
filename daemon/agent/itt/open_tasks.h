/* The ITT tasks that a thread has begun and not ended. An end names only its domain, so they are
 * remembered even when their zones have been closed by others. Part of the thread's marker. */
#pragma once

#include "daemon/agent/wire.h"

#include <stdbool.h>

struct bt_itt_task {
    const void *domain;
    uint64_t id;    /* a hash of ITT's; 0 for none */
    uint64_t token; /* its zone's, or the id of its async zone; 0 when it has neither */
    bool is_async;
};

struct bt_itt_tasks {
    uint32_t count;
    uint32_t excess; /* those beyond the last */
    struct bt_itt_task open[BT_WIRE_MOST_DEPTH];
};
