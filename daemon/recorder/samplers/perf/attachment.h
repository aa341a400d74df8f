/* Follows the threads that a running program starts while it is being attached to.
 *
 * A thread inherits only the events that are open for its creator at its birth, so one that is born
 * meanwhile has none, some or all of them, and nothing tells which. So a thread gets events of
 * its own unless a record shows that its creator had all.
 * Where two descriptors then turn out to report one thread, the later one is closed.
 */
#pragma once

#include "daemon/recorder/samplers/perf/perf_sampler.h"

/* For a sampler whose events are open for the recording's threads. */
struct bt_perf_attachment *bt_perf_attachment_create(struct bt_perf_sampler *sampler,
                                                     const struct bt_perf_rings *rings);
/* NULL is ignored. */
void bt_perf_attachment_destroy(struct bt_perf_attachment *attachment);

/* After each reading of the rings. Returns whether it has added descriptors. */
bool bt_perf_attachment_advance(struct bt_perf_attachment *attachment, int64_t now);

/* For each record that descriptor `id` wrote of a thread. Returns 0, or else the record is a
 * duplicate, and this is the id of the descriptor that was closed for it. */
uint64_t bt_perf_attachment_check(struct bt_perf_attachment *attachment,
                                  struct bt_perf_source *source, uint64_t id, int cpu,
                                  const struct bt_perf_record *record);
