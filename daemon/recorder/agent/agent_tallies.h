/* The tallies of a recording's programs: what their threads could not deliver for lack of a ring,
 * as in a sandbox that hides the monitor, and which processes a signal has ended. A tally lasts
 * until its program and all the children that were forked from it have ended or made an exec. */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_ring.h"

/* All zeros is ready. */
struct bt_agent_tallies {
    BT_ARRAY(struct bt_agent_ring) rings;
    size_t reads;
    size_t next_checked;
    size_t added; /* since the last reading */
};

struct bt_tally_counts {
    double lost;
    bool has_trigger;
};

void bt_tallies_deinit(struct bt_agent_tallies *tallies);

/* Takes the ring over. */
void bt_tallies_add(struct bt_agent_tallies *tallies, const struct bt_agent_ring *ring);

/* What is new since the last call. Appends to `deaths`. */
struct bt_tally_counts bt_tallies_read(struct bt_agent_tallies *tallies, bt_told_deaths *deaths);
