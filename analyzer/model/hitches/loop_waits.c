#include "analyzer/model/hitches/loop_waits.h"

#include "analyzer/model/hitches/wording.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/walk.h"
#include "common/base/clock.h"

#include <fnmatch.h>

/* The recorder looks at a thread's wait every 20 ms, and does not always catch a brief one. */
#define NEAR_SIGHTING (60 * BT_MILLISECOND)
/* Sleeps of one kind are taken to be no further apart in length than this many times. */
#define SIMILAR_LENGTH 4
/* Without states, a thread that misses this many samples in a row is taken to have slept. */
#define MISSED_SAMPLES 3

enum {
    FOR_DESCRIPTORS = 1,
    FOR_A_QUEUE,
};

/* With the kernel's own names, for stacks that end at its door. */
static const struct {
    const char *pattern;
    uint8_t breadth;
} calls[] = {
    {"epoll_wait", FOR_A_QUEUE},         {"epoll_pwait*", FOR_A_QUEUE},
    {"do_epoll_wait", FOR_A_QUEUE},      {"io_uring_submit_and_wait*", FOR_A_QUEUE},
    {"io_uring_wait_cqe*", FOR_A_QUEUE}, {"io_uring_get_cqe", FOR_A_QUEUE},
    {"io_cqring_wait", FOR_A_QUEUE},     {"poll", FOR_DESCRIPTORS},
    {"poll_chk", FOR_DESCRIPTORS},       {"ppoll", FOR_DESCRIPTORS},
    {"ppoll_chk", FOR_DESCRIPTORS},      {"ppoll64", FOR_DESCRIPTORS},
    {"do_sys_poll", FOR_DESCRIPTORS},    {"select", FOR_DESCRIPTORS},
    {"select64", FOR_DESCRIPTORS},       {"pselect*", FOR_DESCRIPTORS},
    {"do_select", FOR_DESCRIPTORS},
};

/* A program may have a `select` or a `poll` of its own, which does work. */
static uint8_t breadth_of(const struct bt_capture *capture, uint32_t function)
{
    const char *name = bt_public_name(bt_function_plain_name(capture, function));
    uint32_t binary = bt_function_at(capture, function)->binary;
    for (size_t i = 0; i < BT_COUNT_OF(calls); i++) {
        if (*calls[i].pattern != *name || fnmatch(calls[i].pattern, name, 0) != 0)
            continue;
        bool is_own = bt_binary_at(capture, binary)->flags & BT_BINARY_EXECUTABLE;
        return is_own && calls[i].breadth == FOR_DESCRIPTORS ? 0 : calls[i].breadth;
    }
    return 0;
}

struct bt_polling_stack *bt_polling_stacks_find(const struct bt_capture *capture)
{
    uint32_t function_count = bt_row_count(capture, BT_TABLE_FUNCTIONS), found = 0;
    BT_AUTO_FREE uint8_t *breadths = bt_allocate(function_count, sizeof *breadths);
    for (uint32_t id = 1; id < function_count; id++)
        found += (breadths[id] = breadth_of(capture, id)) > 0;
    if (!found)
        return NULL;
    uint32_t count = bt_row_count(capture, BT_TABLE_STACKS);
    struct bt_polling_stack *stacks = bt_allocate(count, sizeof *stacks);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        stacks[id] = stacks[stack->parent];
        if (!stacks[id].breadth)
            stacks[id] = (struct bt_polling_stack){
                stacks[id].depth + 1, breadths[bt_location_at(capture, stack->location)->function]};
    }
    return stacks;
}

/* ---- What is known of one thread ---- */

struct sighting {
    struct bt_range range;
    uint32_t stack;
};

typedef BT_ARRAY(struct sighting) sightings;

struct thread_facts {
    const struct bt_polling_stack *stacks;
    sightings sleeps;
    sightings polls; /* the sleeps, samples and zones that are in such a call */
    bt_durations sample_times;
    bool has_states;
    struct bt_polling_stack loop;
};

static void read_track(struct thread_facts *facts, const struct bt_capture *capture, uint32_t id)
{
    const struct bt_track *track = bt_track_at(capture, id);
    bool is_states = track->kind == BT_TRACK_STATES, is_samples = track->kind == BT_TRACK_SAMPLES;
    if (!is_states && !is_samples && track->kind != BT_TRACK_ZONES)
        return;
    facts->has_states |= is_states;
    BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        struct sighting seen = {{event->time, bt_event_end(event)}, event->stack};
        if (is_states && bt_event_state(event) != BT_STATE_BLOCKED)
            continue;
        if (is_states)
            bt_array_push(&facts->sleeps, seen);
        if (is_samples)
            bt_array_push(&facts->sample_times, event->time);
        if (facts->stacks[event->stack].breadth)
            bt_array_push(&facts->polls, seen);
    }
}

/* The loop's call is the broadest, and of those the nearest to the root that is seen often. A
 * request's own `poll` is deeper, and one during the start-up is rare. False when there is none. */
static bool find_loop(struct thread_facts *facts)
{
    struct bt_map counts = {0};
    uint64_t most[FOR_A_QUEUE + 1] = {0};
    bt_array_for_each(poll, &facts->polls) {
        struct bt_polling_stack stack = facts->stacks[poll->stack];
        uint64_t key = bt_map_pair(stack.breadth, stack.depth),
                 count = bt_map_get(&counts, key) + 1;
        bt_map_put(&counts, key, count);
        most[stack.breadth] = BT_MAX(most[stack.breadth], count);
    }
    facts->loop.breadth = most[FOR_A_QUEUE] > 1 ? FOR_A_QUEUE : FOR_DESCRIPTORS;
    facts->loop.depth = UINT32_MAX;
    bt_array_for_each(poll, &facts->polls) {
        struct bt_polling_stack stack = facts->stacks[poll->stack];
        uint64_t count = bt_map_get(&counts, bt_map_pair(stack.breadth, stack.depth));
        if (stack.breadth == facts->loop.breadth && count > 1 && count * 10 >= most[stack.breadth])
            facts->loop.depth = BT_MIN(facts->loop.depth, stack.depth);
    }
    bt_map_deinit(&counts);
    return facts->loop.depth != UINT32_MAX;
}

static bool is_loops(const struct thread_facts *facts, uint32_t id)
{
    struct bt_polling_stack stack = facts->stacks[id];
    return stack.breadth == facts->loop.breadth &&
           (stack.breadth == FOR_A_QUEUE || stack.depth <= facts->loop.depth);
}

/* ---- Sleeps that have no stack ---- */

static int64_t length_of(const struct sighting *sleep)
{
    return sleep->range.to - sleep->range.from;
}

/* Whether `known` is a request's own sleep that speaks for `sleep` too. */
static bool speaks_for(const struct thread_facts *facts, const struct sighting *known,
                       const struct sighting *sleep)
{
    if (!known || is_loops(facts, known->stack))
        return false;
    int64_t gap = BT_MAX(known->range.from - sleep->range.to, sleep->range.from - known->range.to);
    return gap <= NEAR_SIGHTING && length_of(sleep) / SIMILAR_LENGTH <= length_of(known) &&
           length_of(known) / SIMILAR_LENGTH <= length_of(sleep);
}

/* Most are the loop's. One that is like a request's own sleep nearby is another of those. */
static void add_unknown_sleeps(const struct thread_facts *facts, bt_stretches *waits)
{
    const struct sighting *end = facts->sleeps.items + facts->sleeps.count;
    const struct sighting *before = NULL, *after = facts->sleeps.items;
    bt_array_for_each(sleep, &facts->sleeps) {
        if (sleep->stack) {
            before = sleep;
            continue;
        }
        while (after < end && (after < sleep || !after->stack))
            after++;
        if (!speaks_for(facts, before, sleep) &&
            !speaks_for(facts, after < end ? after : NULL, sleep))
            bt_array_push(waits, sleep->range);
    }
}

/* The sampling period is taken to be the lower quartile of the intervals. */
static void add_gaps_in_samples(struct thread_facts *facts, bt_stretches *waits)
{
    bt_durations_sort(facts->sample_times.items, facts->sample_times.count);
    const int64_t *times = facts->sample_times.items;
    bt_durations intervals = {0};
    for (size_t i = 1; i < facts->sample_times.count; i++) {
        if (times[i] > times[i - 1])
            bt_array_push(&intervals, times[i] - times[i - 1]);
    }
    bt_durations_sort(intervals.items, intervals.count);
    int64_t period = intervals.count ? intervals.items[intervals.count / 4] : 0;
    bt_array_deinit(&intervals);
    for (size_t i = 1; i < facts->sample_times.count; i++) {
        if ((times[i] - times[i - 1]) / (MISSED_SAMPLES + 1) > period)
            bt_array_push(waits,
                          (struct bt_range){times[i - 1] + period / 2 + 1, times[i] - period / 2});
    }
}

static int compare_starts(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_range *)a)->from, ((const struct bt_range *)b)->from);
}

void bt_loop_waits_find(const struct bt_capture *capture, const struct bt_polling_stack *stacks,
                        const bt_ids *tracks, bt_stretches *waits)
{
    struct thread_facts facts = {.stacks = stacks};
    bt_array_for_each(track, tracks)
        read_track(&facts, capture, *track);
    if (find_loop(&facts)) {
        bool has_spans = false;
        bt_array_for_each(poll, &facts.polls) {
            if (!is_loops(&facts, poll->stack))
                continue;
            bt_array_push(waits, poll->range);
            has_spans |= length_of(poll) > 0;
        }
        if (facts.has_states)
            add_unknown_sleeps(&facts, waits);
        else if (!has_spans)
            add_gaps_in_samples(&facts, waits);
        bt_array_sort(waits, compare_starts);
    }
    bt_array_deinit(&facts.sleeps);
    bt_array_deinit(&facts.polls);
    bt_array_deinit(&facts.sample_times);
}
