/* A thread's states without switch records, estimated from totals.
 *
 * /proc gives the time that a thread has run and has waited for a CPU; the rest was blocked. Those
 * sums are kept, but for the wakings in a run of brief sleeps. Where the spans lie between two
 * polls is a guess, but for the moments at which the agent saw the thread run: its samples, its
 * frames and the edges of its waits.
 */
#pragma once

#include "common/base/array.h"
#include "common/capture/event.h"
#include "daemon/sources/scheduling.h"

/* The thread was running at `time`, and had run for `cpu_time` in all. */
struct bt_sighting {
    int64_t time;
    int64_t cpu_time;
    int64_t slept; /* or else it had been asleep for this long, and its CPU time is not known */
};

struct bt_poll {
    int64_t time;
    struct bt_schedule_totals totals;
    uint64_t sleeps;
    uint64_t preemptions;
    bool is_runnable;
};

/* Told of each change of state, in order of time. State 0 is unknown. */
struct bt_state_listener {
    void (*enter)(void *context, enum bt_state state, int64_t time);
    void *context;
};

/* Start with `until` and `laid` at a moment and the totals at that moment, and the rest zero. */
struct bt_state_estimate {
    struct bt_state_listener listener;
    int64_t until;                  /* spans are laid out up to here */
    struct bt_schedule_totals laid; /* how much of the totals they hold */
    enum bt_state state;            /* the latest that the listener was told of */
    struct bt_poll last;
    bool is_at_waking; /* `until` is the end of a timed wait, so what follows is another span */
    bool is_behind;    /* a sleep from before that poll may not be laid out yet */
    BT_ARRAY(struct bt_sighting) sightings; /* since then */
};

void bt_estimate_deinit(struct bt_state_estimate *estimate);

void bt_estimate_sight(struct bt_state_estimate *estimate, struct bt_sighting sighting);

/* Whether these totals differ from the last poll's. If not, bt_estimate_idle will do for a poll. */
bool bt_estimate_has_changed(const struct bt_state_estimate *estimate,
                             const struct bt_schedule_totals *totals);
void bt_estimate_idle(struct bt_state_estimate *estimate, int64_t time);
void bt_estimate_poll(struct bt_state_estimate *estimate, const struct bt_poll *poll);

/* The thread has gone, and its totals with it. Lays out the last sightings, and returns the time at
 * which it is taken to have ended. */
int64_t bt_estimate_end(struct bt_state_estimate *estimate, int64_t now);
