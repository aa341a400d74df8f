/* When the kernel's rings are read. Waking the drain costs more than unwinding a dozen samples, so
 * it is done as seldom as the rings' room and the threads' waits allow. */
#include "daemon/recorder/samplers/perf/perf_feed.h"

/* A program that has not run for this long is left to its doorbell. */
#define TIME_TO_FALL_ASLEEP BT_SECOND

enum {
    /* With more rings filling at once, a timer wakes the drain less often than they would. */
    MOST_RINGS_THAT_WAKE = 2,
};

/* ---- Programs that sleep ---- */

static bool has_only_blocked_threads(const struct bt_recording *recording)
{
    size_t position = 0;
    for (const struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));) {
        if (!thread->identity.end && thread->state != BT_STATE_BLOCKED)
            return false;
    }
    return recording->live_threads;
}

static void set_doorbell(const struct bt_perf_feed *feed, struct bt_perf_sampler *sampler,
                         bool is_on)
{
    if (is_on == sampler->doorbell.is_on)
        return;
    bt_array_for_each(part, &sampler->doorbell.parts)
        bt_feed_watch(feed->context, part->fd, is_on);
    bt_perf_doorbell_set(&sampler->doorbell, is_on);
}

static void look_for_sleep(const struct bt_perf_feed *feed, struct bt_perf_sampler *sampler)
{
    struct bt_recording *recording = sampler->recording;
    bool was_on = sampler->doorbell.is_on;
    if (was_on && bt_perf_doorbell_has_rung(&sampler->doorbell))
        sampler->active_at = feed->context->now;
    bool is_still = sampler->doorbell.parts.count && recording->live_threads &&
                    feed->context->now - sampler->active_at >= TIME_TO_FALL_ASLEEP &&
                    (was_on || has_only_blocked_threads(recording));
    set_doorbell(feed, sampler, is_still);
    /* A thread may have woken just before the doorbell was on, which only the next pass shows. */
    recording->is_asleep = is_still && was_on;
}

/* ---- Rings that fill ---- */

/* How long a quarter of a ring lasts on a busy CPU; 0 when that depends on the program. */
static int64_t time_for_a_quarter(const struct bt_perf_feed *feed)
{
    double flow = 0;
    bt_array_for_each(sampler, &feed->samplers)
        flow += bt_perf_sampler_flow(*sampler);
    return (int64_t)((double)feed->rings.size / 4 / flow * BT_SECOND);
}

/* The kernel wakes a ring's watcher after each quarter that it writes, however much of that has
 * been read. Where the drain comes by sooner anyway, that would only be more wake-ups. */
static void keep_room(struct bt_perf_feed *feed)
{
    int64_t now = feed->context->now, quarter = time_for_a_quarter(feed);
    bool is_needed = quarter < BT_PASS_INTERVAL;
    if (is_needed && quarter >= BT_MILLISECOND && feed->rings.filling > MOST_RINGS_THAT_WAKE)
        feed->crowded_until = now + BT_COUNTER_INTERVAL;
    if (is_needed && now < feed->crowded_until) {
        bt_feed_pass_within(feed->context, quarter - quarter % BT_MILLISECOND);
        is_needed = false;
    }
    /* Other programs' switches go on while ours sleep, and nothing looks at the rings then. */
    bt_array_for_each(sampler, &feed->samplers)
        is_needed |= (*sampler)->recording->is_asleep && feed->all_switches.descriptors.count;
    if (is_needed == feed->watches_rings)
        return;
    feed->watches_rings = is_needed;
    bt_array_for_each(ring, &feed->rings.each)
        bt_feed_watch(feed->context, ring->fd, is_needed);
}

void bt_perf_pace(struct bt_perf_feed *feed)
{
    bt_array_for_each(sampler, &feed->samplers)
        look_for_sleep(feed, *sampler);
    if (feed->samplers.count)
        keep_room(feed);
}

void bt_perf_pace_start(struct bt_perf_feed *feed, struct bt_perf_sampler *sampler)
{
    sampler->active_at = bt_system_now();
    /* One that is attached to would need descriptors for each of its threads. */
    if (sampler->recording->is_held)
        bt_perf_doorbell_init(&sampler->doorbell, sampler->recording->pid, &feed->rings);
    keep_room(feed);
}

void bt_perf_pace_stop(struct bt_perf_feed *feed, struct bt_perf_sampler *sampler)
{
    set_doorbell(feed, sampler, false);
    bt_perf_doorbell_deinit(&sampler->doorbell);
}

/* ---- Between passes ---- */

/* Any other record tells of something that may be gone in a moment: a wait's stack, a mapped file,
 * a process's command line. */
static bool can_wait(const struct perf_event_header *record)
{
    bool has_blocked = record->misc & PERF_RECORD_MISC_SWITCH_OUT &&
                       !(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT);
    return record->type == PERF_RECORD_SAMPLE || record->type == PERF_RECORD_SWITCH_CPU_WIDE ||
           (record->type == PERF_RECORD_SWITCH && !has_blocked);
}

bool bt_perf_has_news(void *shared)
{
    struct bt_perf_feed *feed = shared;
    return !bt_perf_rings_can_wait(&feed->rings, feed->rings.size / 8 * 3, can_wait);
}
