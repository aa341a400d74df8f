/* The usual case of agent_zones.c, in a loop that calls nothing: a zone that has been seen at the
 * same place before, and has no values. A thread can write 40 million of those a second. */
#pragma once

#include "daemon/recorder/agent/agent_zones.h"

#define BT_KNOWN_ZONES 256

/* The stack that a zone or a call had within its parent's, when it was last seen. */
struct bt_known_zone {
    uint64_t key; /* a level's */
    uint64_t era; /* the zone stack's */
    uint32_t parent;
    uint32_t stack;
};

static inline struct bt_known_zone *bt_known_zone_at(struct bt_known_zone *known, uint64_t key,
                                                     uint32_t parent)
{
    return &known[(key / 16 + (uint64_t)parent * 31) % BT_KNOWN_ZONES];
}

/* Takes records from the run, up to the first that needs more than this. */
void bt_zones_take_usual(struct bt_agent_stream *stream, struct bt_zone_run *run);
