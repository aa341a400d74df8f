#include "daemon/recorder/agent/agent_loops.h"

#include "daemon/recorder/agent/agent_session.h"
#include "daemon/recorder/live/tap.h"

static const struct bt_identity *thread_of(struct bt_agent_process *process, uint32_t inner_tid)
{
    pid_t tid = (pid_t)inner_tid > 0 ? bt_agent_outer_tid(process, (pid_t)inner_tid) : 0;
    const struct bt_live_thread *thread =
        tid ? bt_find_thread(process->session->recording, tid) : NULL;
    return thread && thread->identity.pid == process->pid ? &thread->identity : NULL;
}

static void add_mark(struct bt_chunk *chunk, const struct bt_identity *thread, struct bt_range span,
                     uint32_t left_out)
{
    struct bt_series series = {.kind = BT_TRACK_MARKS, .depth = BT_MARK_BUSY};
    bt_chunk_add(
        chunk, bt_chunk_track(chunk, thread, &series),
        &(struct bt_event){span.from, span.to - span.from, left_out, .mark = BT_MARK_BUSY});
}

/* One that hangs is saved before its end, and not again at it. */
static void trigger_if_long(struct bt_agent_process *process, struct bt_range span, bool has_ended)
{
    struct bt_agent_session *session = process->session;
    int64_t limit = session->recording->options.trigger_busy, excess = span.to - span.from - limit;
    bool hangs = excess > BT_HANG_PATIENCE;
    if (!limit || !(hangs ? span.from > process->hung_since : has_ended && excess > 0))
        return;
    if (hangs)
        process->hung_since = span.from;
    bt_auto_trigger_by_hitch(&session->triggers, session->recording, "busy", span.to);
}

void bt_loops_take_stretch(struct bt_agent_process *process, const struct bt_wire_stretch *stretch)
{
    struct bt_recording *recording = process->session->recording;
    const struct bt_identity *thread = thread_of(process, stretch->tid);
    struct bt_range span = {stretch->start, stretch->end};
    if (!thread)
        return;
    add_mark(bt_ring_chunk(&recording->ring, BT_QUEUE_STATES), thread, span, stretch->left_out);
    if (recording->tap) {
        recording->tap->dropped[BT_TAPPED_STRETCHES] += stretch->left_out;
        bt_tap_add_span(
            recording->tap, BT_TAPPED_STRETCHES,
            (struct bt_tapped_span){span.to, span.to - span.from, .thread = thread->serial});
    }
    if (stretch->is_doubtful)
        return;
    recording->awaits_loop = false;
    trigger_if_long(process, span, true);
}

/* The thread of the next loop from `*index` on that was busy at `now`, or NULL. */
static const struct bt_identity *next_busy(struct bt_agent_process *process, size_t *index,
                                           int64_t now, int64_t *since)
{
    const struct bt_agent_stream *waits = process->waits;
    while (waits && !waits->ring.is_damaged && *index < BT_WIRE_MOST_LOOPS) {
        const struct bt_wire_loop *loop = &bt_wire_loops(waits->ring.header)[(*index)++];
        int64_t told = loop->busy_since;
        if (told <= 0 || told > BT_TIME_LIMIT)
            continue;
        *since = told - process->clock_offset;
        const struct bt_identity *thread =
            *since >= process->session->recording->info.start && *since < now
                ? thread_of(process, loop->tid)
                : NULL;
        if (thread)
            return thread;
    }
    return NULL;
}

void bt_loops_add_open(struct bt_agent_process *process, struct bt_chunk *chunk, int64_t now)
{
    int64_t since;
    const struct bt_identity *thread;
    for (size_t index = 0; (thread = next_busy(process, &index, now, &since));)
        add_mark(chunk, thread,
                 (struct bt_range){since, thread->end ? BT_MAX(thread->end, since) : now}, 0);
}

void bt_loops_check_open(struct bt_agent_process *process, int64_t now)
{
    const struct bt_recording *recording = process->session->recording;
    int64_t since,
        *oldest = recording->tap ? &recording->tap->open_since[BT_TAPPED_STRETCHES] : NULL;
    for (size_t index = 0;
         (oldest || recording->options.trigger_busy) && next_busy(process, &index, now, &since);) {
        if (oldest && (!*oldest || since < *oldest))
            *oldest = since;
        trigger_if_long(process, (struct bt_range){since, now}, false);
    }
}
