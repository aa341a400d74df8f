/* The timer sampler, for where the kernel refuses perf: each thread has a timer on its own CPU
 * time, whose signal copies the registers and the stack to a ring. This starts and stops the
 * timers.
 */
#pragma once

#include "daemon/agent/sampling/thread_table.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/sandbox.h"

/* Timers must stop before one of these is forbidden. The vDSO may make the second. */
#define BT_CALLS_OF_A_SAMPLE                                                                       \
    (BT_CALL_BIT(BT_CALL_RETURN_FROM_SIGNAL) | BT_CALL_BIT(BT_CALL_READ_CLOCK))

/* Samples the calling thread, and those started later, if the monitor wants that. */
void bt_sampler_start(const struct bt_surroundings *surroundings);
void bt_sampler_restart_in_child(void);
/* At exit. */
void bt_sampler_end(void);

/* Where perf samples: keeps entries all the same, for the bounds of the calling thread's stack and
 * those of later threads. That takes no system call for each. */
void bt_sampler_follow_stacks(void);

/* For a thread's creator. NULL when the thread will have no entry. */
struct bt_sampled_thread *bt_sampler_prepare_thread(void);
/* For the new thread to call before its own function, once `stack_size` is set. */
void bt_sampler_start_thread(struct bt_sampled_thread *thread);

/* The calling thread's entry by its thread pointer, or NULL. */
struct bt_sampled_thread *bt_own_sampled_thread(void);

/* The calling thread's, or 0 when it is not sampled. */
int64_t bt_sampler_thread_cpu_time(void);

/* The rest are async-signal-safe. */

/* Stops all timers, or with BT_OBSTACLE_NONE starts them again. */
void bt_sampler_set_obstacle(enum bt_wire_obstacle obstacle);
/* The same for good. */
void bt_sampler_stop(enum bt_wire_obstacle obstacle);
/* The same for a moment, of which the monitor is not told. */
void bt_sampler_hold(bool is_held);

/* Stops the calling thread's timer while the program has its signal blocked, by a call that libc
 * would have refused. Else the signal would be found pending, and be given all that time. */
void bt_sampler_follow_mask(void);

/* At _exit: tells the calling thread's CPU time. */
void bt_sampler_note_exit(void);

/* For good, for the calling thread. */
void bt_sampler_give_up(struct bt_sampled_thread *thread, enum bt_wire_obstacle obstacle);
