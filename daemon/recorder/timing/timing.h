/* A recording's --time and --frame-at: it answers the agents, gives their tables of detours to the
 * unwinder, and warns of what is not timed. The calls themselves come as zones and frames. All of
 * it is for the drain thread. */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_socket.h"

struct bt_timing;

/* NULL when the recording has neither option. The others do nothing with NULL. */
struct bt_timing *bt_timing_create(struct bt_recording *recording);
void bt_timing_destroy(struct bt_timing *timing);

/* For BT_WIRE_DETOURS and BT_WIRE_EXCHANGE. The caller closes the memfd. */
void bt_timing_accept(struct bt_timing *timing, const struct bt_agent_offer *offer);

/* For what a BT_WIRE_CALL carries. Without an image unless that is a timed function's number. */
struct bt_frame bt_timing_function(const struct bt_timing *timing, uint64_t number);

/* In each pass. True while a program waits for an answer. */
bool bt_timing_advance(struct bt_timing *timing, int64_t now);
