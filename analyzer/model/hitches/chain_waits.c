#include "analyzer/model/hitches/chain_waits.h"

#include "analyzer/model/walk.h"

static struct bt_range hull_of(const bt_stretches *stretches)
{
    return (struct bt_range){stretches->items[0].from, bt_array_last(stretches).to};
}

static int64_t overlap_with(const bt_stretches *stretches, struct bt_range range)
{
    int64_t sum = 0;
    for (size_t i = bt_stretches_first_reaching(stretches, range.from);
         i < stretches->count && stretches->items[i].from < range.to; i++)
        sum += bt_stretch_length(bt_stretch_shared(range, stretches->items[i]));
    return sum;
}

void bt_activity_add_wait(struct bt_activity *activity, struct bt_followed_wait wait,
                          const bt_stretches *stretches)
{
    struct bt_range whole = wait.range;
    for (size_t i = bt_stretches_first_reaching(stretches, whole.from);
         i < stretches->count && stretches->items[i].from < whole.to; i++) {
        wait.range = bt_stretch_shared(whole, stretches->items[i]);
        if (bt_stretch_length(wait.range))
            bt_array_push(&activity->waits, wait);
    }
}

static void enter(struct bt_ledger *stacks, uint32_t stack, double time)
{
    struct bt_ledger_entry *entry = bt_ledger_at(stacks, stack);
    entry->time.in_hitch += time;
    entry->count.in_hitch++;
}

uint32_t bt_states_of(const struct bt_witnesses *witnesses, uint32_t thread)
{
    uint32_t id = witnesses->first_track[thread];
    while (id && bt_track_at(witnesses->capture, id)->kind != BT_TRACK_STATES)
        id = witnesses->next_track[id];
    return id;
}

void bt_sum_samples(const struct bt_witnesses *witnesses, uint32_t thread,
                    const bt_stretches *stretches, struct bt_ledger *stacks)
{
    for (uint32_t id = witnesses->first_track[thread]; id; id = witnesses->next_track[id]) {
        const struct bt_track *track = bt_track_at(witnesses->capture, id);
        if (track->kind != BT_TRACK_SAMPLES || track->metric != witnesses->cpu_metric)
            continue;
        BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, id, hull_of(stretches));
        for (const struct bt_event *sample; (sample = bt_scan_next(&scan));) {
            if (overlap_with(stretches, (struct bt_range){sample->time, sample->time + 1}))
                enter(stacks, sample->stack, sample->value);
        }
    }
}

/* The marks of the agent, whose edges are exact, or those of the monitor's polls. */
static void read_marks(const struct bt_witnesses *witnesses, uint32_t thread, bool are_polled,
                       struct bt_range range, bt_events *marks)
{
    for (uint32_t id = witnesses->first_track[thread]; id; id = witnesses->next_track[id]) {
        const struct bt_track *track = bt_track_at(witnesses->capture, id);
        if (track->kind != BT_TRACK_MARKS || !(track->flags & BT_TRACK_ESTIMATED) == are_polled)
            continue;
        /* A thread may have been woken before the range, and not have run since. */
        struct bt_event earlier;
        if (bt_recent_last_until(witnesses->recent, id, range.from, &earlier) &&
            bt_mark_is_wait(earlier.mark) && !bt_event_in_range(&earlier, range))
            bt_array_push(marks, earlier);
        BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, id, range);
        for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
            if (bt_mark_is_wait(mark->mark))
                bt_array_push(marks, *mark);
        }
    }
}

/* With switch records a blocked span lasts until the thread runs, but a mark ends at the waking. */
static int64_t waking_in(const struct bt_event *span, const bt_events *marks, size_t *next)
{
    while (*next < marks->count && bt_event_end(&marks->items[*next]) <= span->time)
        ++*next;
    int64_t end = bt_event_end(span);
    for (size_t i = *next; i < marks->count && bt_event_end(&marks->items[i]) < end; i++) {
        int64_t woken = bt_event_end(&marks->items[i]);
        if (marks->items[i].value >= (double)(end - woken))
            return woken;
    }
    return end;
}

static void read_states(struct bt_activity *activity, const struct bt_witnesses *witnesses,
                        const bt_stretches *stretches, const bt_events *marks)
{
    uint32_t track = bt_states_of(witnesses, activity->thread);
    if (!track)
        return;
    bool is_exact = !(bt_track_at(witnesses->capture, track)->flags & BT_TRACK_ESTIMATED);
    size_t next_mark = 0;
    BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, track, hull_of(stretches));
    for (const struct bt_event *span; (span = bt_scan_next(&scan));) {
        enum bt_state state = bt_event_state(span);
        int64_t time = overlap_with(stretches, bt_stretch_of(span));
        if (!time || state > BT_STATE_BLOCKED)
            continue;
        if (state == BT_STATE_BLOCKED) {
            int64_t woken = is_exact ? waking_in(span, marks, &next_mark) : bt_event_end(span);
            int64_t asleep = overlap_with(stretches, (struct bt_range){span->time, woken});
            activity->waking += time - asleep;
            time = asleep;
            enter(&activity->blocked, span->stack, (double)time);
            bt_array_push(&activity->spans, *span);
        }
        activity->time[state] += time;
    }
}

static struct bt_followed_wait wait_of(const struct bt_event *mark)
{
    return (struct bt_followed_wait){bt_stretch_of(mark), mark->mark, mark->peer,
                                     mark->mark == BT_MARK_FILE_WAIT ? mark->text : 0,
                                     .is_inferred = mark->mark == BT_MARK_QUEUE_WAIT};
}

static bool was_active(const struct bt_witnesses *witnesses, uint32_t thread, struct bt_range range)
{
    uint32_t track = bt_states_of(witnesses, thread);
    if (!track)
        return false;
    int64_t active = 0;
    BT_AUTO_SCAN scan = bt_recent_scan(witnesses->recent, track, range);
    for (const struct bt_event *span; (span = bt_scan_next(&scan));)
        active += bt_event_state(span) == BT_STATE_BLOCKED ? 0 : bt_event_overlap(span, range);
    return active > bt_stretch_length(range) / 4 * 3;
}

/* Signals whose marks touch did not let the thread go on. Where the thread that at last did so was
 * at work throughout, the whole wait was for that one. Gives the peer to credit for each mark. */
static uint32_t *find_credited(const struct bt_witnesses *witnesses, const bt_events *marks)
{
    uint32_t *credited = bt_allocate(marks->count + 1, sizeof *credited);
    for (size_t end = marks->count, first; end; end = first) {
        const struct bt_event *items = marks->items, *last = &items[end - 1];
        first = end - 1;
        while (last->mark == BT_MARK_SIGNAL_WAIT && first && items[first - 1].mark == last->mark &&
               items[first - 1].peer != last->peer &&
               bt_event_end(&items[first - 1]) == items[first].time)
            first--;
        bool takes_all =
            first + 1 < end &&
            was_active(witnesses, last->peer, (struct bt_range){items[first].time, last->time});
        for (size_t i = first; i < end; i++)
            credited[i] = takes_all ? last->peer : items[i].peer;
    }
    return credited;
}

void bt_activity_init(struct bt_activity *activity, const struct bt_witnesses *witnesses,
                      uint32_t thread, const bt_stretches *stretches)
{
    *activity = (struct bt_activity){.thread = thread};
    bt_events exact = {0}, polled = {0};
    read_marks(witnesses, thread, false, hull_of(stretches), &exact);
    read_marks(witnesses, thread, true, hull_of(stretches), &polled);
    read_states(activity, witnesses, stretches, &exact);
    bt_sum_samples(witnesses, thread, stretches, &activity->samples);

    bt_stretches known = {0};
    BT_AUTO_FREE uint32_t *credited = find_credited(witnesses, &exact);
    bt_array_for_each(mark, &exact) {
        if (known.count && mark->time < bt_array_last(&known).to)
            continue;
        bt_array_push(&known, bt_stretch_of(mark));
        struct bt_followed_wait own = wait_of(mark), last = own;
        last.peer = credited[mark - exact.items];
        own.is_second = last.peer != own.peer;
        own.was_in_vain = mark->mark == BT_MARK_SIGNAL_WAIT && mark < &bt_array_last(&exact) &&
                          mark[1].time == bt_event_end(mark);
        bt_activity_add_wait(activity, own, stretches);
        if (own.is_second)
            bt_activity_add_wait(activity, last, stretches);
    }
    bt_array_for_each(mark, &polled) {
        if (overlap_with(&known, bt_stretch_of(mark)) <= mark->duration / 4)
            bt_activity_add_wait(activity, wait_of(mark), stretches);
    }
    bt_array_deinit(&known);
    bt_array_deinit(&exact);
    bt_array_deinit(&polled);
}

void bt_activity_deinit(struct bt_activity *activity)
{
    bt_ledger_deinit(&activity->samples);
    bt_ledger_deinit(&activity->blocked);
    bt_array_deinit(&activity->spans);
    bt_array_deinit(&activity->waits);
}
