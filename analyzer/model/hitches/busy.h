/* The busy stretches of event loops: from one wait for something to do until the next.
 *
 * The agent's marks give them exactly. For a thread without any, they are inferred from its sleeps,
 * samples and zones. docs/hitches.md gives the rules.
 */
#pragma once

#include "analyzer/model/hitches.h"

#define BT_BUSY_NOUN "busy stretch"

/* Appends those of the selection's threads over all time, by thread and then by time. Adds to
 * `left_out` how many brief ones in its range were not recorded. */
bool bt_busy_list(const struct bt_capture *capture, const struct bt_selection *selection,
                  bt_instances *stretches, uint64_t *left_out, const struct bt_progress *progress,
                  struct bt_error *error);
