#include "daemon/agent/sampler.h"

#include "daemon/agent/clock.h"
#include "daemon/agent/hidden_signal.h"
#include "daemon/agent/monitor.h"
#include "daemon/agent/ring.h"

#include <pthread.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Early, so that a thread of a millisecond can be caught by a tick. */
#define FIRST_SAMPLE_AFTER (100 * BT_MICROSECOND)
#define LONGEST_WAIT_AT_EXIT BT_SECOND
/* The kernel maps nothing else this close below the main stack, whatever its limit. */
#define MAIN_STACK_GAP ((uintptr_t)64 << 20)
/* More than libc's frames above a thread's first function, and than its data above pthread_self. */
#define LIBC_FRAMES 1024
#define LIBC_THREAD_DATA 8192

static BT_PER_THREAD struct {
    bool has_timer;
    bool is_introduced;
    int timer;
    pid_t tid; /* another in the child of a bare clone, where the rest is the parent's */
    uintptr_t stack_low, stack_high; /* all between them may be read */
    int64_t started;
    int64_t accounted; /* the CPU time that samples stand for so far */
    struct bt_ring *ring;
} own;

static int64_t interval;
static pthread_key_t at_thread_exit;

bool bt_sampler_is_on(void)
{
    return interval && bt_rings_are_wanted(BT_WIRE_SAMPLES);
}

/* Through this one the monitor speaks to the whole process. NULL when there is none yet. */
static struct bt_wire_header *first_header(void)
{
    const struct bt_ring *ring = bt_ring_at(0);
    return ring ? ring->header : NULL;
}

static void stop_timer(void)
{
    if (own.has_timer)
        syscall(SYS_timer_delete, own.timer);
    own.has_timer = false;
}

/* A thread takes a ring only once it has something to say. */
static bool prepare_ring(int64_t now)
{
    if (!own.ring)
        own.ring = bt_ring_take(BT_RING_FOR_SAMPLES);
    if (own.ring && !own.is_introduced)
        own.is_introduced = bt_ring_introduce_thread(own.ring, now, own.started);
    return own.is_introduced;
}

/* Of a coroutine's stack or a signal stack, the end is not known. The kernel's copy stops at the
 * first page that is not there, where ours would crash. Returns the size copied. */
static size_t copy_foreign_stack(struct bt_ring *ring, uintptr_t sp, size_t size)
{
    size_t start = ring->head & ring->mask, to_end = (ring->mask + 1 - start) * sizeof(uint64_t);
    size_t first = size < to_end ? size : to_end;
    struct iovec to[] = {{ring->words + start, first}, {ring->words, size - first}};
    struct iovec from = {(void *)sp, size};
    long copied = syscall(SYS_process_vm_readv, own.tid, to, 2L, &from, 1L, 0L);
    size = copied > 0 ? (size_t)copied : 0;
    ring->head += (uint32_t)((size + 7) / 8);
    return size;
}

static bool write_sample(struct bt_ring *ring, int64_t now, const struct bt_wire_sample *sample,
                         uintptr_t sp)
{
    bool is_own_stack = sp >= own.stack_low && sp < own.stack_high;
    size_t size = is_own_stack ? own.stack_high - sp : BT_WIRE_LONGEST_STACK / 4;
    if (size > BT_WIRE_LONGEST_STACK)
        size = BT_WIRE_LONGEST_STACK;
    if (!bt_ring_has_room(ring, bt_wire_words((uint32_t)(sizeof *sample + size))))
        return false;
    bt_ring_put(ring, bt_wire_opening(BT_WIRE_SAMPLE, 0, now));
    uint64_t *payload_size = &ring->words[ring->head++ & ring->mask];
    bt_ring_put_bytes(ring, sample, sizeof *sample);
    if (is_own_stack)
        bt_ring_put_bytes(ring, (const void *)sp, size);
    else
        size = copy_foreign_stack(ring, sp, size);
    *payload_size = sizeof *sample + size;
    bt_ring_publish(ring);
    return true;
}

static void take_sample(const ucontext_t *context)
{
    if (!own.has_timer)
        return;
    const struct bt_wire_header *header = first_header();
    if (!bt_sampler_is_on() || (header && header->is_closed)) {
        stop_timer();
        return;
    }
    int64_t now = bt_clock_ask_kernel(CLOCK_MONOTONIC);
    struct bt_wire_sample sample = {.cpu_time = bt_clock_ask_kernel(CLOCK_THREAD_CPUTIME_ID)};
    sample.weight = sample.cpu_time - own.accounted;
    own.accounted = sample.cpu_time;
    uintptr_t sp = bt_registers_from_context(&sample.registers, context);
    if (!prepare_ring(now) || !write_sample(own.ring, now, &sample, sp))
        bt_ring_count_loss(own.ring, BT_WIRE_SAMPLES);
}

/* The kernel looks at a CPU-time timer on its tick, and only while the thread runs. The signal is
 * raised on the way back to user mode, so it interrupts no call that blocks. */
static void start_timer(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = BT_HIDDEN_SIGNAL};
    event.sigev_value.sival_int = BT_HIDDEN_SIGNAL_VALUE;
    event._sigev_un._tid = own.tid = (pid_t)syscall(SYS_gettid);
    if (syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &own.timer) != 0)
        return;
    own.accounted = bt_clock_ask_kernel(CLOCK_THREAD_CPUTIME_ID);
    own.has_timer = true;
    pthread_setspecific(at_thread_exit, &own);
    bt_hidden_signal_unblock();
    long period_and_first[] = {(long)(interval / BT_SECOND), (long)(interval % BT_SECOND), 0,
                               FIRST_SAMPLE_AFTER};
    syscall(SYS_timer_settime, own.timer, 0, period_and_first, NULL);
}

/* Even a thread that was never sampled reports its CPU time, so that none goes missing. */
static void end_thread(void *unused)
{
    (void)unused;
    BT_KEEP_ERRNO;
    if (!own.has_timer || own.tid != syscall(SYS_gettid))
        return;
    own.has_timer = false;
    atomic_signal_fence(memory_order_seq_cst);
    syscall(SYS_timer_delete, own.timer);
    int64_t now = bt_clock_ask_kernel(CLOCK_MONOTONIC);
    struct bt_wire_cpu_time used = {bt_clock_ask_kernel(CLOCK_THREAD_CPUTIME_ID)};
    if (prepare_ring(now))
        bt_ring_write(own.ring, bt_wire_opening(BT_WIRE_THREAD_END, 0, now), &used, sizeof used);
    if (own.ring)
        bt_ring_give_back(own.ring);
    own.ring = NULL;
}

/* The first ring is made at once: it is how the monitor learns of the process. */
static void start_process(void)
{
    int64_t cpu_time = bt_clock_ask_kernel(CLOCK_THREAD_CPUTIME_ID);
    int64_t now = bt_clock_ask_kernel(CLOCK_MONOTONIC);
    own.started = now - cpu_time;
    prepare_ring(now);
    start_timer();
}

static void find_main_stack(void)
{
    struct rlimit limit;
    if (syscall(SYS_gettid) != getpid() || getrlimit(RLIMIT_STACK, &limit) != 0)
        return;
    /* The kernel puts these bytes just above the arguments and the first frame. */
    own.stack_high = getauxval(AT_RANDOM);
    own.stack_low = own.stack_high -
                    (limit.rlim_cur < MAIN_STACK_GAP ? (uintptr_t)limit.rlim_cur : MAIN_STACK_GAP);
}

void bt_sampler_start(void)
{
    long rate = bt_monitor_timer_rate();
    if (rate <= 0 || rate > BT_SECOND || pthread_key_create(&at_thread_exit, end_thread) != 0 ||
        !bt_hidden_signal_take(take_sample))
        return;
    /* A little off the round figure, so as not to beat with a frame rate. */
    interval = BT_SECOND / rate + BT_SECOND / rate / 97;
    find_main_stack();
    start_process();
}

void bt_sampler_restart_in_child(void)
{
    own.has_timer = own.is_introduced = false;
    own.ring = NULL;
    if (bt_sampler_is_on())
        start_process();
}

static bool has_written_addresses(void)
{
    struct bt_ring *ring;
    for (size_t i = 0; (ring = bt_ring_at(i)); i++)
        if (ring->use == BT_RING_FOR_CALLS ||
            ring->head * sizeof(uint64_t) > sizeof(struct bt_wire_sample))
            return true;
    return false;
}

/* Without perf, the monitor learns what is mapped where from /proc, which ends with the process. A
 * program so brief that the monitor has not looked yet would leave addresses without names. */
void bt_sampler_end(void)
{
    end_thread(NULL);
    const struct bt_wire_header *header = first_header();
    if (!header || !bt_sampler_is_on() || !has_written_addresses())
        return;
    int64_t deadline = bt_clock_ask_kernel(CLOCK_MONOTONIC) + LONGEST_WAIT_AT_EXIT;
    while (bt_sampler_is_on() && !header->knows_mappings && !header->is_closed &&
           bt_clock_ask_kernel(CLOCK_MONOTONIC) < deadline)
        syscall(SYS_nanosleep, (long[]){0, 200 * BT_MICROSECOND}, NULL);
}

int64_t bt_sampler_thread_cpu_time(void)
{
    return own.has_timer ? bt_clock_ask_kernel(CLOCK_THREAD_CPUTIME_ID) : 0;
}

void bt_sampler_start_thread(int64_t started, size_t stack_size)
{
    BT_KEEP_ERRNO;
    /* libc's data for a thread is at the top of the memory that holds its stack. */
    uintptr_t top = (uintptr_t)pthread_self(), frame = (uintptr_t)__builtin_frame_address(0);
    if (top > frame && top - frame < stack_size) {
        own.stack_low = top - stack_size + LIBC_THREAD_DATA;
        own.stack_high = top - frame > LIBC_FRAMES ? frame + LIBC_FRAMES : top;
    }
    own.started = started;
    start_timer();
}
