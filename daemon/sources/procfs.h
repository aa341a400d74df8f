/* What /proc and /sys say about processes and the machine. A process may end at any moment, so each
 * of these simply returns false, or adds nothing, when it cannot read. */
#pragma once

#include "daemon/sources/system.h"

typedef BT_ARRAY(pid_t) bt_pids;

/* Each appends. */
void bt_proc_list_processes(bt_pids *pids);
void bt_proc_list_threads(pid_t pid, bt_pids *tids);
/* The process, then its descendants other than the caller. */
void bt_proc_list_family(pid_t pid, bt_pids *family);
void bt_proc_read_arguments(pid_t pid, bt_texts *arguments);

/* A process of that group that has not ended, or 0. `likely` is tried first, unless it is 0. */
pid_t bt_proc_find_in_group(pid_t group, pid_t likely);

/* Opening a file of /proc costs more than reading it, so one that is polled stays open. All zeros
 * is ready. Always give it to the same function, with the same pid. */
struct bt_proc_file {
    int fd;
    bool is_open;
};

void bt_proc_file_deinit(struct bt_proc_file *file);

/* Whether one that has just been opened may stay open for speed. Those take at most half of the
 * limit, which may be a hard 1,024, so that any number of threads leaves room for what must be
 * open. */
bool bt_descriptor_can_be_spared(int fd);

/* The id that was last given to a process or a thread; 0 when it is unknown. */
pid_t bt_proc_newest_pid(struct bt_proc_file *file);

struct bt_proc_status {
    char name[64];
    char state; /* R, S, D, T, Z... */
    pid_t parent;
    uint64_t faults;           /* with those of the children that it has waited for */
    int64_t children_cpu_time; /* ns */
    int64_t started;           /* ns since boot */
    uint64_t resident;         /* bytes */
    bool has_memory;           /* false once it is exiting */
    int cpu;                   /* where it last ran */
    int wait_status;           /* once it is exiting; 0 also when it may not be read */
};

/* Of one thread; with `tid` 0, of the whole process. */
bool bt_proc_read_status(pid_t pid, pid_t tid, struct bt_proc_status *status);
bool bt_proc_poll_status(struct bt_proc_file *file, pid_t pid, struct bt_proc_status *status);

/* Bytes so far, with those of the children that it has waited for. */
struct bt_proc_io {
    uint64_t read, written;           /* through system calls, whatever was behind them */
    uint64_t disk_read, disk_written; /* to and from storage */
};

bool bt_proc_read_io(struct bt_proc_file *file, pid_t pid, struct bt_proc_io *io);

/* The ns that all threads of any process have run, or -1. Far cheaper than a file. */
int64_t bt_proc_cpu_time(pid_t pid);

/* Whether the process is seen not to have that file mapped at exactly that range. */
bool bt_proc_maps_other_file(pid_t pid, uint64_t start, uint64_t end, const char *path);

/* How far the process's CLOCK_MONOTONIC is ahead of the caller's, in a time namespace. */
bool bt_proc_read_clock_offset(pid_t pid, int64_t *offset);

enum bt_proc_sleep {
    BT_PROC_UNKNOWN,
    BT_PROC_FORBIDDEN,
    BT_PROC_PRIVATE, /* the process is not dumpable, or is another user's */
    BT_PROC_AWAKE,   /* on a CPU, or waiting for one */
    BT_PROC_ASLEEP,
};

/* Where a sleeping thread stands. */
struct bt_proc_call {
    long number; /* -1 in a page fault */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* Whether a thread is asleep; if so, fills in `call`. */
enum bt_proc_sleep bt_proc_read_sleep(pid_t pid, pid_t tid, struct bt_proc_call *call);

/* Clock ticks, summed over the CPUs since boot. */
bool bt_proc_read_machine_ticks(struct bt_proc_file *file, uint64_t *busy, uint64_t *total);

/* How many processes the kernel has killed for lack of memory, the machine's or a control group's.
 * Always 0 before Linux 4.13. */
uint64_t bt_proc_count_memory_kills(struct bt_proc_file *file);

/* The processor's model, or "". The caller frees it. */
char *bt_proc_processor_name(void);
