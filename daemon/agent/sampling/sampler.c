#include "daemon/agent/sampling/sampler.h"

#include "daemon/agent/clock.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/sampling/mappings.h"
#include "daemon/agent/sampling/sample.h"
#include "daemon/agent/sampling/sample_ring.h"
#include "daemon/agent/sampling/signal_stack.h"
#include "daemon/agent/sampling/signals.h"
#include "daemon/agent/system/memory.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>

/* The kernel maps nothing else this close below the main stack, whatever its limit. */
#define MAIN_STACK_GAP ((uintptr_t)64 << 20)
/* More than libc's frames above a thread's first function, and than its data above pthread_self. */
#define LIBC_FRAMES 1024
#define LIBC_THREAD_DATA 8192

#define CALLS_OF_A_THREAD                                                                          \
    (BT_CALLS_OF_A_SAMPLE | BT_CALL_BIT(BT_CALL_GET_TID) | BT_CALL_BIT(BT_CALL_SIGNAL_STACK) |     \
     BT_CALL_BIT(BT_CALL_CREATE_TIMER) | BT_CALL_BIT(BT_CALL_SET_TIMER) |                          \
     BT_CALL_BIT(BT_CALL_READ_THREAD_CLOCK))

static BT_PER_THREAD struct bt_sampled_thread *own;

static pthread_key_t at_thread_exit;
static _Atomic enum bt_wire_obstacle process_obstacle;
static atomic_uint holds;
static atomic_bool is_stopped, has_threads, follows_stacks_only;

static bool is_on(void)
{
    const struct bt_ring *ring = bt_ring_of_samples();
    return bt_signals_are_taken() && !(ring && ring->header->is_closed);
}

/* The monitor looks for unseen filters too, which spares the agent a look of its own. */
static bool may_call(void)
{
    const struct bt_ring *ring = bt_ring_of_samples();
    return !bt_rings_are_inherited() && !(ring && ring->header->has_unseen_filter);
}

struct bt_sampled_thread *bt_own_sampled_thread(void)
{
    return own;
}

int64_t bt_sampler_thread_cpu_time(void)
{
    return own && own->has_timer && may_call() ? bt_thread_cpu_time(0) : 0;
}

/* ---- Telling the monitor ---- */

static void report(const struct bt_sampled_thread *thread, enum bt_wire_type type,
                   enum bt_wire_obstacle obstacle)
{
    struct bt_ring *ring = bt_ring_of_samples(), pen;
    struct bt_wire_thread news = {thread->tid, thread->started, .obstacle = obstacle};
    if (!ring || !thread->tid || process_obstacle == BT_OBSTACLE_FILTER || !may_call())
        return;
    news.cpu_time = type == BT_WIRE_THREAD_END ? bt_thread_cpu_time(0) : 0;
    bt_call(BT_CALL_GET_NAME, (long)news.name);
    if (!bt_sample_ring_begin(ring, type, sizeof news, &pen))
        return;
    bt_ring_put_bytes(&pen, &news, sizeof news);
    bt_sample_ring_commit(ring);
}

static void refuse(enum bt_wire_obstacle obstacle)
{
    const struct bt_ring *ring = bt_ring_of_samples();
    if (ring)
        ring->header->refusal = obstacle;
}

/* ---- Timers ---- */

/* The signal is raised in user mode or on the way back to it, so it interrupts no call. */
static void update_timer(struct bt_sampled_thread *thread)
{
    bool is_wanted = !process_obstacle && !holds && !thread->blocks_signal;
    if (!thread->has_timer || thread->is_armed == is_wanted || !is_on() || !may_call())
        return;
    /* A filter may forbid the clock. The timer's own count will do for stopping it. */
    int64_t cpu_time = bt_thread_cpu_time(thread->tid);
    if (is_wanted && !cpu_time)
        return;
    cpu_time = cpu_time ? cpu_time : thread->cpu_time;
    if (is_wanted) {
        thread->accounted += cpu_time - thread->paused_at;
        thread->cpu_time = cpu_time;
    }
    thread->paused_at = cpu_time;
    thread->is_armed = is_wanted;
    long period = is_wanted ? BT_TIMER_PERIOD : 0;
    if (bt_call(BT_CALL_SET_TIMER, thread->timer, (long)(long[]){0, period, 0, period}) != 0)
        thread->is_armed = !is_wanted;
}

static void update_timers(void)
{
    struct bt_sampled_thread *thread;
    for (uint32_t i = 0; (thread = bt_thread_by_index(i)); i++)
        update_timer(thread);
}

void bt_sampler_set_obstacle(enum bt_wire_obstacle obstacle)
{
    if (!is_stopped)
        process_obstacle = obstacle;
    const struct bt_ring *ring = bt_ring_of_samples();
    if (ring) {
        ring->header->known_filters = bt_sandbox_known_filters();
        ring->header->obstacle = process_obstacle;
    }
    update_timers();
}

void bt_sampler_stop(enum bt_wire_obstacle obstacle)
{
    bt_sampler_set_obstacle(obstacle);
    is_stopped = true;
}

void bt_sampler_hold(bool is_held)
{
    holds += is_held ? 1 : -1U;
    update_timers();
}

void bt_sampler_follow_mask(void)
{
    struct bt_sampled_thread *thread = is_on() && may_call() ? bt_signal_stack_owner() : NULL;
    uint64_t mask = 0;
    if (!thread || bt_is_borrowing_memory() ||
        bt_call(BT_CALL_SIGNAL_MASK, SIG_BLOCK, 0, (long)&mask) != 0)
        return;
    thread->blocks_signal = mask & BT_SIGNAL_BIT(BT_TIMER_SIGNAL);
    update_timer(thread);
}

static void start_timer(struct bt_sampled_thread *thread)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = BT_TIMER_SIGNAL};
    event.sigev_value.sival_int = (int)(BT_TIMER_VALUE + thread->index);
    event._sigev_un._tid = thread->tid;
    thread->accounted = thread->left_out = thread->due = thread->paused_at = 0;
    thread->has_timer =
        bt_call(BT_CALL_CREATE_TIMER, bt_samples_clock(), (long)&event, (long)&thread->timer) == 0;
    report(thread, BT_WIRE_THREAD, thread->has_timer ? BT_OBSTACLE_NONE : BT_OBSTACLE_NO_TIMER);
    update_timer(thread);
    update_timer(thread); /* in case another thread has just stopped all the others */
}

/* False when its signals may still come. */
static bool delete_timer(struct bt_sampled_thread *thread)
{
    bool was_armed = atomic_exchange(&thread->is_armed, false);
    if (!atomic_exchange(&thread->has_timer, false) || bt_rings_are_inherited())
        return true;
    return (may_call() && bt_call(BT_CALL_DELETE_TIMER, thread->timer) == 0) || !was_armed;
}

void bt_sampler_give_up(struct bt_sampled_thread *thread, enum bt_wire_obstacle obstacle)
{
    delete_timer(thread);
    report(thread, BT_WIRE_THREAD, obstacle);
}

/* ---- Threads ---- */

static bool can_sample_another(void)
{
    if (!bt_sample_ring_open() && bt_monitor_is_out_of_reach())
        return false;
    if (!(bt_calls_forbidden() & CALLS_OF_A_THREAD))
        return true;
    refuse(bt_sandbox_obstacle());
    return false;
}

static struct bt_sampled_thread *take_thread(void)
{
    if (!can_sample_another())
        return NULL;
    struct bt_sampled_thread *thread = bt_thread_take();
    if (thread)
        thread->started = bt_clock_ask_kernel();
    else
        refuse(bt_calls_forbidden() ? bt_sandbox_obstacle() : BT_OBSTACLE_NO_MEMORY);
    return thread;
}

struct bt_sampled_thread *bt_sampler_prepare_thread(void)
{
    if (!is_on())
        return follows_stacks_only ? bt_thread_take() : NULL;
    bt_agent_catch_up();
    if (atomic_exchange(&has_threads, true))
        bt_sandbox_glance();
    else
        bt_sandbox_look();
    return is_stopped ? NULL : take_thread();
}

static void begin_thread(struct bt_sampled_thread *thread)
{
    if (follows_stacks_only) {
        pthread_setspecific(at_thread_exit, own = thread);
        return;
    }
    long tid = bt_call(BT_CALL_GET_TID, 0);
    if (tid <= 0 || !bt_signal_stack_take(thread)) {
        refuse(bt_calls_forbidden() ? bt_sandbox_obstacle() : BT_OBSTACLE_SIGNAL_STACK);
        bt_thread_give_back(thread);
        return;
    }
    thread->tid = (pid_t)tid;
    own = thread;
    pthread_setspecific(at_thread_exit, thread);
    start_timer(thread);
}

void bt_sampler_start_thread(struct bt_sampled_thread *thread)
{
    /* libc's data for a thread is at the top of the memory that holds its stack. */
    uintptr_t top = (uintptr_t)pthread_self(), frame = (uintptr_t)__builtin_frame_address(0);
    if (top > frame && top - frame < thread->stack_size) {
        thread->stack_low = top - thread->stack_size + LIBC_THREAD_DATA;
        thread->stack_high = top - frame > LIBC_FRAMES ? frame + LIBC_FRAMES : top;
    }
    begin_thread(thread);
}

/* Even a thread that was never sampled reports its CPU time, so that none goes missing. An entry
 * whose stack the kernel may yet use is never given to another thread. */
static void end_thread(void *entry)
{
    struct bt_sampled_thread *thread = entry;
    bool is_quiet = delete_timer(thread);
    report(thread, BT_WIRE_THREAD_END, BT_OBSTACLE_NONE);
    if (!follows_stacks_only && (!is_quiet || !may_call() || !bt_signal_stack_release(thread)))
        return;
    own = NULL;
    bt_thread_give_back(thread);
}

/* ---- Processes ---- */

static void find_main_stack(struct bt_sampled_thread *thread)
{
    uint64_t limit = bt_limit_of(RLIMIT_STACK, 0);
    if (!limit || bt_call(BT_CALL_GET_TID, 0) != bt_call(BT_CALL_GET_PID, 0))
        return;
    /* The kernel puts the program's path at the very top, and these bytes above the first frame. */
    uintptr_t top = getauxval(AT_EXECFN) + LIBC_THREAD_DATA;
    thread->stack_high = getauxval(AT_RANDOM);
    if (top < thread->stack_high || top - thread->stack_high > MAIN_STACK_GAP)
        top = thread->stack_high;
    thread->stack_low = top - (limit < MAIN_STACK_GAP ? (uintptr_t)limit : MAIN_STACK_GAP);
}

void bt_sampler_follow_stacks(void)
{
    if (bt_signals_are_taken() || !bt_threads_use_bare_entries() ||
        pthread_key_create(&at_thread_exit, end_thread) != 0)
        return;
    follows_stacks_only = true;
    struct bt_sampled_thread *thread = bt_thread_take();
    if (thread) {
        find_main_stack(thread);
        begin_thread(thread);
    }
}

static void start_first_thread(bool blocks_signal)
{
    struct bt_sampled_thread *thread = take_thread();
    if (!thread)
        return;
    thread->started -= bt_thread_cpu_time(0);
    thread->blocks_signal = blocks_signal;
    find_main_stack(thread);
    begin_thread(thread);
}

void bt_sampler_start(const struct bt_surroundings *surroundings)
{
    long rate = bt_monitor_timer_rate();
    /* An emulator's own process is sampled, if it loads the agent. */
    if (rate <= 0 || rate > BT_SECOND || BT_ARCHITECTURE_NATIVE == BT_ARCHITECTURE_OTHER ||
        bt_signals_are_emulated(surroundings->caught_signals))
        return;
    bt_samples_start(BT_SECOND / rate);
    bt_mappings_start();
    bt_sample_ring_open();
    /* There a handler must return to where the kernel called it from, so it cannot be moved. */
    if (surroundings->has_shadow_stack)
        bt_sampler_stop(BT_OBSTACLE_SHADOW_STACK);
    else if (surroundings->has_tracer)
        bt_sampler_stop(BT_OBSTACLE_TRACER);
    else if (bt_calls_forbidden() & (CALLS_OF_A_THREAD | BT_CALL_BIT(BT_CALL_SIGNAL_MASK) |
                                     BT_CALL_BIT(BT_CALL_SIGNAL_ACTION)))
        bt_sampler_stop(bt_sandbox_obstacle());
    else if (pthread_key_create(&at_thread_exit, end_thread) == 0 && bt_signals_take())
        start_first_thread(surroundings->blocked_signals & BT_SIGNAL_BIT(BT_TIMER_SIGNAL));
}

/* The child has no timers, and of the threads only the calling one, with its signal stack. */
void bt_sampler_restart_in_child(void)
{
    struct bt_sampled_thread *thread;
    for (uint32_t i = 0; (thread = bt_thread_by_index(i)); i++) {
        thread->has_timer = thread->is_armed = false;
        thread->tid = 0;
        if (thread != own)
            bt_thread_give_back(thread);
    }
    holds = 0;
    has_threads = false;
    bt_mappings_forget();
    if (!bt_signals_are_taken() || !can_sample_another() || !own)
        return;
    bt_sampler_set_obstacle(process_obstacle);
    own->tid = (pid_t)bt_call(BT_CALL_GET_TID, 0);
    own->started = bt_clock_ask_kernel() - bt_thread_cpu_time(0);
    if (bt_signal_stack_owner() == own)
        start_timer(own);
    else
        refuse(BT_OBSTACLE_SIGNAL_STACK);
}

/* The thread pointer may be elsewhere. In the child of a vfork, a look would judge the parent by
 * the child's filters. */
void bt_sampler_note_exit(void)
{
    if (!bt_ring_of_samples() || !is_on() || !may_call() || bt_is_borrowing_memory())
        return;
    bt_sandbox_look();
    const struct bt_sampled_thread *thread = bt_signal_stack_owner();
    if (thread && thread->is_armed)
        report(thread, BT_WIRE_THREAD_END, BT_OBSTACLE_NONE);
}

/* The timer goes on, since other libraries' destructors may be yet to run. */
void bt_sampler_end(void)
{
    bt_sampler_note_exit();
    if (may_call())
        bt_mappings_send();
}
