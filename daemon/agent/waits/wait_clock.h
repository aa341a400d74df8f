/* The clock of waits and event loops. Most waits are too brief to be told of, so their cost is that
 * of reading it. Async-signal-safe; it makes no system call, and leaves errno alone. */
#pragma once

#include "daemon/agent/agent.h"
#include "daemon/agent/clock.h"
#include "daemon/agent/system/calls.h"

struct bt_wait_clock {
    struct bt_fast_clock fast;
    int64_t latest;
    bool is_in_use; /* a signal handler that finds this set asks the kernel */
};

extern __attribute__((visibility("hidden"))) BT_PER_THREAD struct bt_wait_clock bt_own_wait_clock;

/* Finds out whether the CPU's counter will do, which takes system calls. */
void bt_wait_clock_start(void);

/* Whether a thread's clock may be read. The vDSO may turn to a system call, and PR_SET_TSC makes
 * both that and the counter fatal. */
static inline bool bt_wait_clock_is_allowed(void)
{
    return !(bt_calls_forbidden() & BT_CALL_BIT(BT_CALL_READ_CLOCK));
}

int64_t bt_wait_clock_renew(void);

/* CLOCK_MONOTONIC, give or take a fraction of a microsecond. It never steps back in one thread. */
static inline __attribute__((always_inline)) int64_t bt_wait_clock_read(void)
{
    struct bt_wait_clock *clock = &bt_own_wait_clock;
    int64_t time;
    if (BT_UNLIKELY(clock->is_in_use))
        return bt_clock_ask_kernel();
    clock->is_in_use = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (!clock->fast.reach || !bt_fast_clock_bridge(&clock->fast, &time))
        time = bt_wait_clock_renew();
    time = clock->latest = time > clock->latest ? time : clock->latest;
    atomic_signal_fence(memory_order_seq_cst);
    clock->is_in_use = false;
    return time;
}
