#include "daemon/recorder/agent/agent_waits.h"

#include "daemon/recorder/agent/agent_loops.h"
#include "daemon/recorder/agent/agent_session.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/recorder/tracking/states.h"

/* A shorter part of a wait for a lock goes to the holder that follows it. */
#define SHORTEST_PART BT_MILLISECOND
/* A thread that waits on the same object again within this time has only looked at the clock, or
 * found that the signal was not enough. Its next mark then begins just where the last one ended. */
#define LONGEST_RETRY BT_MILLISECOND
/* A thread that took longer to go on after a signal may have waited for the condition's mutex. */
#define LONGEST_RESUMING (20 * BT_MILLISECOND)
/* A thread that goes on this soon after its waking was not kept from a CPU. */
#define LONGEST_WAKING (2 * BT_MILLISECOND)

static struct bt_live_thread *thread_of(struct bt_agent_process *process, int64_t inner_tid)
{
    pid_t tid = inner_tid ? bt_agent_outer_tid(process, (pid_t)inner_tid) : 0;
    struct bt_live_thread *thread = tid ? bt_find_thread(process->session->recording, tid) : NULL;
    return thread && thread->identity.pid == process->pid ? thread : NULL;
}

/* Marks the thread's wait from where the last part ended up to `until`. */
static void add_part(struct bt_agent_process *process, struct bt_live_thread *thread,
                     enum bt_mark mark, int64_t peer_tid, int64_t until, int64_t resumed)
{
    const struct bt_live_thread *peer = thread_of(process, peer_tid);
    int64_t from = thread->marked_until;
    if (until <= from)
        return;
    thread->marked_until = until;
    if (!peer || peer == thread)
        return;
    bt_mark_wait(bt_ring_chunk(&process->session->recording->ring, BT_QUEUE_STATES), thread,
                 &(struct bt_awaited){mark, .peer = peer->identity}, 0,
                 &(struct bt_event){from, until - from, .value = (double)(resumed - until)});
}

static void add_hold(struct bt_agent_process *process, struct bt_live_thread *thread,
                     const struct bt_wire_hold *hold, int64_t resumed)
{
    bool is_brief = hold->until - hold->since < SHORTEST_PART / 2;
    if (hold->since - thread->marked_until >= SHORTEST_PART)
        add_part(process, thread, BT_MARK_QUEUE_WAIT, hold->tid,
                 is_brief ? hold->until : hold->since, is_brief ? resumed : hold->since);
    add_part(process, thread, BT_MARK_LOCK_WAIT, hold->tid, hold->until, resumed);
}

static void add_holds(struct bt_agent_process *process, struct bt_live_thread *thread,
                      const struct bt_wire_wait *wait)
{
    const struct bt_recent_holds *recent = process->holds;
    size_t count = recent ? recent->count : 0;
    for (size_t i = count - BT_MIN(count, BT_REMEMBERED_HOLDS); i < count; i++) {
        const struct bt_wire_hold *hold = &recent->holds[i % BT_REMEMBERED_HOLDS];
        if (hold->object == wait->object && hold->until < wait->woken && hold->since < hold->until)
            add_hold(process, thread, hold, hold->until);
    }
    add_hold(process, thread,
             &(struct bt_wire_hold){wait->object, BT_MIN(wait->held_since, wait->woken),
                                    wait->woken, .tid = wait->peer},
             wait->end);
}

static void add_marks(struct bt_agent_process *process, struct bt_live_thread *thread,
                      const struct bt_wire_wait *wait)
{
    bool is_retry = wait->kind == BT_WIRE_FOR_SIGNAL && wait->object == thread->may_retry_on &&
                    wait->start - thread->last_told_at < LONGEST_RETRY;
    if (!is_retry)
        thread->marked_until = BT_MAX(thread->marked_until, wait->start);
    bool was_held_up = wait->peer && wait->end - wait->woken > LONGEST_RESUMING;
    thread->may_retry_on = was_held_up ? 0 : wait->object;
    thread->last_told_at = wait->end;
    if (wait->peer && wait->kind == BT_WIRE_FOR_LOCK)
        add_holds(process, thread, wait);
    else if (wait->peer)
        add_part(process, thread,
                 wait->kind == BT_WIRE_FOR_THREAD ? BT_MARK_JOIN_WAIT : BT_MARK_SIGNAL_WAIT,
                 wait->peer, wait->woken, wait->end);
}

static void take_wait(struct bt_agent_process *process, const struct bt_agent_record *record)
{
    struct bt_recording *recording = process->session->recording;
    const struct bt_wire_wait *wait = &record->wait.told;
    struct bt_live_thread *thread = thread_of(process, wait->tid);
    if (!thread || wait->end > record->time)
        return;
    add_marks(process, thread, wait);
    struct bt_range asleep = {wait->start, wait->end};
    if (process->session->timer) {
        if (wait->peer && wait->end - wait->woken > LONGEST_WAKING)
            asleep.to = wait->woken;
        bt_timer_note_sleep(process->session->timer, thread, asleep);
        /* The estimate may now add edges at this wait, and must keep what a poll read since. */
        thread->wait_is_confirmed |= thread->wait_read_at > asleep.from;
    }
    if (!record->wait.stack_size)
        return;
    const struct bt_address_space *space = &thread->process->space;
    struct bt_registers registers;
    bt_registers_from_sp_and_pc(&registers, bt_address_space_architecture(space), wait->sp,
                                wait->pc);
    bt_registers_set_frame_pointer(&registers, wait->frame_pointer);
    struct bt_unwound unwound = bt_unwind(recording->unwinder, space, &registers,
                                          record->wait.stack, record->wait.stack_size);
    bt_tell_wait_stack(recording, thread, asleep, &unwound);
}

void bt_waits_take(struct bt_agent_process *process, const struct bt_agent_record *record)
{
    if (record->type == BT_WIRE_WAIT) {
        take_wait(process, record);
    } else if (record->type == BT_WIRE_STRETCH && record->stretch.end <= record->time) {
        bt_loops_take_stretch(process, &record->stretch);
    } else if (record->type == BT_WIRE_HOLD) {
        if (!process->holds)
            process->holds = bt_new(struct bt_recent_holds);
        process->holds->holds[process->holds->count++ % BT_REMEMBERED_HOLDS] = record->hold;
    }
}
