/* A feed brings one source's records into the recordings. Adding one is a file and a row in
 * feeds.c.
 *
 * All of it runs on the drain thread, in passes. A pass comes when a watched descriptor is
 * readable, when a feed asked for one, and every BT_COUNTER_INTERVAL while anything is recorded.
 * In between, unless every program is asleep, the drain asks the feeds for news every
 * BT_PASS_INTERVAL, which is far cheaper than a pass. Feeds run in the order of the table, so each
 * finds the threads and mappings as perf left them.
 */
#pragma once

#include "daemon/recorder/tracking/recording.h"
#include "daemon/sources/system.h"

#define BT_PASS_INTERVAL (20 * BT_MILLISECOND)
#define BT_COUNTER_INTERVAL (100 * BT_MILLISECOND)

struct bt_feed_context {
    int64_t now;       /* when this pass began */
    int64_t next_pass; /* a feed may bring it forward, in each pass anew */
    int epoll;
    bool is_on_time; /* the clock alone began this pass, so no watched descriptor is readable */
};

static inline void bt_feed_pass_within(struct bt_feed_context *context, int64_t interval)
{
    context->next_pass = BT_MIN(context->next_pass, context->now + interval);
}

/* All counters are read in the first pass after a multiple of their interval, so that one wake-up
 * serves them all. None is read twice in half of it. */
static inline bool bt_counters_are_due(int64_t read_at, int64_t now)
{
    return (read_at + BT_COUNTER_INTERVAL / 2) / BT_COUNTER_INTERVAL < now / BT_COUNTER_INTERVAL;
}

/* While `fd` is open and watched, there is a pass whenever it is readable. */
void bt_feed_watch(const struct bt_feed_context *context, int fd, bool is_watched);

/* Any function may be NULL. `shared` is what `create` returned; `state` is what `start` did. */
struct bt_feed {
    /* Once, as the monitor starts. The context outlives the feed. */
    void *(*create)(struct bt_feed_context *context);
    void (*destroy)(void *shared);

    /* The recording knows the program's present threads. What a feed cannot do, it says with
     * bt_info_warn. One that can sample does so when `sampler` is still NULL and the options allow,
     * and sets `sampler` and `rate`; else it may set `refusal`, with which the start fails if no
     * later feed samples. NULL leaves the feed out of this recording. */
    void *(*start)(void *shared, struct bt_recording *recording);
    void (*stop)(void *shared, void *state);

    /* In each pass: `drain` once, then `advance` for each recording that has not ended. */
    void (*drain)(void *shared);
    void (*advance)(void *shared, void *state, int64_t now);

    /* A capture is being taken, right after a pass. Adds what is still open (zones, a frame) to
     * `tail`, a chunk that only this capture gets, as unfinished at `now`. It may also add to the
     * ring. Recording goes on, and the real events come later as usual. */
    void (*complete)(void *shared, void *state, struct bt_chunk *tail, int64_t now);

    /* Between passes: whether something has come that calls for one now. */
    bool (*has_news)(void *shared);
};

extern const struct bt_feed bt_perf_feed;
extern const struct bt_feed bt_agent_feed;
extern const struct bt_feed bt_commands_feed;
extern const struct bt_feed bt_waits_feed;
extern const struct bt_feed bt_counters_feed;
extern const struct bt_feed bt_machine_feed;
extern const struct bt_feed bt_gpu_usage_feed;
extern const struct bt_feed bt_rivals_feed;
