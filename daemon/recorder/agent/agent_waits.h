/* Turns the agent's records of waits into marks that say who ended each, and stacks for the blocked
 * spans. */
#pragma once

#include "daemon/sources/agent_records.h"

struct bt_agent_process;

#define BT_REMEMBERED_HOLDS 128

/* The latest holds of one process's contended locks. All zeros is ready. */
struct bt_recent_holds {
    struct bt_wire_hold holds[BT_REMEMBERED_HOLDS];
    size_t count; /* ever */
};

/* Ignores the types that do not belong in a ring of waits. */
void bt_waits_take(struct bt_agent_process *process, const struct bt_agent_record *record);
