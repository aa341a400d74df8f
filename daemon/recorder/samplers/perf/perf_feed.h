/* What the parts of the perf feed share: perf_feed.c has the rings and the samplers,
 * perf_records.c applies the records, and perf_pace.c decides when they are read. */
#pragma once

#include "daemon/recorder/feed.h"
#include "daemon/recorder/samplers/perf/perf_sampler.h"

struct bt_perf_feed {
    struct bt_feed_context *context;
    struct bt_perf_rings rings;        /* only while something is recorded */
    struct bt_perf_event all_switches; /* when the kernel permits */
    BT_ARRAY(struct bt_perf_sampler *) samplers;
    struct bt_map sources_by_id;

    bool watches_rings;
    int64_t crowded_until; /* many rings have lately been filling at once */

    BT_ARRAY(struct bt_identity) foreign;
    struct bt_map foreign_by_tid;
    int64_t foreign_since;
};

/* ---- perf_records.c ---- */

/* For bt_perf_rings_read, with the feed as its context. */
void bt_perf_take_record(void *context, const struct bt_perf_ring *ring,
                         const struct perf_event_header *header);

/* Marks what the recording has lost in a ring since its last record, up to `until`. `records` is
 * what the ring says it lost, of all recordings, or 0 when it has not said. That has to do where
 * the kernel does not count for each event. */
void bt_perf_check_losses(struct bt_perf_sampler *sampler, const struct bt_perf_ring *ring,
                          int64_t until, uint64_t records);
/* The same for every recording, whose threads on that CPU may then be in unknown states. */
void bt_perf_take_loss(struct bt_perf_feed *feed, const struct bt_perf_ring *ring, int64_t until,
                       uint64_t records);

/* ---- perf_pace.c ---- */

/* Once the sampler is among the feed's, and before it is destroyed. */
void bt_perf_pace_start(struct bt_perf_feed *feed, struct bt_perf_sampler *sampler);
void bt_perf_pace_stop(struct bt_perf_feed *feed, struct bt_perf_sampler *sampler);
/* After each reading of the rings. */
void bt_perf_pace(struct bt_perf_feed *feed);
/* The feed's `has_news`. */
bool bt_perf_has_news(void *shared);
