/* CLOCK_MONOTONIC at the price of one read of the CPU's counter.
 *
 * The counter only bridges a fraction of a millisecond from the last true reading. So neither a
 * suspend nor a slewed clock can make the times drift, and the rings hold plain nanoseconds.
 */
#pragma once

#include "common/base/clock.h"

#include <stdbool.h>
#include <sys/types.h>

/* One thread's. All zeros is ready. Readings may step back by some nanoseconds. */
struct bt_fast_clock {
    uint64_t ticks; /* the counter at the last true reading */
    int64_t time;
    uint64_t reach;          /* ticks that may be bridged; 0 until the scale is known */
    uint64_t scale;          /* ns a tick, shifted left by BT_CLOCK_SCALE_BITS */
    uint64_t measured_ticks; /* the true reading at which the scale was last measured */
    int64_t measured_time;
    int64_t span; /* the longest measurement that was believed */
    bool uses_counter;
    bool has_asked;
};

#define BT_CLOCK_SCALE_BITS 24

static inline uint64_t bt_counter_read(void)
{
#if defined __x86_64__ || defined __i386__
    return __builtin_ia32_rdtsc();
#elif defined __aarch64__
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
    return 0;
#endif
}

int64_t bt_fast_clock_renew(struct bt_fast_clock *clock);

/* For a clock that has a `reach`. False when it needs a true reading. */
static inline bool bt_fast_clock_bridge(const struct bt_fast_clock *clock, int64_t *time)
{
    uint64_t passed = bt_counter_read() - clock->ticks;
    *time = clock->time + (int64_t)(passed * clock->scale >> BT_CLOCK_SCALE_BITS);
    return passed < clock->reach;
}

static inline int64_t bt_fast_clock_read(struct bt_fast_clock *clock)
{
    int64_t time;
    return clock->reach && bt_fast_clock_bridge(clock, &time) ? time : bt_fast_clock_renew(clock);
}

void bt_clock_start(void);

/* CLOCK_MONOTONIC from the vDSO, without libc or the thread pointer. */
int64_t bt_clock_ask_kernel(void);

/* Of any thread of the process, or with 0 of the calling one. 0 when it cannot be had. */
int64_t bt_thread_cpu_time(pid_t tid);
