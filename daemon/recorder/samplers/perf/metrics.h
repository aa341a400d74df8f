/* The sources of --event: what to ask a PMU for, and how to make up for a counter that is shared.
 */
#pragma once

#include "daemon/recorder/samplers/perf/perf_sampler.h"

/* Opens a source with those attributes. Returns 0 or an errno value. */
typedef int bt_perf_source_opener(void *context, struct bt_perf_source source,
                                  struct perf_event_attr attributes);

/* Opens the event on top of `base`, which has a sample's contents and whether the kernel may be
 * seen, or else warns. `name` must last as long as the recording. */
void bt_perf_metric_open(struct bt_recording *recording, const char *name,
                         struct perf_event_attr base, const struct bt_perf_rings *rings,
                         bt_perf_source_opener *open, void *context);

/* Before a pass reads the samples: brings each source's `scale` up to date. */
void bt_perf_metrics_rescale(struct bt_perf_sampler *sampler, int64_t now);
