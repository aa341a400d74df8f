/* Takes the records of a ring of samples. */
#include "daemon/recorder/samplers/timer/timer_polled.h"
#include "daemon/recorder/tracking/samples.h"

void bt_timer_sight(struct bt_timer_sampler *timer, const struct bt_live_thread *thread,
                    int64_t time, int64_t cpu_time)
{
    struct polled_thread *seen = bt_polled_thread(timer, thread);
    if (!seen || !cpu_time)
        return;
    bt_estimate_sight(&seen->estimate, (struct bt_sighting){time, .cpu_time = cpu_time});
    seen->sighted = cpu_time;
}

void bt_timer_note_sleep(struct bt_timer_sampler *timer, const struct bt_live_thread *thread,
                         struct bt_range range)
{
    struct polled_thread *seen = bt_polled_thread(timer, thread);
    if (seen && range.to > range.from)
        bt_estimate_sight(&seen->estimate,
                          (struct bt_sighting){range.to, .slept = range.to - range.from});
}

static struct bt_live_thread *thread_told_of(struct bt_timer_sampler *timer,
                                             struct bt_agent_process *process,
                                             const struct bt_wire_thread *told, int64_t time)
{
    pid_t tid = bt_agent_outer_tid(process, (pid_t)told->tid);
    return tid ? bt_timer_meet_thread(timer, process->pid, tid, told, time) : NULL;
}

static void take_thread(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                        const struct bt_agent_record *record)
{
    const struct bt_wire_thread *told = &record->thread;
    struct bt_live_thread *thread = thread_told_of(timer, samples->process, told, record->time);
    struct polled_thread *seen = bt_polled_thread(timer, thread);
    if (!seen)
        return;
    if (told->name[0] && record->type == BT_WIRE_THREAD_END &&
        strcmp(told->name, thread->identity.name) != 0)
        bt_rename_thread(timer->recording, thread, told->name);
    /* A longer silence has a warning of its own. */
    if (told->cpu_time > seen->sighted && !seen->silence.judged_after)
        timer->missing_time += told->cpu_time - seen->sighted;
    bt_timer_sight(timer, thread, record->time, told->cpu_time);
    if (record->type != BT_WIRE_THREAD)
        return;
    bt_silence_break(&seen->silence, seen->cpu_time);
    seen->silence.obstacle = (enum bt_wire_obstacle)told->obstacle;
}

/* Reading a stack of unknown extent takes a system call, so the agent waits for leave. */
static void allow_reading_stacks(struct bt_wire_header *agent, const struct bt_identity *thread)
{
    struct bt_task_status status;
    if (agent->may_read_stacks || !bt_task_status_read(thread->pid, thread->tid, &status))
        return;
    bt_look_for_filter(agent, &status);
    agent->may_read_stacks = 1;
}

static void take_sample(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                        const struct bt_agent_record *record)
{
    const struct bt_wire_sample *header = record->sample.header;
    struct bt_live_thread *thread = thread_told_of(
        timer, samples->process, &(struct bt_wire_thread){.tid = header->tid}, record->time);
    if (!thread) {
        samples->process->session->losses[BT_WIRE_SAMPLES]++;
        return;
    }
    bt_timer_sight(timer, thread, record->time, header->cpu_time);
    struct polled_thread *seen = bt_polled_thread(timer, thread);
    if (seen) {
        seen->sampled += header->weight;
        bt_silence_break(&seen->silence, header->cpu_time);
        bt_timer_mappings_prepare(&seen->process->mappings, header);
    } else {
        timer->ledger.shown += header->weight;
    }
    if (header->is_on_other_stack)
        allow_reading_stacks(samples->ring.header, &thread->identity);
    struct bt_sample sample = {
        .time = record->time,
        .weight = (double)header->weight,
        .series = &timer->cpu,
        .registers = &header->registers,
        .stack = record->sample.stack,
        .stack_size = header->stack_size,
        .chain = header->is_on_other_stack ? NULL : record->sample.chain,
        .chain_count = header->chain_count,
        .interrupted = {header->interrupted_sp, record->sample.interrupted,
                        header->interrupted_size},
    };
    bt_add_sample(timer->recording, thread, &sample);
}

void bt_timer_take(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                   const struct bt_agent_record *record)
{
    struct polled_process *process = bt_polled_process(timer, samples->process->pid);
    if (record->type == BT_WIRE_SAMPLE)
        take_sample(timer, samples, record);
    else if (record->type == BT_WIRE_MAPPINGS && process)
        bt_timer_mappings_take(&process->mappings, record);
    else if ((record->type == BT_WIRE_THREAD || record->type == BT_WIRE_THREAD_END) &&
             record->thread.tid)
        take_thread(timer, samples, record);
}
