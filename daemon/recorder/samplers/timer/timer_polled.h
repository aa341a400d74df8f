/* What the timer sampler knows of each process and thread. timer_sampler.c keeps it by polling, and
 * timer_records.c adds what the agent tells. */
#pragma once

#include "daemon/recorder/samplers/timer/timer_ledger.h"
#include "daemon/recorder/samplers/timer/timer_mappings.h"
#include "daemon/recorder/samplers/timer/timer_sampler.h"
#include "daemon/recorder/samplers/timer/timer_silence.h"
#include "daemon/recorder/samplers/timer/timer_states.h"

/* Lasts as long as any of its threads, for the main one may leave first. */
struct polled_process {
    pid_t pid;
    size_t threads;
    struct bt_timer_mappings mappings; /* with the agent's ring, and a thread that lives */
};

struct polled_thread {
    struct bt_timer_sampler *timer;
    struct polled_process *process;
    pid_t tid;
    uint64_t serial;
    struct bt_proc_file totals, status;
    int64_t cpu_time; /* at the last poll; -1 when that could not read it */
    int64_t sighted;  /* its CPU time when the agent last saw it */
    int64_t sampled;  /* the weight of its samples */
    bool has_run;     /* since its children were listed */
    struct bt_silence silence;
    struct bt_state_estimate estimate;
    int64_t missed_at; /* when it was found gone; it is ended once its last records are read */
};

struct bt_timer_sampler {
    struct bt_recording *recording;
    struct bt_series cpu;
    BT_ARRAY(struct polled_thread *) threads;
    struct bt_map threads_by_serial;
    struct bt_map processes; /* by pid */
    int64_t polled_at;
    int64_t listed_at;
    bool has_run; /* any process, since the last full listing */
    struct bt_proc_file newest_pid_file;
    pid_t newest_pid;
    struct bt_cpu_ledger ledger;
    struct bt_identity ended; /* stands for the threads whose time the ledger finds */
    int64_t missing_time;     /* that, and the time after the last sample of the rest */
};

static inline struct polled_thread *bt_polled_thread(const struct bt_timer_sampler *timer,
                                                     const struct bt_live_thread *thread)
{
    return thread ? bt_map_get_pointer(&timer->threads_by_serial, thread->identity.serial) : NULL;
}

static inline struct polled_process *bt_polled_process(const struct bt_timer_sampler *timer,
                                                       pid_t pid)
{
    return bt_map_get_pointer(&timer->processes, (uint64_t)pid);
}

/* The agent takes this as its cue to make no more system calls. */
static inline void bt_look_for_filter(struct bt_wire_header *agent,
                                      const struct bt_task_status *status)
{
    if (status->filters > agent->known_filters)
        agent->has_unseen_filter = 1;
}
