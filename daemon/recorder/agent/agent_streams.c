#include "daemon/recorder/agent/agent_streams.h"

#include "daemon/recorder/agent/agent_marks.h"
#include "daemon/recorder/agent/agent_tasks.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/sources/scheduling.h"

/* Slower streams are left to the doorbell. */
#define LONGEST_PAUSE (20 * BT_MILLISECOND)

enum {
    MOST_REMEMBERED_TIDS = 8192,
    MOST_ROUNDS = 4096, /* enough for the largest ring, full of async zones */
    FEWEST_WORDS_PACED = 1024,
};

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

void bt_agent_stream_end_thread(struct bt_agent_stream *stream, int64_t time)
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

static size_t take_zones(void *context, struct bt_zone_run run)
{
    const struct reading *reading = context;
    run.until = BT_MIN(run.until, reading->until);
    return reading->stream->thread.serial ? bt_zones_take(reading->stream, run) : 0;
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
    case BT_WIRE_THREAD:
        bt_agent_stream_end_thread(stream, stream->time);
        begin_thread(stream, record);
        break;
    case BT_WIRE_THREAD_END:
        bt_agent_stream_end_thread(stream, record->time);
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
    case BT_WIRE_ZONE: /* take_zones has had these four */
    case BT_WIRE_CALL:
    case BT_WIRE_SHORT_CALL:
    case BT_WIRE_LEAVE:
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
    stream->zones.era++;
    /* At most once around, so that no program can keep the drain here with records dated back. */
    struct reading reading = {stream, until};
    struct bt_agent_taker taker = {take_from_shared_ring, .context = &reading};
    if (stream->kind == BT_WIRE_MARKS)
        taker = (struct bt_agent_taker){take_from_marker, take_zones, &reading};
    for (size_t total = 0, words; total < stream->ring.capacity; total += words) {
        words = bt_agent_ring_read(&stream->ring, batch, &taker);
        if (!words)
            return true;
        if (bt_system_now() > deadline)
            break;
    }
    return !bt_agent_ring_backlog(&stream->ring);
}

/* The doorbell costs the program system calls, and may wake the drain on the program's CPU. So a
 * busy ring is read again, unasked, at half the backlog that rings it. The pause shortens at once
 * and grows slowly, since zones come in bursts. */
static void pace(struct bt_agent_stream *stream, int64_t now)
{
    struct bt_agent_pace *pace = &stream->pace;
    uint32_t words = stream->ring.tail - pace->tail;
    int64_t passed = BT_MIN(BT_MAX(now - pace->time, 0), 2 * LONGEST_PAUSE);
    int64_t pause = BT_MIN(pace->pause + passed, LONGEST_PAUSE);
    if (words >= FEWEST_WORDS_PACED)
        pause = BT_MIN(pause, passed * (bt_wire_bell_backlog(stream->ring.capacity) / 2) / words);
    *pace = (struct bt_agent_pace){now, pause, stream->ring.tail};
    struct bt_agent_session *session = stream->process->session;
    if (pause < LONGEST_PAUSE)
        session->next_read = BT_MIN(session->next_read, now + pause);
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
            bt_agent_stream_end_thread(stream, stream->time);
            bt_info_warn(&session->recording->info,
                         "The program wrote over the agent's memory, so frames, zones or timer "
                         "samples are missing, and those just before may be wrong.");
        }
    }
    bt_async_advance(process, read_until);
    return is_done;
}

/* A ring that is far ahead of the others with async zones waits for the next round. */
bool bt_agent_process_read(struct bt_agent_process *process, struct bt_agent_batch *batch,
                           int64_t now, int64_t deadline)
{
    bool is_done = read_each_ring(process, batch, now, deadline);
    for (int round = 1;
         !is_done && process->async && round < MOST_ROUNDS && bt_system_now() <= deadline; round++)
        is_done = read_each_ring(process, batch, now, deadline);
    bt_array_for_each(stream, &process->streams) {
        if ((*stream)->kind == BT_WIRE_MARKS)
            pace(*stream, now);
        if (is_done)
            bt_agent_ring_prepare_pages(&(*stream)->ring);
    }
    bt_marks_add_readings(process);
    if (is_done)
        bt_gpu_settle(process, now);
    return is_done;
}
