#include "daemon/recorder/agent/agent_session.h"

#include "daemon/recorder/agent/agent_loops.h"
#include "daemon/recorder/agent/agent_marks.h"
#include "daemon/recorder/agent/agent_tasks.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/sources/scheduling.h"

enum {
    MOST_REMEMBERED_TIDS = 8192,
    MOST_ROUNDS = 4096, /* enough for the largest ring, full of async zones */
};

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

/* ---- Whose records these are ---- */

pid_t bt_agent_outer_tid(struct bt_agent_process *process, pid_t tid)
{
    if (process->hello.pid == process->pid)
        return tid;
    if (tid == process->hello.pid)
        return process->pid;
    if (process->outer_tids.count > MOST_REMEMBERED_TIDS)
        bt_map_clear(&process->outer_tids);
    bt_pids tids = {0};
    if (!bt_map_get(&process->outer_tids, (uint64_t)tid))
        bt_proc_list_threads(process->pid, &tids);
    /* The newest come last, and this one is most likely new. */
    for (size_t i = tids.count; i-- > 0 && !bt_map_get(&process->outer_tids, (uint64_t)tid);) {
        struct bt_task_status status;
        if (bt_task_status_read(process->pid, tids.items[i], &status))
            bt_map_put(&process->outer_tids, (uint64_t)status.inner_tid, (uint64_t)tids.items[i]);
    }
    bt_array_deinit(&tids);
    return (pid_t)bt_map_get(&process->outer_tids, (uint64_t)tid);
}

static void begin_thread(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_agent_process *process = stream->process;
    struct bt_agent_session *session = process->session;
    pid_t tid = bt_agent_outer_tid(process, (pid_t)record->thread.tid);
    struct bt_live_thread *thread =
        session->timer && tid
            ? bt_timer_meet_thread(session->timer, process->pid, tid, &record->thread, record->time)
            : bt_find_thread(session->recording, tid);
    if (thread && thread->identity.pid == process->pid) {
        /* The timer sampler would learn of a new name only at its next poll. */
        if (session->timer && *record->thread.name &&
            strcmp(record->thread.name, thread->identity.name) != 0)
            bt_rename_thread(session->recording, thread, record->thread.name);
        stream->thread = thread->identity;
        return;
    }
    /* It came and went unseen, and what it did still counts. */
    stream->thread = (struct bt_identity){
        .serial = ++session->recording->serials,
        .revision = 1,
        .pid = process->pid,
        .tid = tid ? tid : (pid_t)record->thread.tid,
    };
    memcpy(stream->thread.name, record->thread.name, sizeof stream->thread.name);
    memcpy(stream->thread.process, process->hello.name, sizeof process->hello.name);
}

/* NULL when the recording does not know the stream's thread, or no longer does. */
static struct bt_live_thread *live_thread(const struct bt_agent_stream *stream)
{
    struct bt_live_thread *thread =
        bt_find_thread(stream->process->session->recording, stream->thread.tid);
    return thread && thread->identity.serial == stream->thread.serial ? thread : NULL;
}

static void end_thread(struct bt_agent_stream *stream, int64_t time)
{
    bt_zones_abandon(stream, time);
    stream->thread = (struct bt_identity){0};
}

/* ---- Reading ---- */

struct reading {
    struct bt_agent_stream *stream;
    int64_t until;
};

static bool take_from_shared_ring(void *context, const struct bt_agent_record *record)
{
    const struct reading *reading = context;
    if (record->time > reading->until)
        return false;
    if (reading->stream->kind == BT_WIRE_WAITS)
        bt_waits_take(reading->stream->process, record);
    else
        bt_timer_take(reading->stream->process->session->timer, reading->stream, record);
    return true;
}

static bool take_from_marker(void *context, const struct bt_agent_record *record)
{
    const struct reading *reading = context;
    struct bt_agent_stream *stream = reading->stream;
    /* What is later may be of threads and mappings that perf has not yet told of. */
    if (record->time > reading->until)
        return false;
    if (!stream->thread.serial && record->type != BT_WIRE_THREAD)
        return true;
    switch (record->type) {
    case BT_WIRE_ZONE:
    case BT_WIRE_CALL:
    case BT_WIRE_SHORT_CALL:
        bt_zones_enter(stream, record);
        break;
    case BT_WIRE_LEAVE:
        bt_zones_leave(stream, record->time, record->slot ? BT_SPAN_UNFINISHED : 0);
        break;
    case BT_WIRE_THREAD:
        end_thread(stream, stream->time);
        begin_thread(stream, record);
        break;
    case BT_WIRE_THREAD_END:
        end_thread(stream, record->time);
        break;
    case BT_WIRE_NAME:
        bt_zones_fill_slot(stream, record);
        break;
    case BT_WIRE_FRAME:
        if (stream->process->session->timer)
            bt_timer_sight(stream->process->session->timer, live_thread(stream), record->time,
                           record->frame.cpu_time);
        bt_marks_take_frame(stream, record);
        break;
    case BT_WIRE_COUNTER:
        bt_marks_take_reading(stream, record);
        break;
    case BT_WIRE_MARK:
        bt_marks_take_text(stream, record);
        break;
    case BT_WIRE_TASK:
        if (bt_async_is_ahead(stream))
            return false;
        bt_tasks_take(stream, record);
        break;
    case BT_WIRE_SUBMIT:
    case BT_WIRE_TIMESTAMPS:
        bt_gpu_take(stream, record);
        break;
    case BT_WIRE_SAMPLE:
    case BT_WIRE_MAPPINGS:
    case BT_WIRE_WAIT:
    case BT_WIRE_HOLD:
    case BT_WIRE_STRETCH:
        break;
    }
    return true;
}

static bool read_stream(struct bt_agent_stream *stream, struct bt_agent_batch *batch, int64_t until,
                        int64_t deadline)
{
    if (!bt_agent_ring_backlog(&stream->ring))
        return true;
    const struct bt_live_thread *thread = live_thread(stream);
    if (thread)
        stream->thread = thread->identity;
    if (stream->process->session->timer)
        bt_timer_check_mappings(stream->process->session->timer, stream->process->pid, until);
    stream->zones.reading++;
    /* At most once around, so that no program can keep the drain here with records dated back. */
    struct reading reading = {stream, until};
    for (size_t total = 0, words; total < stream->ring.capacity; total += words) {
        words = bt_agent_ring_read(
            &stream->ring, batch,
            stream->kind == BT_WIRE_MARKS ? take_from_marker : take_from_shared_ring, &reading);
        if (!words)
            return true;
        if (bt_system_now() > deadline)
            break;
    }
    return !bt_agent_ring_backlog(&stream->ring);
}

static bool read_each_ring(struct bt_agent_process *process, struct bt_agent_batch *batch,
                           int64_t now, int64_t deadline)
{
    struct bt_agent_session *session = process->session;
    bool is_done = true;
    int64_t read_until = now;
    bt_array_for_each(each, &process->streams) {
        struct bt_agent_stream *stream = *each;
        /* Dated now and not at the start of the pass, so that all which led up to it is saved. */
        if (bt_agent_ring_new_triggers(&stream->ring))
            bt_auto_trigger_by_program(&session->triggers, session->recording, bt_system_now());
        bool is_read = read_stream(stream, batch, now, deadline) && !bt_async_is_ahead(stream);
        is_done &= is_read;
        if (!is_read && stream->kind == BT_WIRE_MARKS)
            read_until = BT_MIN(read_until, stream->time);
        session->losses[stream->kind] += bt_agent_ring_new_losses(&stream->ring);
        if (stream->ring.is_damaged) {
            end_thread(stream, stream->time);
            bt_info_warn(&session->recording->info,
                         "The program wrote over the agent's memory, so frames, zones or timer "
                         "samples are missing, and those just before may be wrong.");
        }
    }
    bt_async_advance(process, read_until);
    return is_done;
}

/* A ring that is far ahead of the others with async zones waits for the next round. */
static bool read_process(struct bt_agent_process *process, struct bt_agent_batch *batch,
                         int64_t now, int64_t deadline)
{
    bool is_done = read_each_ring(process, batch, now, deadline);
    for (int round = 1;
         !is_done && process->async && round < MOST_ROUNDS && bt_system_now() <= deadline; round++)
        is_done = read_each_ring(process, batch, now, deadline);
    bt_marks_add_readings(process);
    if (is_done)
        bt_gpu_settle(process, now);
    return is_done;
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
        end_thread(*stream, end_of(process, &(*stream)->thread, now));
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
    for (size_t i = 0; i < session->processes.count;) {
        struct bt_agent_process *process = session->processes.items[i];
        /* Its threads and mappings are soon forgotten, so what it has left cannot wait. */
        bool is_gone = bt_agent_ring_is_abandoned(&process->streams.items[0]->ring);
        bool is_read = read_process(process, batch, now, is_gone ? INT64_MAX : deadline);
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

static struct bt_agent_process *find_process(const struct bt_agent_session *session,
                                             const struct bt_agent_offer *offer)
{
    bt_array_for_each(process, &session->processes) {
        if ((*process)->pid == offer->pid && (*process)->hello.identity == offer->hello.identity)
            return *process;
    }
    return NULL;
}

/* What a process wrote before an exec comes first, and needs the mappings from before. */
static void retire_former(struct bt_agent_session *session, pid_t pid, struct bt_agent_batch *batch,
                          int64_t time)
{
    for (size_t i = session->processes.count; i-- > 0;) {
        struct bt_agent_process *process = session->processes.items[i];
        const struct bt_agent_ring *ring = &process->streams.items[0]->ring;
        /* An emulator and its program each have an agent, under one pid. */
        if (process->pid != pid || (ring->fd >= 0 && !bt_agent_ring_is_abandoned(ring)))
            continue;
        read_process(process, batch, bt_system_now(), INT64_MAX);
        retire(session, i, time);
    }
}

static bool open_ring(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                      bool is_first, struct bt_agent_ring *ring)
{
    struct bt_error error;
    uint32_t kind = offer->hello.kind;
    if (offer->hello.version != BT_WIRE_VERSION || kind < BT_WIRE_MARKS || kind > BT_WIRE_NO_RING)
        bt_error_set(&error, "the agent is of another release; try again after backtrail shutdown");
    else if (offer->memfd < 0 || kind == BT_WIRE_NO_RING)
        bt_error_set(&error,
                     "%s could get no ring to write them to, for lack of descriptors, memory or "
                     "file size (ulimit -f)",
                     offer->hello.name);
    else if (bt_agent_ring_init(ring, offer->memfd, is_first, &error))
        return true;
    bt_info_warn(&session->recording->info, "Frames, zones or timer samples are missing: %s.",
                 error.message);
    return false;
}

/* The identity is a time by the process's clock, and was taken during the recording. /proc gives
 * the offset for the process's children, which is not always its own, and nothing once it has gone.
 */
static int64_t clock_offset_of(const struct bt_agent_session *session,
                               const struct bt_agent_offer *offer)
{
    int64_t time = BT_MIN(BT_MAX(offer->hello.identity, 0), BT_TIME_LIMIT), now = bt_system_now();
    int64_t start = session->recording->info.start, offset;
    if (bt_proc_read_clock_offset(offer->pid, &offset) && time - offset >= start &&
        time - offset <= now)
        return offset;
    return time >= start && time <= now ? 0 : time - now;
}

static int64_t start_of(const struct bt_agent_offer *offer, int64_t clock_offset)
{
    return BT_MIN(BT_MAX(offer->hello.identity, 0), BT_TIME_LIMIT) - clock_offset;
}

static void take_command(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                         const struct bt_agent_ring *tally)
{
    BT_AUTO_BUFFER bytes = {0};
    bool is_cut = bt_agent_ring_read_command(tally, &bytes);
    if (bytes.count)
        bt_commands_tell(session->recording, offer->pid,
                         start_of(offer, clock_offset_of(session, offer)), tally->header->lineage,
                         &bytes, is_cut);
}

static struct bt_agent_process *add_process(struct bt_agent_session *session,
                                            const struct bt_agent_offer *offer,
                                            struct bt_agent_batch *batch, int64_t now)
{
    struct bt_agent_process *process = bt_new(struct bt_agent_process);
    *process = (struct bt_agent_process){session, offer->pid, .hello = offer->hello};
    process->clock_offset = clock_offset_of(session, offer);
    process->started = start_of(offer, process->clock_offset);
    retire_former(session, offer->pid, batch, BT_MIN(process->started, now));
    bt_array_push(&session->processes, process);
    return process;
}

void bt_agent_session_accept(struct bt_agent_session *session, const struct bt_agent_offer *offer,
                             struct bt_agent_batch *batch, int64_t now)
{
    struct bt_agent_process *process = find_process(session, offer);
    enum bt_wire_ring_kind kind = offer->hello.kind;
    struct bt_agent_ring ring;
    if (!open_ring(session, offer, !process || kind == BT_WIRE_SAMPLES || kind == BT_WIRE_TALLY,
                   &ring))
        return;
    ring.pid = offer->pid;
    if (kind == BT_WIRE_TALLY) {
        take_command(session, offer, &ring);
        bt_tallies_add(&session->tallies, &ring);
        return;
    }
    if ((kind == BT_WIRE_SAMPLES && (!session->timer || (process && process->samples))) ||
        (process && process->streams.count == BT_WIRE_MOST_RINGS)) {
        bt_agent_ring_deinit(&ring);
        return;
    }
    if (!process)
        process = add_process(session, offer, batch, now);
    ring.clock_offset = process->clock_offset;
    struct bt_agent_stream *stream = bt_new(struct bt_agent_stream);
    *stream = (struct bt_agent_stream){ring, kind, .process = process};
    bt_array_push(&process->streams, stream);
    if (kind == BT_WIRE_WAITS)
        process->waits = stream;
    if (kind == BT_WIRE_SAMPLES) {
        process->samples = stream;
        bt_timer_meet_process(session->timer, stream, now);
        uint32_t lineage = ring.header->lineage;
        if (lineage != (uint32_t)offer->hello.identity)
            bt_commands_tell_fork(session->recording, offer->pid, process->started, lineage);
    }
}
