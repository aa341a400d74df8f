/* The monitor's side of one exchange with an agent (daemon/agent/timing/exchange.h). The program
 * may write anything there at any time. */
#pragma once

#include "daemon/recorder/timing/findings.h"
#include "daemon/recorder/timing/numbers.h"
#include "daemon/recorder/timing/planner.h"
#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/agent_socket.h"

struct bt_open_exchange;

/* NULL when it cannot be answered, of which it warns. The caller closes the memfd. */
struct bt_open_exchange *bt_exchange_open(struct bt_recording *recording,
                                          const struct bt_agent_offer *offer);
void bt_exchange_close(struct bt_open_exchange *open);

/* Answers once the plans are there, and then takes in how it went. False when it is over. The
 * planner must not be trimmed before that. */
bool bt_exchange_advance(struct bt_open_exchange *open, struct bt_planner *planner,
                         struct bt_function_numbers *numbers, struct bt_timing_findings *findings);
