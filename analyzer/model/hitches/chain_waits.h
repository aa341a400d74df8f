/* What one thread did in some stretches of time, and who ended each of its waits there. */
#pragma once

#include "analyzer/model/hitches/chain.h"
#include "analyzer/model/hitches/ledger.h"
#include "analyzer/model/hitches/witnesses.h"

struct bt_followed_wait {
    struct bt_range range;
    enum bt_mark mark;
    uint32_t peer; /* 0 when unknown */
    uint32_t file;
    bool is_inferred;
    bool was_in_vain; /* the thread was signalled, and at once waited there again */
    bool is_second;   /* another peer of a wait that is already listed */
};

struct bt_activity {
    uint32_t thread;
    int64_t time[BT_STATE_BLOCKED + 1];
    int64_t waking; /* from being woken until it ran: part of a blocked span, but not of `time` */
    struct bt_ledger samples; /* by stack, as is the next */
    struct bt_ledger blocked;
    bt_events spans; /* the blocked ones, whole */
    BT_ARRAY(struct bt_followed_wait) waits;
};

/* The waits are those that were recorded, cut to the stretches, of which there is at least one. */
void bt_activity_init(struct bt_activity *activity, const struct bt_witnesses *witnesses,
                      uint32_t thread, const bt_stretches *stretches);
void bt_activity_deinit(struct bt_activity *activity);
#define BT_AUTO_ACTIVITY BT_CLEANUP(bt_activity_deinit) struct bt_activity

/* Adds inferred peers for the longest waits that have none. */
void bt_activity_infer(struct bt_activity *activity, const struct bt_witnesses *witnesses,
                       const bt_stretches *stretches);

/* The thread's track of states, or 0. */
uint32_t bt_states_of(const struct bt_witnesses *witnesses, uint32_t thread);

/* Adds the thread's CPU samples in the stretches to a ledger by stack, as time in the hitch. */
void bt_sum_samples(const struct bt_witnesses *witnesses, uint32_t thread,
                    const bt_stretches *stretches, struct bt_ledger *stacks);

/* Lists the parts of a wait that lie in the stretches. */
void bt_activity_add_wait(struct bt_activity *activity, struct bt_followed_wait wait,
                          const bt_stretches *stretches);

static inline int64_t bt_stretch_length(struct bt_range range)
{
    return BT_MAX(range.to - range.from, 0);
}

static inline struct bt_range bt_stretch_shared(struct bt_range a, struct bt_range b)
{
    return (struct bt_range){BT_MAX(a.from, b.from), BT_MIN(a.to, b.to)};
}

static inline struct bt_range bt_stretch_of(const struct bt_event *event)
{
    return (struct bt_range){event->time, bt_event_end(event)};
}
