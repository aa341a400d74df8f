/* A recording: one program's processes and threads as they are now, and the ring of their past.
 *
 * This is all that feeds (feed.h) can reach. They tell it what happened, each thread's records in
 * order of time; lifecycle.h saves and ends it. Everything here is for the drain thread.
 */
#pragma once

#include "common/base/recording_options.h"
#include "common/unwind/unwinder.h"
#include "daemon/recorder/ring/ring.h"
#include "daemon/recorder/tracking/commands.h"

struct bt_live_process {
    pid_t pid;
    pid_t parent;
    uint64_t serial;
    char name[64];
    struct bt_command_history commands;
    struct bt_address_space space;
    struct bt_address_space former_space; /* for late records from before `exec_time` */
    int64_t exec_time;
    bool awaits_program; /* between an exec and its first mapping */
    size_t live_threads;
    size_t known_threads;
    pid_t inner_pid; /* in its own PID namespace; 0 until that is needed */
};

/* What a wait is for. */
struct bt_awaited {
    enum bt_mark mark; /* 0 when unknown */
    struct bt_identity peer;
    char *path; /* owned; NULL unless it is for a file */
    bool has_timeout;
};

/* The stack that the agent gave for a wait, until the wait's spans have ended. */
struct bt_told_stack {
    struct bt_range range;
    struct bt_frame *frames; /* with references to their images */
    size_t count;
    bool is_whole;
};

/* A thread that has ended can still be found for a second, for the sake of late records. Keep no
 * pointer to a thread or a process from one pass of the drain to the next. */
struct bt_live_thread {
    struct bt_identity identity; /* `end` is 0 while it lives */
    struct bt_live_process *process;

    /* The span in progress; see states.h. */
    enum bt_state state; /* 0 when unknown */
    int64_t since;
    int cpu;
    struct bt_identity peer;
    BT_ARRAY(struct bt_frame) wait_frames; /* with references to their images */
    bool wait_is_whole;
    bool
        wait_is_confirmed; /* the thread was asleep at `wait_read_at`, in whichever wait that was */
    int64_t wait_read_at;  /* when the stack was read, or that was tried; 0 for not yet */
    int64_t woken_at;      /* when its last blocked span ended */
    int64_t seen_asleep_at;
    int64_t seen_awake_at;     /* when it was found waiting only for a CPU; 0 for not */
    struct bt_awaited awaited; /* read with the stack */
    pid_t inner_tid;           /* in its own PID namespace; 0 until that is needed */

    /* Of the waits that the agent tells of; see agent_waits.c. */
    BT_ARRAY(struct bt_told_stack) told_stacks;
    int64_t marked_until;
    int64_t last_told_at;  /* when the latest ended */
    uint64_t may_retry_on; /* its object, if another wait there would continue it */

    struct bt_track_memo samples_track, states_track;
    uint64_t faulted_in; /* see samples.c */
    struct bt_outermost_frames outermost;
};

/* A capture that has been asked for and is not yet taken. */
struct bt_wanted_save {
    const char *trigger;
    int64_t time;
    int64_t due;
    struct bt_batch *batch; /* NULL when nobody waits for the answer */
};

/* A process that an agent saw ended by a signal. */
struct bt_told_death {
    pid_t pid;
    int signal;
};

typedef BT_ARRAY(struct bt_told_death) bt_told_deaths;

struct bt_recording {
    pid_t pid;
    bool is_held;     /* it waited before its exec, and was not attached to */
    bool is_spooling; /* its ring keeps nothing */
    struct bt_recording_options options;
    /* What each capture will say of itself. Feeds add warnings, and may change `program`. */
    struct bt_info info;
    /* Warnings alone: those of --time and --frame-at that a later library may change. */
    struct bt_info timing_warnings;
    struct bt_chunk_ring ring;
    struct bt_tap *tap; /* NULL unless somebody watches; see live/tap.h */
    struct bt_image_cache *images;
    struct bt_unwinder *unwinder;

    /* Set by the feed that samples. */
    const char *sampler;
    int64_t rate;
    uint32_t state_flags;    /* for the states' tracks: BT_TRACK_ESTIMATED, or 0 */
    struct bt_error refusal; /* why there is no sampler yet */
    bool is_asleep;          /* no thread has run for a while, and a pass comes when one does */
    int64_t urgent_until;    /* up to then, its samples must not wait long to be unwound */

    struct bt_map processes; /* pid to struct bt_live_process */
    struct bt_map threads;   /* tid to struct bt_live_thread */
    struct bt_commands commands;
    size_t live_threads;
    uint64_t serials;
    uint64_t thread_changes;
    uint64_t slow_samples;           /* those that a slow file cut short */
    int64_t preempted_time;          /* in the spans that have ended */
    struct bt_identity first_thread; /* what is measured for the program as a whole goes by it */
    bool name_follows_exec;          /* `env A=1 game` is named game */

    /* An automatic trigger is set, and nothing that it watches has been seen yet. */
    bool awaits_frame;
    bool awaits_loop;
    bool awaits_zone;
    /* The end of the latest slow frame of a start-up that is not yet over; or 0. */
    int64_t slow_startup_frame;

    bool agent_was_at_work;     /* as the program ended */
    bt_told_deaths told_deaths; /* in this pass */

    /* When the oldest work was submitted whose times the GPU may give in a moment; 0 for none. A
     * capture that was asked for since then waits. */
    int64_t gpu_awaited;

    BT_ARRAY(struct bt_wanted_save) wanted;
};

/* NULL when it is not part of the recording. */
static inline struct bt_live_thread *bt_find_thread(const struct bt_recording *recording, pid_t tid)
{
    return bt_map_get_pointer(&recording->threads, (uint64_t)tid);
}

static inline struct bt_live_process *bt_find_process(const struct bt_recording *recording,
                                                      pid_t pid)
{
    return bt_map_get_pointer(&recording->processes, (uint64_t)pid);
}

/* Visit every thread or process, ended ones too: start `*position` at 0, and add none meanwhile. */
struct bt_live_thread *bt_next_thread(const struct bt_recording *recording, size_t *position);
struct bt_live_process *bt_next_process(const struct bt_recording *recording, size_t *position);

/* The id under which /proc shows a living process's memory. That is its pid, until the first thread
 * has ended; then it is another thread's. */
pid_t bt_proc_id_of(const struct bt_recording *recording, const struct bt_live_process *process);

/* A living thread. When its birth was not seen, it is added, with its name and its process's
 * mappings from /proc. */
struct bt_live_thread *bt_meet_thread(struct bt_recording *recording, pid_t pid,
                                      pid_t tid) BT_RETURNS_NONNULL;

/* A new thread, or with another pid than its creator's, a new process. */
struct bt_live_thread *bt_fork_thread(struct bt_recording *recording,
                                      const struct bt_live_thread *creator, pid_t pid, pid_t tid,
                                      int64_t time) BT_RETURNS_NONNULL;

/* Empties the address space, and ends the process's other threads. */
void bt_exec_thread(struct bt_recording *recording, struct bt_live_thread *thread, const char *name,
                    int64_t time);
void bt_rename_thread(struct bt_recording *recording, struct bt_live_thread *thread,
                      const char *name);
/* The name that the program gave it for profilers, which stands before the kernel's. */
void bt_label_thread(struct bt_recording *recording, struct bt_live_thread *thread,
                     const char *label);
void bt_end_thread(struct bt_recording *recording, struct bt_live_thread *thread, int64_t time);

/* Enters a change of its command line for its threads, but for those that an exec has ended. */
void bt_revise_process(struct bt_recording *recording, struct bt_live_process *process);

void bt_map_code(struct bt_recording *recording, struct bt_live_thread *thread,
                 const struct bt_mapping *mapping);

/* Ends the threads that are no longer there, for when their exits may have been missed. */
void bt_end_vanished_threads(struct bt_recording *recording, int64_t time);

/* Forgets the threads that ended up to `time`; with INT64_MAX, all. */
void bt_forget_threads(struct bt_recording *recording, int64_t time);

/* A thread that is not recorded, by its name in /proc. False when it has gone. */
bool bt_identify_foreign(pid_t pid, pid_t tid, struct bt_identity *identity);

/* Each kind of mark has a track of its own, so only marks of one kind must come in order. */
void bt_recording_mark(struct bt_recording *recording, enum bt_mark mark, struct bt_range span,
                       double value);

/* A reading of a counter, which covers `span`. `thread` is NULL for the machine. */
void bt_recording_count(struct bt_recording *recording, const struct bt_identity *thread,
                        const char *name, const char *unit, struct bt_range span, double value);

/* Asks for a capture of the window up to `time`, which is taken when --after has passed. `trigger`
 * is a static string. A recording that spools ignores it. */
void bt_recording_trigger(struct bt_recording *recording, const char *trigger, int64_t time);
