/* The timer sampler, for where the kernel refuses perf: each thread has a timer on its own CPU
 * time, whose signal handler copies the registers and the stack to a ring. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Samples the calling thread, and those started later, if the monitor wants that. */
void bt_sampler_start(void);
void bt_sampler_restart_in_child(void);
/* At exit. */
void bt_sampler_end(void);

bool bt_sampler_is_on(void);

/* For a new thread to call before its own function. */
void bt_sampler_start_thread(int64_t started, size_t stack_size);

/* The calling thread's, or 0 when it is not sampled. */
int64_t bt_sampler_thread_cpu_time(void);
