#include "daemon/recorder/samplers/timer/timer_states.h"

#include "common/base/clock.h"

/* The longest tick, by which the running total of a thread on a CPU may lag. */
#define LONGEST_TICK (10 * BT_MILLISECOND)
/* So many sleeps between two polls are a run, and each waking in one may take this long. */
#define SLEEPS_IN_A_RUN 3
#define LONGEST_WAKING (2 * BT_MILLISECOND)
#define LEAST_DOUBTED_WAITING (BT_MILLISECOND / 2)

void bt_estimate_deinit(struct bt_state_estimate *estimate)
{
    bt_array_deinit(&estimate->sightings);
}

void bt_estimate_sight(struct bt_state_estimate *estimate, struct bt_sighting sighting)
{
    bt_array_push(&estimate->sightings, sighting);
}

static void enter(struct bt_state_estimate *estimate, enum bt_state state)
{
    if (state != estimate->state || estimate->is_at_waking)
        estimate->listener.enter(estimate->listener.context, state, estimate->until);
    estimate->is_at_waking = false;
    estimate->state = state;
}

static void lay(struct bt_state_estimate *estimate, enum bt_state state, int64_t length)
{
    if (length <= 0)
        return;
    enter(estimate, state);
    estimate->until += length;
    if (state == BT_STATE_RUNNING)
        estimate->laid.running += length;
    else if (state == BT_STATE_PREEMPTED)
        estimate->laid.waiting += length;
}

static int64_t within(int64_t value, int64_t most)
{
    return BT_MAX(BT_MIN(value, most), 0);
}

/* What does not fit before `time` is still owed, and comes in a later span. */
static int64_t running_until(const struct bt_state_estimate *estimate, struct bt_sighting sighting)
{
    return within(sighting.cpu_time - estimate->laid.running, sighting.time - estimate->until);
}

static int by_time(const void *left, const void *right)
{
    const struct bt_sighting *a = left, *b = right;
    return BT_COMPARE(a->time, b->time);
}

/* Puts them in order. The running up to the next known total is taken to come before a sleep. */
static void prepare_sightings(struct bt_state_estimate *estimate, int64_t cpu_time)
{
    bt_array_sort(&estimate->sightings, by_time);
    for (size_t i = estimate->sightings.count; i-- > 0;) {
        struct bt_sighting *sighting = &estimate->sightings.items[i];
        if (sighting->slept)
            sighting->cpu_time = cpu_time;
        cpu_time = sighting->cpu_time;
    }
}

/* Before each sighting come a gap, then the running, then any sleep. `waiting_share` of each gap is
 * preempted, and the rest is `otherwise`. */
static void lay_sightings(struct bt_state_estimate *estimate, double waiting_share,
                          enum bt_state otherwise)
{
    bt_array_for_each(sighting, &estimate->sightings) {
        struct bt_sighting awake = {sighting->time - sighting->slept,
                                    .cpu_time = sighting->cpu_time};
        int64_t running = running_until(estimate, awake);
        int64_t gap = BT_MAX(awake.time - estimate->until - running, 0);
        int64_t waiting = (int64_t)((double)gap * waiting_share);
        lay(estimate, otherwise, gap - waiting);
        lay(estimate, BT_STATE_PREEMPTED, waiting);
        lay(estimate, BT_STATE_RUNNING, running);
        if (sighting->slept && sighting->time > estimate->until) {
            lay(estimate, BT_STATE_BLOCKED, sighting->time - estimate->until);
            estimate->is_at_waking = true;
        }
    }
    estimate->sightings.count = 0;
}

bool bt_estimate_has_changed(const struct bt_state_estimate *estimate,
                             const struct bt_schedule_totals *totals)
{
    return !estimate->last.time || totals->running != estimate->last.totals.running ||
           totals->waiting != estimate->last.totals.waiting ||
           (estimate->is_behind && !estimate->last.is_runnable);
}

void bt_estimate_idle(struct bt_state_estimate *estimate, int64_t time)
{
    if (estimate->last.is_runnable &&
        (estimate->state != BT_STATE_BLOCKED || estimate->is_at_waking) &&
        time - estimate->until > LONGEST_TICK)
        enter(estimate, BT_STATE_PREEMPTED);
    estimate->last.time = time;
}

/* It never slept, so all else was waiting for a CPU, whether the totals show that yet or not. */
static void lay_unbroken(struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    lay_sightings(estimate, 1, BT_STATE_PREEMPTED);
    int64_t running =
        running_until(estimate, (struct bt_sighting){poll->time, .cpu_time = poll->totals.running});
    int64_t rest = poll->time - estimate->until - running;
    lay(estimate, BT_STATE_PREEMPTED, within(poll->totals.waiting - estimate->laid.waiting, rest));
    lay(estimate, BT_STATE_RUNNING, running);
}

/* Lays out the sightings, which share the waiting with whatever else lies before `end`. */
static void lay_sightings_before(struct bt_state_estimate *estimate, const struct bt_poll *poll,
                                 struct bt_sighting end)
{
    int64_t gaps = end.time - estimate->until - running_until(estimate, end);
    bt_array_for_each(sighting, &estimate->sightings)
        gaps -= within(sighting->time - estimate->until, sighting->slept);
    int64_t waiting = within(poll->totals.waiting - estimate->laid.waiting, gaps);
    lay_sightings(estimate, gaps > 0 ? (double)waiting / (double)gaps : 0, BT_STATE_BLOCKED);
}

/* A thread that is runnable may be in a long wait for a CPU, which the totals do not show yet and
 * which would pass for sleep. So what follows its last sighting is left for a later poll. Without
 * one, the poll before will do, since the thread has had a CPU after that. */
static void lay_what_is_settled(struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    bool was_seen = estimate->sightings.count;
    if (!was_seen && estimate->is_behind)
        bt_estimate_sight(
            estimate,
            (struct bt_sighting){estimate->last.time, .cpu_time = estimate->last.totals.running});
    if (estimate->sightings.count)
        lay_sightings_before(estimate, poll, bt_array_last(&estimate->sightings));
    estimate->is_behind = !was_seen || poll->sleeps != estimate->last.sleeps;
}

static bool has_timed_sleep(const struct bt_state_estimate *estimate)
{
    bt_array_for_each(sighting, &estimate->sightings) {
        if (sighting->slept)
            return true;
    }
    return false;
}

static void lay_until_asleep(struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    bool may_wait = has_timed_sleep(estimate);
    estimate->is_behind = false;
    struct bt_sighting end = {poll->time, .cpu_time = poll->totals.running};
    lay_sightings_before(estimate, poll, end);

    int64_t running = running_until(estimate, end), rest = poll->time - estimate->until - running;
    int64_t waiting = within(poll->totals.waiting - estimate->laid.waiting, rest);
    int64_t blocked = rest - waiting;
    /* The waiting may be that of the timed sleeps' wakings, and would cover the start of the sleep
     * that is going on. By the next poll the agent may have told when that began. */
    if (may_wait && waiting > BT_MAX(rest / 4, LEAST_DOUBTED_WAITING)) {
        estimate->laid.waiting = poll->totals.waiting - waiting;
        estimate->is_behind = true;
        return;
    }
    if (estimate->state == BT_STATE_BLOCKED && !estimate->is_at_waking) {
        /* It woke, ran and slept again, some time since the last poll. */
        int64_t after = (poll->time - estimate->last.time - running) / 2;
        lay(estimate, BT_STATE_BLOCKED, blocked - within(after, blocked));
    }
    lay(estimate, BT_STATE_PREEMPTED, waiting);
    lay(estimate, BT_STATE_RUNNING, running);
    enter(estimate, BT_STATE_BLOCKED);
    /* Waiting that has found no place by now, such as that from before the recording, never will.
     */
    estimate->laid.waiting = poll->totals.waiting;
}

/* A thread that hands work to others also sleeps often, but its long waits are timed. */
static bool is_run_of_sleeps(const struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    const struct bt_poll *last = &estimate->last;
    return !has_timed_sleep(estimate) && last->time &&
           poll->sleeps - last->sleeps >= SLEEPS_IN_A_RUN;
}

/* A loop of I/O sleeps hundreds of times, and on a busy machine each waking waits a little for a
 * CPU. That can be most of its time, yet nothing took the CPU from it. With switch records a sleep
 * lasts until the thread runs again, and so it does here. */
static int64_t time_in_wakings(const struct bt_poll *last, const struct bt_poll *poll)
{
    int64_t sleeps = (int64_t)(poll->sleeps - last->sleeps);
    double share =
        (double)sleeps / ((double)sleeps + (double)(poll->preemptions - last->preemptions));
    return within((int64_t)((double)(poll->totals.waiting - last->totals.waiting) * share),
                  sleeps * LONGEST_WAKING);
}

/* The sleep before the run ends as a span of its own, or its stack would stand for the run too. */
static void take_run_of_sleeps(struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    estimate->laid.waiting += time_in_wakings(&estimate->last, poll);
    if (estimate->state != BT_STATE_BLOCKED || estimate->last.is_runnable)
        return;
    lay(estimate, BT_STATE_BLOCKED, estimate->last.time - estimate->until);
    estimate->listener.enter(estimate->listener.context, BT_STATE_BLOCKED, estimate->until);
}

void bt_estimate_poll(struct bt_state_estimate *estimate, const struct bt_poll *poll)
{
    if (is_run_of_sleeps(estimate, poll))
        take_run_of_sleeps(estimate, poll);
    prepare_sightings(estimate, poll->totals.running);
    if (estimate->last.is_runnable && poll->is_runnable && poll->sleeps == estimate->last.sleeps &&
        !estimate->is_behind)
        lay_unbroken(estimate, poll);
    else if (poll->is_runnable)
        lay_what_is_settled(estimate, poll);
    else
        lay_until_asleep(estimate, poll);
    /* A virtual machine's stolen time shows in no total, and is no reason to miss later waits. */
    estimate->laid.waiting = BT_MIN(estimate->laid.waiting, poll->totals.waiting);
    estimate->last = *poll;
}

int64_t bt_estimate_end(struct bt_state_estimate *estimate, int64_t now)
{
    bool was_asleep = estimate->state == BT_STATE_BLOCKED, was_seen = estimate->sightings.count;
    prepare_sightings(estimate, 0);
    lay_sightings(estimate, 0, was_asleep ? BT_STATE_BLOCKED : 0);
    return was_asleep && !was_seen ? BT_MAX(now, estimate->until) : estimate->until;
}
