/* What the timer's signal does. It runs on the agent's own stack with every signal blocked, and
 * uses neither libc nor the thread pointer. On a thread's own stack it makes no system call, unless
 * the timers count only time in user mode. */
#pragma once

#include "daemon/agent/sampling/thread_table.h"

#include <time.h>
#include <ucontext.h>

/* The kernel looks at a CPU-time timer only on its tick, and counts the expiries in between. With a
 * period this short, that count gives the thread's CPU time without a system call. */
#define BT_TIMER_PERIOD 20000

/* What a timer's signal carries: this, plus its thread's index. */
#define BT_TIMER_VALUE 0x62740000

/* `interval` is in ns of CPU time. */
void bt_samples_start(int64_t interval);

/* The clock for a thread's timer. */
clockid_t bt_samples_clock(void);

/* False when the signal is not from one of the agent's timers. */
bool bt_take_sample(const siginfo_t *info, ucontext_t *context);
