/* The busy stretches of event loops, from the agent's ring of waits: a mark for each, and
 * --trigger-busy. */
#pragma once

#include "daemon/recorder/ring/chunk.h"
#include "daemon/sources/agent_records.h"

struct bt_agent_process;

void bt_loops_take_stretch(struct bt_agent_process *process, const struct bt_wire_stretch *stretch);

/* Adds those that are in progress at `now`. */
void bt_loops_add_open(struct bt_agent_process *process, struct bt_chunk *chunk, int64_t now);

/* Tells viewers of the oldest in progress, and triggers on one that has taken far too long. */
void bt_loops_check_open(struct bt_agent_process *process, int64_t now);
