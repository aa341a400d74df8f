/* What /proc tells any user about how a thread has been scheduled. Each of these returns false, or
 * adds nothing, once the thread has gone. */
#pragma once

#include "daemon/sources/procfs.h"

/* Totals in ns since the thread began. `running` lags by up to a tick while the thread is on a CPU,
 * and `waiting` grows only as a wait for one ends. */
struct bt_schedule_totals {
    int64_t running;
    int64_t waiting;
};

/* The file stays open where a descriptor can be spared. */
bool bt_schedule_totals_read(struct bt_proc_file *file, pid_t pid, pid_t tid,
                             struct bt_schedule_totals *totals);

struct bt_task_status {
    char name[16];
    char state;            /* R, S, D, T, Z... */
    pid_t inner_tid;       /* in its own PID namespace */
    uint64_t sleeps;       /* how often it has blocked */
    uint64_t preemptions;  /* how often it has left a CPU otherwise */
    uint64_t library_size; /* changes with nearly every dlopen and dlclose */
    uint64_t blocked_signals;
    uint32_t filters; /* of seccomp; before Linux 5.9, 1 for any number */
};

bool bt_task_status_read(pid_t pid, pid_t tid, struct bt_task_status *status);
/* The same, with a file that stays open likewise. */
bool bt_task_status_poll(struct bt_proc_file *file, pid_t pid, pid_t tid,
                         struct bt_task_status *status);

/* Appends the processes that a thread has started. Not every kernel tells. */
void bt_task_list_children(pid_t pid, pid_t tid, bt_pids *children);
