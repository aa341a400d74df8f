#include "daemon/agent/sampling/sample.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/clock.h"
#include "daemon/agent/sampling/go_runtime.h"
#include "daemon/agent/sampling/mappings.h"
#include "daemon/agent/sampling/sample_ring.h"
#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/sandbox.h"

#include <stdlib.h>
#include <sys/uio.h>

#define LONGEST_OTHER_STACK (BT_WIRE_LONGEST_STACK / 4)

/* The kernel's id for the calling thread's time in user mode. That advances only on a tick which
 * finds the thread there, so a timer on it never expires within a system call. */
#define CLOCK_OF_USER_TIME (-3)

static int64_t sampling_interval;
static bool counts_user_time;

void bt_samples_start(int64_t interval)
{
    sampling_interval = interval;
    counts_user_time = getenv(BT_VARIABLE_USER_TIME);
}

clockid_t bt_samples_clock(void)
{
    return counts_user_time ? CLOCK_OF_USER_TIME : CLOCK_THREAD_CPUTIME_ID;
}

/* Of a coroutine's stack or a signal stack, the end is not known. The kernel's copy stops at the
 * first page that is not there, where ours would crash. Returns the size copied. */
static uint32_t copy_other_stack(const struct bt_ring *pen, pid_t tid, uintptr_t sp, size_t size)
{
    size_t start = pen->head & pen->mask, to_end = (pen->mask + 1 - start) * sizeof(uint64_t);
    size_t first = size < to_end ? size : to_end;
    struct iovec to[] = {{pen->words + start, first}, {pen->words, size - first}};
    struct iovec from = {(void *)sp, size};
    long copied = bt_call(BT_CALL_READ_MEMORY, tid, (long)to, (long)&from);
    return copied > 0 ? (uint32_t)copied : 0;
}

static bool is_on_own_stack(const struct bt_sampled_thread *thread, uintptr_t sp)
{
    return sp >= thread->stack_low && sp < thread->stack_high;
}

/* Follows the frame pointers up the thread's own stack. Returns how many records there are, up to
 * `most`, and gives `pen` their return addresses unless it is NULL. */
static uint32_t follow_records(const struct bt_sampled_thread *thread, uintptr_t lowest,
                               uintptr_t record, uint32_t most, struct bt_ring *pen)
{
    uint32_t count = 0;
    for (; count < most && record >= lowest && record % sizeof record == 0 &&
           record <= thread->stack_high - 2 * sizeof record;
         count++) {
        const uintptr_t *words = (const uintptr_t *)record;
        if (pen)
            bt_ring_put(pen, words[1]);
        lowest = record + 2 * sizeof record;
        record = words[0];
    }
    return count;
}

/* The bytes to copy of the stack that a handler on the program's signal stack has interrupted. */
static uint32_t interrupted_size(const struct bt_sampled_thread *thread, uintptr_t sp)
{
    if (!bt_stack_holds(&thread->program_stack, sp) || is_on_own_stack(thread, sp) ||
        !is_on_own_stack(thread, thread->interrupted_sp))
        return 0;
    size_t size = thread->stack_high - thread->interrupted_sp;
    size_t most = BT_WIRE_LONGEST_STACK - LONGEST_OTHER_STACK;
    return (uint32_t)(size < most ? size : most) & ~7U;
}

static bool write_sample(struct bt_ring *ring, const struct bt_sampled_thread *thread,
                         const ucontext_t *context)
{
    const struct bt_wire_header *header = ring->header;
    struct bt_wire_sample sample;
    uintptr_t sp = bt_registers_from_context(&sample.registers, context);
    sample.weight = thread->cpu_time - thread->accounted;
    sample.cpu_time = thread->cpu_time;
    sample.tid = (uint32_t)thread->tid;
    sample.unloads = header->unloads;
    sample.is_on_other_stack = !is_on_own_stack(thread, sp);
    size_t size = thread->stack_high - sp;
    if (sample.is_on_other_stack)
        size = header->may_read_stacks && !header->has_unseen_filter ? LONGEST_OTHER_STACK : 0;
    sample.stack_size = size < BT_WIRE_LONGEST_STACK ? (uint32_t)size : BT_WIRE_LONGEST_STACK;
    uintptr_t record = (uintptr_t)sample.registers.values[BT_NATIVE_FRAME_POINTER];
    sample.chain_count = follow_records(thread, sp, record,
                                        size > sample.stack_size ? BT_WIRE_LONGEST_CHAIN : 0, NULL);
    sample.interrupted_sp = thread->interrupted_sp;
    sample.interrupted_size = interrupted_size(thread, sp);

    struct bt_ring pen;
    uint32_t heading = (uint32_t)(sizeof sample + sample.chain_count * sizeof(uint64_t));
    if (!bt_sample_ring_begin(ring, BT_WIRE_SAMPLE,
                              heading + sample.interrupted_size + sample.stack_size, &pen))
        return false;
    uint32_t start = pen.head;
    pen.head += sizeof sample / sizeof(uint64_t);
    follow_records(thread, sp, record, sample.chain_count, &pen);
    pen.head = start + heading / sizeof(uint64_t);
    bt_ring_put_bytes(&pen, (const void *)thread->interrupted_sp, sample.interrupted_size);
    if (!sample.is_on_other_stack)
        bt_ring_put_bytes(&pen, (const void *)sp, sample.stack_size);
    else if (sample.stack_size)
        sample.stack_size = copy_other_stack(&pen, thread->tid, sp, sample.stack_size);
    pen.head = start;
    bt_ring_put_bytes(&pen, &sample, sizeof sample);
    bt_sample_ring_commit(ring);
    return true;
}

/* The monitor may have been busy as the process began, or the process out of descriptors. */
static struct bt_ring *ring_to_write_to(void)
{
    if (bt_ring_of_samples() || !bt_ring_may_be_had(BT_RING_FOR_SAMPLES))
        return bt_ring_of_samples();
    bt_sandbox_look();
    return bt_sample_ring_open();
}

/* Time in the kernel is left out of the weights, since nobody knows which call it was spent in.
 * Ticks are charged whole, so their count is believed only as far as the true time goes. */
static void add_cpu_time(struct bt_sampled_thread *thread, int64_t counted)
{
    const struct bt_ring *ring = counts_user_time ? bt_ring_of_samples() : NULL;
    int64_t now = ring && !ring->header->has_unseen_filter ? bt_thread_cpu_time(0) : 0;
    int64_t passed = now > thread->cpu_time ? now - thread->cpu_time : counted;
    int64_t left_out = passed - counted > -thread->left_out ? passed - counted : -thread->left_out;
    thread->cpu_time += passed;
    thread->accounted += left_out;
    thread->left_out += left_out;
}

/* A late sample makes the next one earlier, but by no more than one interval. */
static bool is_due(struct bt_sampled_thread *thread)
{
    if (thread->cpu_time < thread->due)
        return false;
    int64_t next = thread->due + sampling_interval;
    thread->due = next > thread->cpu_time ? next : thread->cpu_time;
    return true;
}

bool bt_take_sample(const siginfo_t *info, ucontext_t *context)
{
    struct bt_sampled_thread *thread =
        info->si_code == SI_TIMER
            ? bt_thread_by_index((uint32_t)info->si_value.sival_int - BT_TIMER_VALUE)
            : NULL;
    if (!thread || !thread->is_armed)
        return thread;
    /* A bare system call has taken the agent's stack away. The return puts it back. */
    if (!context->uc_stack.ss_size) {
        thread->program_stack.ss_size = 0;
        context->uc_stack = bt_thread_signal_stack(thread);
    }
    add_cpu_time(thread, (1 + (int64_t)info->si_overrun) * BT_TIMER_PERIOD);
    if (!is_due(thread))
        return true;
    struct bt_ring *ring = ring_to_write_to();
    if (ring && ring->header->is_closed) {
        thread->is_armed = false;
        if (!ring->header->has_unseen_filter)
            bt_call(BT_CALL_SET_TIMER, thread->timer, (long)(long[4]){0});
    } else if (ring) {
        ring->header->at_work++;
        if (!write_sample(ring, thread, bt_context_before_go_handler(context)))
            bt_ring_count_loss(ring);
        ring->header->at_work--;
        bt_mappings_note_addresses();
    }
    thread->accounted = thread->cpu_time;
    return true;
}
