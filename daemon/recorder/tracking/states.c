#include "daemon/recorder/tracking/states.h"

#include "common/capture/scan.h"
#include "daemon/recorder/tracking/samples.h"

#define MOST_TOLD_STACKS 256

void bt_forget_wait_stack(struct bt_live_thread *thread)
{
    bt_array_for_each(frame, &thread->wait_frames)
        bt_image_release(frame->image);
    thread->wait_frames.count = 0;
    thread->wait_read_at = 0;
    thread->wait_is_confirmed = false;
    if (thread->awaited.mark) {
        free(thread->awaited.path);
        thread->awaited = (struct bt_awaited){0};
    }
}

void bt_set_wait_stack(struct bt_live_thread *thread, const struct bt_unwound *unwound,
                       int64_t read_at)
{
    bt_forget_wait_stack(thread);
    for (size_t i = 0; i < unwound->count; i++) {
        bt_image_retain(unwound->frames[i].image);
        bt_array_push(&thread->wait_frames, unwound->frames[i]);
    }
    thread->wait_is_whole = unwound->end == BT_UNWIND_COMPLETE;
    thread->wait_read_at = read_at;
}

static uint32_t states_track(const struct bt_recording *recording, struct bt_live_thread *thread,
                             struct bt_chunk *chunk)
{
    struct bt_series series = {
        .kind = BT_TRACK_STATES,
        .metric = "wait",
        .unit = "ns",
        .flags = recording->state_flags,
    };
    return bt_chunk_track_again(chunk, &thread->identity, &series, &thread->states_track);
}

/* An estimated span has other edges than the wait that it stands for. */
static bool is_of_wait(const struct bt_event *span, struct bt_range wait)
{
    return (span->state & BT_STATE_MASK) == BT_STATE_BLOCKED &&
           bt_event_overlap(span, wait) > span->duration / 2;
}

void bt_forget_told_stacks(struct bt_live_thread *thread, int64_t time)
{
    size_t ended = 0;
    for (; ended < thread->told_stacks.count; ended++) {
        struct bt_told_stack *told = &thread->told_stacks.items[ended];
        if (told->range.to > time)
            break;
        for (size_t i = 0; i < told->count; i++)
            bt_image_release(told->frames[i].image);
        free(told->frames);
    }
    if (ended)
        bt_array_remove(&thread->told_stacks, 0, ended);
}

/* The agent speaks just after the switch that ends a wait, so that span is still at hand. */
static void amend_spans(struct bt_recording *recording, struct bt_live_thread *thread,
                        struct bt_range range, const struct bt_unwound *unwound)
{
    struct bt_chunk *chunk = recording->ring.queues[BT_QUEUE_STATES].open;
    if (!chunk || thread->states_track.chunk_serial != chunk->serial)
        return;
    bool is_whole = unwound->end == BT_UNWIND_COMPLETE;
    const bt_events *spans = &chunk->capture->events.items[thread->states_track.track].unsealed;
    for (size_t i = spans->count; i-- > 0 && bt_event_end(&spans->items[i]) > range.from;) {
        struct bt_event *span = &spans->items[i];
        if (is_of_wait(span, range) && (is_whole || !span->stack))
            span->stack = bt_push_frames(chunk, unwound->frames, unwound->count, is_whole);
    }
}

void bt_tell_wait_stack(struct bt_recording *recording, struct bt_live_thread *thread,
                        struct bt_range range, const struct bt_unwound *unwound)
{
    amend_spans(recording, thread, range, unwound);
    bool may_follow = thread->state == BT_STATE_BLOCKED || recording->state_flags;
    if (!may_follow || thread->since >= range.to || thread->told_stacks.count == MOST_TOLD_STACKS)
        return;
    struct bt_told_stack told = {range, bt_allocate(unwound->count, sizeof *told.frames),
                                 unwound->count, unwound->end == BT_UNWIND_COMPLETE};
    for (size_t i = 0; i < told.count; i++)
        bt_image_retain((told.frames[i] = unwound->frames[i]).image);
    bt_array_push(&thread->told_stacks, told);
}

void bt_mark_wait(struct bt_chunk *chunk, const struct bt_live_thread *thread,
                  const struct bt_awaited *awaited, uint32_t track_flags,
                  const struct bt_event *span)
{
    struct bt_series series = {BT_TRACK_MARKS, .depth = BT_MARK_LOCK_WAIT, .flags = track_flags};
    struct bt_event mark = {span->time,
                            span->duration,
                            span->value,
                            .text =
                                awaited->path ? bt_add_string(chunk->capture, awaited->path) : 0,
                            .mark = awaited->mark,
                            .peer = bt_chunk_thread(chunk, &awaited->peer)};
    bt_chunk_add(chunk, bt_chunk_track(chunk, &thread->identity, &series), &mark);
}

/* The agent's stack comes first, so that all waits at one place have the same. */
static void describe_wait(struct bt_live_thread *thread, struct bt_chunk *chunk,
                          struct bt_event *span)
{
    bool was_read = thread->wait_frames.count &&
                    (thread->wait_read_at <= bt_event_end(span) || span->state != BT_STATE_BLOCKED);
    if (was_read && thread->awaited.mark)
        bt_mark_wait(chunk, thread, &thread->awaited, BT_TRACK_ESTIMATED,
                     &(struct bt_event){span->time, .duration = span->duration});
    bt_array_for_each(told, &thread->told_stacks) {
        if (is_of_wait(span, told->range) && (told->is_whole || !was_read)) {
            span->stack = bt_push_frames(chunk, told->frames, told->count, told->is_whole);
            return;
        }
    }
    if (was_read)
        span->stack = bt_push_frames(chunk, thread->wait_frames.items, thread->wait_frames.count,
                                     thread->wait_is_whole);
}

static void add_span(const struct bt_recording *recording, struct bt_live_thread *thread,
                     struct bt_chunk *chunk, int64_t end, uint32_t flags)
{
    struct bt_event event = {
        .time = thread->since,
        .duration = BT_MAX(end - thread->since, 0),
        .value = thread->cpu,
        .state = thread->state | flags,
        .peer = thread->state == BT_STATE_RUNNING ? 0 : bt_chunk_thread(chunk, &thread->peer),
    };
    if (thread->state == BT_STATE_BLOCKED)
        describe_wait(thread, chunk, &event);
    bt_chunk_add(chunk, states_track(recording, thread, chunk), &event);
}

static void change_state(struct bt_recording *recording, struct bt_live_thread *thread,
                         enum bt_state state, int64_t time, uint32_t flags)
{
    if (thread->state)
        add_span(recording, thread, bt_ring_chunk(&recording->ring, BT_QUEUE_STATES), time, flags);
    if (thread->state == BT_STATE_BLOCKED)
        thread->woken_at = time;
    if (thread->state == BT_STATE_PREEMPTED)
        recording->preempted_time += BT_MAX(time - thread->since, 0);
    /* A stack and a taker are learnt just before the switch away, so they outlive that one. A
     * stack that was read later than this switch is that of a wait whose switch is yet to come. */
    if (thread->state != BT_STATE_RUNNING) {
        if (thread->wait_read_at <= time || !thread->wait_is_confirmed)
            bt_forget_wait_stack(thread);
        thread->peer.serial = 0;
    }
    if (thread->told_stacks.count)
        bt_forget_told_stacks(thread, time);
    thread->state = state;
    thread->since = BT_MAX(time, thread->since);
}

/* No switch tells when a thread is woken, only when it runs. Where it was seen to be awake well
 * before that, the rest of the wait was for a CPU. */
static void split_at_waking(struct bt_recording *recording, struct bt_live_thread *thread,
                            int64_t time)
{
    int64_t awake_at = thread->seen_awake_at;
    thread->seen_awake_at = 0;
    if (thread->state == BT_STATE_BLOCKED && awake_at > thread->since && awake_at < time)
        change_state(recording, thread, BT_STATE_PREEMPTED, awake_at, 0);
}

void bt_confirm_waking(struct bt_recording *recording, struct bt_live_thread *thread, int64_t now)
{
    if (thread->seen_awake_at < now)
        split_at_waking(recording, thread, now);
}

void bt_enter_state(struct bt_recording *recording, struct bt_live_thread *thread,
                    enum bt_state state, int cpu, int64_t time)
{
    split_at_waking(recording, thread, time);
    change_state(recording, thread, state, time, 0);
    thread->cpu = cpu;
}

void bt_abandon_state(struct bt_recording *recording, struct bt_live_thread *thread, int64_t time)
{
    change_state(recording, thread, 0, time, BT_STATE_UNFINISHED);
}

void bt_add_open_states(struct bt_recording *recording, struct bt_chunk *chunk, int64_t now)
{
    size_t position = 0;
    for (struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));) {
        if (thread->state)
            add_span(recording, thread, chunk, now, BT_STATE_UNFINISHED);
        else if (!thread->identity.end)
            bt_chunk_thread(chunk, &thread->identity);
    }
}

int64_t bt_preempted_time(const struct bt_recording *recording, int64_t now)
{
    int64_t total = recording->preempted_time;
    size_t position = 0;
    for (const struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));)
        total += thread->state == BT_STATE_PREEMPTED ? now - thread->since : 0;
    return total;
}
