/* Who ended a wait, where that was not recorded. To have run meanwhile is not enough: a thread must
 * have been at one piece of work for much of the wait, and have finished it as the wait ended. */
#include "analyzer/model/hitches/blame.h"
#include "analyzer/model/hitches/chain_waits.h"
#include "analyzer/model/walk.h"
#include "common/base/clock.h"

/* How long before the waiter runs it may have been woken, by switch records and by polls. */
#define EXACT_SLACK (12 * BT_MILLISECOND)
#define ESTIMATED_SLACK (15 * BT_MILLISECOND)
/* How much a thread may run after it has woken the waiter, and still count as having stopped. */
#define WINDING_DOWN (BT_MILLISECOND / 2)
/* How far past the wait a thread is watched. */
#define AFTERWARDS (40 * BT_MILLISECOND)
#define SHORTEST_WAIT BT_MILLISECOND

enum {
    MOST_INFERRED_WAITS = 16,
    LEAST_SAMPLES = 5,
};

struct open_wait {
    struct bt_range range;
    enum bt_mark mark;
    uint32_t stopped; /* the last thread to stop */
    int64_t stopped_at;
    int64_t slack;
    bt_ids others;    /* that stopped too */
    bt_ids continued; /* were running as it ended, and did not stop */
};

/* The first row that is part of a name on the stack decides. 0 is a wait for no thread. */
static const struct {
    const char *part;
    enum bt_mark mark;
} calls[] = {
    {"nanosleep", 0},
    {"cond_", BT_MARK_SIGNAL_WAIT},
    {"condvar", BT_MARK_SIGNAL_WAIT},
    {"condition_variable", BT_MARK_SIGNAL_WAIT},
    {"mutex", BT_MARK_LOCK_WAIT},
    {"rwlock", BT_MARK_LOCK_WAIT},
    {"lll_lock", BT_MARK_LOCK_WAIT},
    {"CriticalSection", BT_MARK_LOCK_WAIT},
    {"sem_", BT_MARK_SIGNAL_WAIT},
    {"barrier", BT_MARK_SIGNAL_WAIT},
    {"pthread_join", BT_MARK_SIGNAL_WAIT},
    {"clockjoin", BT_MARK_SIGNAL_WAIT},
    {"futex", BT_MARK_SIGNAL_WAIT},
};

static enum bt_mark mark_by_stack(const struct bt_capture *capture, uint32_t leaf)
{
    enum {
        INNER_FRAMES = 8
    };
    const char *names[INNER_FRAMES];
    size_t count = 0;
    for (uint32_t id = leaf; id && count < INNER_FRAMES; id = bt_stack_at(capture, id)->parent)
        names[count++] = bt_function_name(
            capture, bt_location_function(capture, bt_stack_at(capture, id)->location));
    /* A lock without a name of its own calls the futex through this. */
    bool is_bare = count && !strcmp(names[0], "syscall"), is_in_futex = is_bare;
    for (size_t i = 0; i < count; i++)
        is_in_futex |= strstr(names[i], "futex") || strstr(names[i], "pthread_") ||
                       strstr(names[i], "lll_lock") || strstr(names[i], "sem_");
    for (size_t row = 0; is_in_futex && row < BT_COUNT_OF(calls); row++) {
        for (size_t i = 0; i < count; i++) {
            if (strcasestr(names[i], calls[row].part))
                return calls[row].mark;
        }
    }
    return is_bare ? BT_MARK_SIGNAL_WAIT : 0;
}

static bool has_peer(const struct bt_activity *activity, const struct bt_event *span)
{
    bt_array_for_each(wait, &activity->waits) {
        if (wait->peer && bt_event_overlap(span, wait->range))
            return true;
    }
    return false;
}

static int longest_first(const void *left, const void *right)
{
    const struct bt_event *a = left, *b = right;
    return a->duration != b->duration ? BT_COMPARE(b->duration, a->duration)
                                      : BT_COMPARE(a->time, b->time);
}

static void watch(struct open_wait *wait, uint32_t thread, const bt_events *spans, bool is_exact)
{
    int64_t end = wait->range.to, active = 0, ran_after = 0, stopped_at = 0;
    bool ran_near = false;
    struct bt_range near = {end - wait->slack, is_exact ? end + 1 : end + wait->slack};
    bt_array_for_each(span, spans) {
        enum bt_state state = bt_event_state(span);
        if (state != BT_STATE_BLOCKED) {
            active += bt_event_overlap(span, wait->range);
        } else if (span->time >= near.from && bt_event_end(span) > end) {
            stopped_at = span->time;
            break;
        } else if (span->duration >= SHORTEST_WAIT && bt_event_end(span) < near.from) {
            /* One that stops again and again will also do so near the waking, by chance. */
            active = 0;
        }
        if (state == BT_STATE_RUNNING) {
            ran_near |= bt_event_in_range(span, near);
            ran_after += bt_event_overlap(span, (struct bt_range){end, BT_TIME_LIMIT});
        }
    }
    if (!ran_near || active < bt_stretch_length(wait->range) / 2)
        return;
    if (!stopped_at || ran_after > (is_exact ? WINDING_DOWN : wait->slack)) {
        bt_array_push(&wait->continued, thread);
        return;
    }
    stopped_at = BT_MIN(stopped_at, end);
    bool is_last = !wait->stopped || stopped_at > wait->stopped_at;
    if (wait->stopped)
        bt_array_push(&wait->others, is_last ? wait->stopped : thread);
    if (is_last) {
        wait->stopped = thread;
        wait->stopped_at = stopped_at;
    }
}

static double add_shares(const struct bt_witnesses *witnesses, uint32_t thread,
                         struct bt_range range, bool is_usual, struct bt_ledger *shares)
{
    BT_AUTO_LEDGER stacks = {0};
    bt_sum_samples(witnesses, thread, &(bt_stretches){&range, .count = 1}, &stacks);
    double count = 0;
    bt_array_for_each(entry, &stacks.entries)
        count += entry->count.in_hitch;
    bt_array_for_each(entry, &stacks.entries) {
        struct bt_contrast *share = &bt_ledger_at(shares, entry->id)->time;
        *(is_usual ? &share->usual : &share->in_hitch) = entry->count.in_hitch / count;
    }
    return count;
}

/* Whether nearly all of its samples during the wait, and next to none after, share a function. */
static bool left_its_function(const struct bt_witnesses *witnesses, uint32_t thread,
                              struct bt_range wait)
{
    BT_AUTO_LEDGER shares = {0};
    struct bt_range after = {wait.to, wait.to + AFTERWARDS};
    return add_shares(witnesses, thread, wait, false, &shares) >= LEAST_SAMPLES &&
           add_shares(witnesses, thread, after, true, &shares) >= LEAST_SAMPLES &&
           bt_blame_find(witnesses, &shares, 1.7).path.function;
}

static uint32_t only_one_to_move_on(const struct bt_witnesses *witnesses,
                                    const struct open_wait *wait)
{
    uint32_t found = 0;
    bt_array_for_each(thread, &wait->continued) {
        if (!left_its_function(witnesses, *thread, wait->range))
            continue;
        if (found)
            return 0;
        found = *thread;
    }
    return found;
}

static void watch_siblings(const struct bt_witnesses *witnesses, uint32_t waiter, bool is_exact,
                           struct open_wait *waits, size_t count)
{
    const struct bt_capture *capture = witnesses->capture;
    struct bt_range hull = waits[0].range;
    for (size_t i = 1; i < count; i++)
        hull = (struct bt_range){BT_MIN(hull.from, waits[i].range.from),
                                 BT_MAX(hull.to, waits[i].range.to)};
    hull.to += AFTERWARDS;
    bt_events spans = {0};
    for (uint32_t thread = 1; thread < bt_row_count(capture, BT_TABLE_THREADS); thread++) {
        const struct bt_thread *row = bt_thread_at(capture, thread);
        uint32_t track = bt_states_of(witnesses, thread);
        if (thread == waiter || !track || row->pid != bt_thread_at(capture, waiter)->pid)
            continue;
        spans.count = 0;
        BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, track, hull);
        for (const struct bt_event *span; (span = bt_scan_next(&scan));)
            bt_array_push(&spans, *span);
        /* A thread that ends has stopped too. */
        if (row->end && row->end < hull.to)
            bt_array_push(
                &spans, (struct bt_event){row->end, hull.to - row->end, .state = BT_STATE_BLOCKED});
        for (size_t i = 0; i < count; i++)
            watch(&waits[i], thread, &spans, is_exact);
    }
    bt_array_deinit(&spans);
}

void bt_activity_infer(struct bt_activity *activity, const struct bt_witnesses *witnesses,
                       const bt_stretches *stretches)
{
    const struct bt_capture *capture = witnesses->capture;
    uint32_t track = bt_states_of(witnesses, activity->thread);
    bool is_exact = !(bt_track_at(capture, track)->flags & BT_TRACK_ESTIMATED);
    struct open_wait waits[MOST_INFERRED_WAITS];
    size_t count = 0;
    bt_array_sort(&activity->spans, longest_first);
    for (size_t i = 0; i < BT_MIN(activity->spans.count, MOST_INFERRED_WAITS); i++) {
        const struct bt_event *span = &activity->spans.items[i];
        if (span->state & BT_STATE_UNFINISHED || has_peer(activity, span) ||
            span->duration < (is_exact ? SHORTEST_WAIT : ESTIMATED_SLACK))
            continue;
        struct bt_followed_wait woken = {bt_stretch_of(span), mark_by_stack(capture, span->stack),
                                         .peer = span->peer};
        int64_t slack = is_exact ? BT_MIN(EXACT_SLACK, span->duration / 4) : ESTIMATED_SLACK;
        /* The kernel tells who woke a thread, but a timer's interrupt may be taken for anyone. */
        if (woken.mark && woken.peer)
            bt_activity_add_wait(activity, woken, stretches);
        else if (woken.mark)
            waits[count++] = (struct open_wait){woken.range, woken.mark, .slack = slack};
    }
    if (count)
        watch_siblings(witnesses, activity->thread, is_exact, waits, count);
    for (struct open_wait *wait = waits; wait < waits + count; wait++) {
        struct bt_followed_wait found = {wait->range, wait->mark, .is_inferred = true};
        found.peer = wait->stopped ? wait->stopped : only_one_to_move_on(witnesses, wait);
        if (found.peer)
            bt_activity_add_wait(activity, found, stretches);
        found.is_second = true;
        bt_array_for_each(other, &wait->others) {
            found.peer = *other;
            bt_activity_add_wait(activity, found, stretches);
        }
        bt_array_deinit(&wait->others);
        bt_array_deinit(&wait->continued);
    }
}
