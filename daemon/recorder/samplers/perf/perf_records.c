/* Applies the kernel's records to the recordings. */
#include "daemon/recorder/samplers/perf/attachment.h"
#include "daemon/recorder/samplers/perf/perf_feed.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/tracking/states.h"

#include <math.h>

/* Two switch records this close together on one CPU are the two halves of one switch. */
#define ONE_SWITCH (20 * BT_MICROSECOND)

enum {
    MOST_FOREIGN_THREADS = 1024,
    /* In the flags at the start of a tracepoint's bytes. */
    TRACE_FLAGS_OFFSET = 2,
    TRACE_IN_INTERRUPT = 0x08 | 0x10,
};

/* Any thread of the machine; a serial of 0 for the idle task and for one that has gone. */
static struct bt_identity identify(struct bt_perf_feed *feed, const struct bt_recording *recording,
                                   pid_t pid, pid_t tid)
{
    const struct bt_live_thread *thread = bt_find_thread(recording, tid);
    if (thread)
        return thread->identity;
    if (feed->foreign.count == MOST_FOREIGN_THREADS ||
        feed->context->now - feed->foreign_since > BT_SECOND) {
        feed->foreign.count = 0;
        bt_map_clear(&feed->foreign_by_tid);
        feed->foreign_since = feed->context->now;
    }
    uint64_t known = bt_map_get(&feed->foreign_by_tid, (uint64_t)tid);
    if (known)
        return feed->foreign.items[known - 1];
    struct bt_identity identity = {0};
    if (tid > 0)
        bt_identify_foreign(pid, tid, &identity);
    bt_array_push(&feed->foreign, identity);
    bt_map_put(&feed->foreign_by_tid, (uint64_t)tid, feed->foreign.count);
    return identity;
}

static int64_t time_of(const struct bt_perf_record *record)
{
    return (int64_t)record->time;
}

/* After the kernel's frames may come a marker, the program's pc, and its return addresses. */
static void split_chain(struct bt_sample *sample)
{
    for (size_t i = 0; i < sample->kernel_frame_count; i++) {
        if (sample->kernel_frames[i] != (uint64_t)PERF_CONTEXT_USER)
            continue;
        size_t first = BT_MIN(i + 2, sample->kernel_frame_count);
        sample->chain = sample->kernel_frames + first;
        sample->chain_count = sample->kernel_frame_count - first;
        sample->kernel_frame_count = i;
    }
}

static void take_sample(struct bt_perf_source *source, struct bt_live_thread *thread,
                        const struct bt_perf_record *record)
{
    struct bt_recording *recording = source->sampler->recording;
    const struct perf_event_attr *attributes = &source->event.attributes;
    struct bt_perf_sample parts;
    if (!bt_perf_sample_parse(record, &parts))
        return;
    /* A ring's records are aligned, and in this machine's byte order. */
    struct bt_registers registers;
    bool has_registers =
        parts.abi &&
        bt_registers_from_perf(&registers, BT_ARCHITECTURE_NATIVE, parts.abi,
                               attributes->sample_regs_user, (const void *)parts.registers.bytes);
    if (!has_registers && (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER) {
        bt_registers_from_sp_and_pc(&registers, BT_ARCHITECTURE_OTHER, 0, record->ip);
        has_registers = true;
    }
    struct bt_sample sample = {
        .time = time_of(record),
        .weight = round((double)record->period * source->scale),
        .series = &source->series,
        .registers = has_registers ? &registers : NULL,
        .stack = parts.stack.bytes,
        .stack_size = parts.stack.size,
        .kernel_frames = (const void *)parts.chain.bytes,
        .kernel_frame_count = parts.chain.size / sizeof(uint64_t),
    };
    if (source->role == BT_PERF_SWITCH_STACK) {
        if (!has_registers)
            return;
        struct bt_unwound unwound = bt_unwind(recording->unwinder, &thread->process->space,
                                              &registers, sample.stack, sample.stack_size);
        bt_set_wait_stack(thread, &unwound, time_of(record));
        return;
    }
    source->uncounted += sample.weight;
    split_chain(&sample);
    struct bt_unwound unwound = bt_add_sample(recording, thread, &sample);
    if (unwound.wants_longer_copy)
        bt_fault_in_stack(thread, bt_registers_sp(&registers) + sample.stack_size);
    if (unwound.wants_chain ||
        (unwound.wants_longer_copy && sample.stack_size == attributes->sample_stack_user))
        bt_perf_sampler_deepen(source->sampler);
}

static void take_waking(struct bt_perf_feed *feed, const struct bt_perf_source *source,
                        const struct bt_perf_record *record)
{
    pid_t tid;
    struct bt_perf_sample parts;
    /* In an interrupt, the running thread has nothing to do with it. */
    if (!bt_perf_sample_parse(record, &parts) ||
        parts.raw.size < source->woken_offset + sizeof tid ||
        parts.raw.bytes[TRACE_FLAGS_OFFSET] & TRACE_IN_INTERRUPT)
        return;
    memcpy(&tid, parts.raw.bytes + source->woken_offset, sizeof tid);
    struct bt_live_thread *woken = bt_find_thread(source->sampler->recording, tid);
    if (woken && woken->state == BT_STATE_BLOCKED)
        woken->peer = identify(feed, source->sampler->recording, record->pid, record->tid);
}

static void take_switch(struct bt_perf_sampler *sampler, struct bt_live_thread *thread,
                        enum bt_state state, int cpu, const struct bt_perf_record *record)
{
    struct bt_perf_cpu *latest = bt_perf_sampler_cpu(sampler, cpu);

    /* When the switch before this one was lost, nobody knows how the time between was spent. */
    if ((state == BT_STATE_RUNNING) == (thread->state == BT_STATE_RUNNING))
        thread->state = 0;
    bt_enter_state(sampler->recording, thread, state, cpu, time_of(record));

    if (state == BT_STATE_RUNNING && time_of(record) - latest->preempted_at < ONE_SWITCH) {
        struct bt_live_thread *displaced =
            bt_find_thread(sampler->recording, latest->preempted_tid);
        if (displaced && displaced->state == BT_STATE_PREEMPTED && !displaced->peer.serial)
            displaced->peer = thread->identity;
    }
    latest->preempted_tid = record->tid;
    latest->preempted_at = state == BT_STATE_PREEMPTED ? time_of(record) : 0;
}

static void take_thread_record(struct bt_perf_source *source, int cpu,
                               const struct bt_perf_record *record)
{
    struct bt_perf_sampler *sampler = source->sampler;
    struct bt_recording *recording = sampler->recording;
    struct bt_perf_side_band body;
    if (!bt_perf_side_band_parse(record, &body) || body.pid <= 0 || body.tid <= 0)
        return;
    sampler->active_at = time_of(record);
    if (record->type == PERF_RECORD_FORK) {
        const struct bt_live_thread *creator =
            bt_meet_thread(recording, body.other_pid, body.other_tid);
        struct bt_live_thread *born =
            bt_fork_thread(recording, creator, body.pid, body.tid, time_of(record));
        bt_enter_state(recording, born, BT_STATE_PREEMPTED, cpu, time_of(record));
        return;
    }
    struct bt_live_thread *thread = bt_meet_thread(recording, body.pid, body.tid);
    /* A name can be set by another thread. Whatever else is reported of a thread, it is running. */
    bool is_exec = record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!thread->state && record->type != PERF_RECORD_SWITCH &&
        (record->type != PERF_RECORD_COMM || is_exec))
        bt_enter_state(recording, thread, BT_STATE_RUNNING, cpu, time_of(record));

    switch (record->type) {
    case PERF_RECORD_SAMPLE:
        take_sample(source, thread, record);
        break;
    case PERF_RECORD_SWITCH:
        take_switch(sampler, thread, body.state, cpu, record);
        break;
    case PERF_RECORD_MMAP2:
        body.mapping.path = bt_cursor_text(&body.text);
        body.mapping.time = time_of(record);
        bt_map_code(recording, thread, &body.mapping);
        break;
    case PERF_RECORD_COMM:
        if (is_exec)
            bt_exec_thread(recording, thread, bt_cursor_text(&body.text), time_of(record));
        else
            bt_rename_thread(recording, thread, bt_cursor_text(&body.text));
        break;
    case PERF_RECORD_EXIT:
        /* The kernel takes its events off such a program during the exec, and calls that an exit.
         */
        if (thread->process->awaits_program && !sampler->has_lost_side_band)
            bt_info_warn(
                &recording->info,
                "%s and the programs that it starts are not recorded: the kernel hides one "
                "that is set-user-id, has file capabilities or is not readable.",
                thread->process->name);
        bt_end_thread(recording, thread, time_of(record));
        break;
    default:
        break;
    }
}

void bt_perf_check_losses(struct bt_perf_sampler *sampler, const struct bt_perf_ring *ring,
                          int64_t until, uint64_t records)
{
    struct bt_perf_cpu *marked = bt_perf_sampler_cpu(sampler, ring->cpu);
    uint64_t samples = 0, side_band = 0;
    bt_array_for_each(source, &sampler->sources) {
        struct bt_perf_totals totals = bt_perf_event_totals(&(*source)->event, ring->cpu);
        if (!totals.knows_lost) {
            samples = marked->lost_samples + records;
            side_band = marked->lost_side_band + records;
            break;
        }
        *((*source)->series.metric ? &samples : &side_band) += totals.lost;
    }
    /* The counts are of now, and fall when a duplicate descriptor is closed. */
    samples -= BT_MIN(samples, marked->lost_samples);
    side_band -= BT_MIN(side_band, marked->lost_side_band);
    if (records)
        samples = BT_MIN(samples, records);
    if (!samples && !side_band)
        return;
    struct bt_range span = {BT_MAX(ring->previous_time, sampler->loss_checked_at),
                            BT_MIN(until, ring->emptied_by)};
    span.to = BT_MAX(span.to, span.from);
    bt_recording_mark(sampler->recording, BT_MARK_LOST_SAMPLES, span, (double)samples);
    sampler->missed_side_band |= side_band > 0;
    sampler->has_lost_side_band |= side_band > 0;
    marked->lost_samples += samples;
    marked->lost_side_band += side_band;
    sampler->loss_checked_at = span.from;
}

void bt_perf_take_loss(struct bt_perf_feed *feed, const struct bt_perf_ring *ring, int64_t until,
                       uint64_t records)
{
    bt_array_for_each(sampler, &feed->samplers) {
        bt_perf_check_losses(*sampler, ring, until, records);
        if (!(*sampler)->missed_side_band)
            continue;
        /* What ran on that CPU may have left it and come back unseen. */
        size_t position = 0;
        for (struct bt_live_thread *thread;
             (thread = bt_next_thread((*sampler)->recording, &position));) {
            if (thread->state == BT_STATE_RUNNING && thread->cpu == ring->cpu)
                bt_abandon_state((*sampler)->recording, thread, ring->previous_time);
        }
    }
}

static void take_foreign_switch(struct bt_perf_feed *feed, const struct bt_perf_record *record)
{
    struct bt_perf_side_band body;
    if (!(record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) ||
        !bt_perf_side_band_parse(record, &body))
        return;
    bt_array_for_each(sampler, &feed->samplers) {
        struct bt_live_thread *thread = bt_find_thread((*sampler)->recording, record->tid);
        if (thread)
            thread->peer = identify(feed, (*sampler)->recording, body.other_pid, body.other_tid);
    }
}

static void take_throttling(struct bt_perf_sampler *sampler, const struct bt_perf_record *record)
{
    if (record->type == PERF_RECORD_UNTHROTTLE && sampler->throttled_since) {
        bt_recording_mark(sampler->recording, BT_MARK_THROTTLED,
                          (struct bt_range){sampler->throttled_since, time_of(record)}, 0);
        sampler->throttled_since = 0;
    } else if (record->type == PERF_RECORD_THROTTLE && !sampler->throttled_since) {
        sampler->throttled_since = time_of(record);
    }
}

static bool is_duplicate(struct bt_perf_feed *feed, struct bt_perf_source *source, uint64_t id,
                         int cpu, const struct bt_perf_record *record)
{
    struct bt_perf_attachment *attachment = source->sampler->attachment;
    uint64_t closed =
        attachment ? bt_perf_attachment_check(attachment, source, id, cpu, record) : 0;
    if (closed)
        bt_map_remove(&feed->sources_by_id, closed);
    return closed;
}

void bt_perf_take_record(void *context, const struct bt_perf_ring *ring,
                         const struct perf_event_header *header)
{
    struct bt_perf_feed *feed = context;
    uint64_t id = bt_perf_record_id(header);
    struct bt_perf_source *source = bt_map_get_pointer(&feed->sources_by_id, id);
    struct bt_perf_record record;
    struct bt_perf_side_band loss;
    if (!bt_perf_event_label(source ? &source->event : &feed->all_switches, header, &record))
        return;
    if (record.type == PERF_RECORD_LOST && bt_perf_side_band_parse(&record, &loss))
        bt_perf_take_loss(feed, ring, time_of(&record), loss.lost);
    else if (record.type == PERF_RECORD_SWITCH_CPU_WIDE)
        take_foreign_switch(feed, &record);
    else if (!source)
        return; /* left behind by a recording that has stopped */
    else if (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE)
        take_throttling(source->sampler, &record);
    else if (source->role == BT_PERF_WAKING)
        take_waking(feed, source, &record);
    else if (!is_duplicate(feed, source, id, ring->cpu, &record))
        take_thread_record(source, ring->cpu, &record);
}
