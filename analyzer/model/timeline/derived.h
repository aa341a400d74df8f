/* Regroups events that a capture stores by thread and a timeline shows otherwise. */
#pragma once

#include "analyzer/model/timeline/lanes.h"

/* The kernel's own limit. */
#define BT_MOST_CPUS 8192

/* Polling does not tell where a thread ran. */
static inline bool bt_track_tells_cpus(const struct bt_track *track)
{
    return track->kind == BT_TRACK_STATES && !(track->flags & BT_TRACK_ESTIMATED);
}

void bt_add_cpu_lane(struct bt_lanes *lanes, uint32_t cpu, uint32_t track);

/* Adds to `lanes->derived` what ran on each CPU, and appends a lane for each that was used. */
void bt_derive_cpu_lanes(struct bt_lanes *lanes);

/* Appends one lane for the counters of all competing processes, if there are any. After the CPUs'.
 */
void bt_derive_rivals_lane(struct bt_lanes *lanes);

/* Adds to `lanes->derived` the triggers, losses and suspends of all tracks, and sets `notices`. */
void bt_derive_notices(struct bt_lanes *lanes);
