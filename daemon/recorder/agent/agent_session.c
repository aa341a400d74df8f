#include "daemon/recorder/agent/agent_session.h"

#include "daemon/recorder/agent/agent_loops.h"
#include "daemon/recorder/agent/agent_marks.h"
#include "daemon/recorder/agent/agent_streams.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/sources/system.h"

struct bt_agent_session *bt_agent_session_create(struct bt_recording *recording)
{
    struct bt_agent_session *session = bt_new(struct bt_agent_session);
    session->recording = recording;
    session->timing = bt_timing_create(recording);
    session->watch = bt_call_watch_create(recording);
    session->named_after = recording->pid;
    session->losses_marked_at = recording->info.start;
    return session;
}

static void mark_losses(struct bt_agent_session *session, int64_t now)
{
    static const enum bt_mark marks[] = {
        [BT_WIRE_MARKS] = BT_MARK_LOST_ZONES, [BT_WIRE_SAMPLES] = BT_MARK_LOST_SAMPLES};
    struct bt_range span = {session->losses_marked_at, BT_MAX(session->losses_marked_at, now)};
    for (size_t kind = BT_WIRE_MARKS; kind <= BT_WIRE_SAMPLES; kind++) {
        if (session->losses[kind] > 0)
            bt_recording_mark(session->recording, marks[kind], span, session->losses[kind]);
        session->losses[kind] = 0;
    }
    session->losses_marked_at = span.to;
    if (session->losses[BT_WIRE_WAITS] > 0)
        bt_info_warn(&bt_ring_chunk(&session->recording->ring, BT_QUEUE_STATES)->capture->info,
                     "Threads waited too often for all waits to be recorded. For some, who ended "
                     "them can only be inferred, and an event loop may lack busy stretches.");
    session->losses[BT_WIRE_WAITS] = 0;
}

/* ---- The lives of processes ---- */

static void free_process(struct bt_agent_process *process)
{
    bt_ring_end_counters(&process->session->recording->ring, &process->counter_thread);
    bt_async_destroy(process);
    bt_gpu_deinit(process);
    bt_array_for_each(stream, &process->streams) {
        bt_zones_deinit(*stream);
        bt_agent_ring_deinit(&(*stream)->ring);
        free(*stream);
    }
    bt_array_deinit(&process->streams);
    bt_array_deinit(&process->readings);
    bt_map_deinit(&process->outer_tids);
    free(process->holds);
    free(process);
}

void bt_agent_session_destroy(struct bt_agent_session *session)
{
    bt_array_for_each(process, &session->processes)
        free_process(*process);
    bt_array_deinit(&session->processes);
    bt_timing_destroy(session->timing);
    bt_call_watch_destroy(session->watch);
    bt_tallies_deinit(&session->tallies);
    bt_zones_forget_names(session);
    bt_timer_sampler_destroy(session->timer);
    free(session);
}

static bool has_exited(const struct bt_agent_process *process)
{
    return process->streams.items[0]->ring.header->has_exited;
}

/* After an exec the same thread goes on, and its new zones must not overlap the old. */
static int64_t end_of(const struct bt_agent_process *process, const struct bt_identity *identity,
                      int64_t now)
{
    const struct bt_live_thread *thread =
        bt_find_thread(process->session->recording, identity->tid);
    if (thread && thread->process->exec_time > process->started)
        return thread->process->exec_time;
    return thread && thread->identity.end ? thread->identity.end : now;
}

static bool was_at_work(const struct bt_agent_process *process)
{
    bt_array_for_each(stream, &process->streams) {
        if ((*stream)->ring.header->at_work && !(*stream)->ring.is_damaged)
            return true;
    }
    return false;
}

/* What follows the last frame of a program that exits is its clean-up, and no slow frame. */
static void retire(struct bt_agent_session *session, size_t index, int64_t now)
{
    struct bt_agent_process *process = session->processes.items[index];
    bt_array_for_each(stream, &process->streams)
        bt_agent_stream_end_thread(*stream, end_of(process, &(*stream)->thread, now));
    bt_async_abandon(process, end_of(process, &(struct bt_identity){.tid = process->pid}, now));
    if (!has_exited(process))
        bt_marks_add_open_frame(process, bt_ring_chunk(&session->recording->ring, BT_QUEUE_FRAMES),
                                end_of(process, &process->presenter, now));
    if (!has_exited(process))
        bt_loops_add_open(process, bt_ring_chunk(&session->recording->ring, BT_QUEUE_STATES), now);
    bt_gpu_end(process);
    if (process->samples)
        bt_timer_lose_agent(session->timer, process->samples);
    if (process->pid == session->recording->pid)
        session->recording->agent_was_at_work = was_at_work(process);
    free_process(process);
    bt_array_remove(&session->processes, index, 1);
}

static bool has_backlog(struct bt_agent_process *process)
{
    bt_array_for_each(stream, &process->streams) {
        if (bt_agent_ring_backlog(&(*stream)->ring))
            return true;
    }
    return false;
}

static void look_for_hangs(struct bt_agent_process *process, int64_t now)
{
    bt_marks_check_open_frame(process, now);
    bt_async_check_open(process, now);
    bt_loops_check_open(process, now);
    bt_array_for_each(stream, &process->streams)
        bt_zones_check_open(*stream, now);
}

bool bt_agent_session_read(struct bt_agent_session *session, struct bt_agent_batch *batch,
                           int64_t now, int64_t deadline)
{
    bool is_done = true;
    session->next_read = INT64_MAX;
    for (size_t i = 0; i < session->processes.count;) {
        struct bt_agent_process *process = session->processes.items[i];
        /* Its threads and mappings are soon forgotten, so what it has left cannot wait. */
        bool is_gone = bt_agent_ring_is_abandoned(&process->streams.items[0]->ring);
        bool is_read = bt_agent_process_read(process, batch, now, is_gone ? INT64_MAX : deadline);
        is_done &= is_read;
        if (is_gone && !has_backlog(process)) {
            retire(session, i, now);
            continue;
        }
        if (is_read && !has_exited(process))
            look_for_hangs(process, now);
        i++;
    }
    bt_zones_take_matches(session);
    struct bt_tally_counts undelivered =
        bt_tallies_read(&session->tallies, &session->recording->told_deaths);
    if (undelivered.has_trigger)
        bt_auto_trigger_by_program(&session->triggers, session->recording, bt_system_now());
    session->losses[BT_WIRE_MARKS] += undelivered.lost;
    mark_losses(session, now);
    bt_gpu_note_awaited(session, now);
    return is_done;
}

void bt_agent_session_add_open(struct bt_agent_session *session, struct bt_chunk *tail, int64_t now)
{
    bt_gpu_add_open(session, tail);
    bt_array_for_each(process, &session->processes) {
        bt_array_for_each(stream, &(*process)->streams)
            bt_zones_add_open(*stream, tail, now);
        bt_async_add_open(*process, tail, now);
        if (has_exited(*process))
            continue;
        bt_marks_add_open_frame(*process, tail, now);
        bt_loops_add_open(*process, tail, now);
    }
}

void bt_agent_session_retire_former(struct bt_agent_session *session, pid_t pid,
                                    struct bt_agent_batch *batch, int64_t time)
{
    for (size_t i = session->processes.count; i-- > 0;) {
        struct bt_agent_process *process = session->processes.items[i];
        const struct bt_agent_ring *ring = &process->streams.items[0]->ring;
        /* An emulator and its program each have an agent, under one pid. */
        if (process->pid != pid || (ring->fd >= 0 && !bt_agent_ring_is_abandoned(ring)))
            continue;
        bt_agent_process_read(process, batch, bt_system_now(), INT64_MAX);
        retire(session, i, time);
    }
}
