/* The ring of samples, which all threads of a process write to at once. It is handed over as the
 * process starts, so a later thread needs no connection. The ring of waits is written in the same
 * way. All of this is async-signal-safe. */
#pragma once

#include "daemon/agent/ring.h"

/* Sets `pen` to write a record's payload with bt_ring_put_bytes; then call bt_sample_ring_commit.
 * False when there is no room. */
bool bt_sample_ring_begin(struct bt_ring *ring, enum bt_wire_type type, uint32_t size,
                          struct bt_ring *pen);
void bt_sample_ring_commit(struct bt_ring *ring);

/* Makes the ring if there is none yet, and that is not too soon after a failure. May be NULL. */
struct bt_ring *bt_sample_ring_open(void);
