#include "daemon/recorder/tracking/states.h"

#include "daemon/recorder/tracking/samples.h"

void bt_forget_wait_stack(struct bt_live_thread *thread)
{
    bt_array_for_each(frame, &thread->wait_frames)
        bt_image_release(frame->image);
    thread->wait_frames.count = 0;
    thread->wait_read_at = 0;
    thread->wait_is_confirmed = false;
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

static void add_span(const struct bt_recording *recording, struct bt_live_thread *thread,
                     struct bt_chunk *chunk, int64_t end, uint32_t flags)
{
    struct bt_series series = {
        .kind = BT_TRACK_STATES,
        .metric = "wait",
        .unit = "ns",
        .flags = recording->state_flags,
    };
    struct bt_event event = {
        .time = thread->since,
        .duration = BT_MAX(end - thread->since, 0),
        .value = thread->cpu,
        .state = thread->state | flags,
        .peer = thread->state == BT_STATE_RUNNING ? 0 : bt_chunk_thread(chunk, &thread->peer),
    };
    if (thread->state == BT_STATE_BLOCKED && thread->wait_frames.count &&
        (thread->wait_read_at <= end || flags))
        event.stack = bt_push_frames(chunk, thread->wait_frames.items, thread->wait_frames.count,
                                     thread->wait_is_whole);
    uint32_t track = bt_chunk_track_again(chunk, &thread->identity, &series, &thread->states_track);
    bt_chunk_add(chunk, track, &event);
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
