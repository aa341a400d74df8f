/* A machine that does exactly what a test says, on a clock that only the test moves.
 *
 * What its threads do is stored as a real one would give it: as records in perf's rings
 * (fake_perf.h), words in the agent's (fake_agent.h) and files in a /proc (fake_proc.h). Their code
 * is the test program's own, so it has names.
 */
#pragma once

#include "common/capture/event.h"
#include "common/symbols/image_cache.h"
#include "daemon/sources/system.h"

/* The first that is given out. Above the kernel's highest, so the real /proc has nothing to say. */
#define FAKE_PID 0x500000
#define FAKE_START (1000 * BT_SECOND)
#define FAKE_MEMORY 0x100000
#define FAKE_MOST_THREADS 4096
#define FAKE_MOST_CPUS 64

/* What a real sample has brought. */
struct fake_stack {
    const uint64_t *registers; /* as perf lays them out */
    const void *bytes;
    size_t size;
};

struct fake_thread {
    pid_t pid, tid, parent;
    char name[16];
    enum bt_state state; /* 0 once it has ended */
    int cpu;
    uintptr_t pc;
    const struct fake_stack *stack; /* for perf's samples; with NULL they have only the pc */
    int64_t running, waiting;       /* ns so far */
    uint64_t sleeps, preemptions;
    char call[64];   /* the number and arguments of the one that it is blocked in; may be empty */
    bool is_changed; /* since /proc was written */
};

struct fake_machine {
    _Atomic int64_t now;
    const char *online;     /* the CPUs, as in /sys */
    struct bt_mapping code; /* every process's */
    uint32_t memory[64];    /* likewise, at FAKE_MEMORY */
    size_t thread_count;
    struct fake_thread threads[FAKE_MOST_THREADS];
};

extern struct fake_machine fake;

/* Places for a thread to be. */
void work(void);
void other_work(void);
void nap(void);

/* Begins anew, with no process. `root` is an empty folder. Fills in all of `system` but `wait`. */
void fake_reset(const char *root, struct bt_system *system);

static inline struct fake_thread *fake_thread(pid_t tid)
{
    return &fake.threads[tid - FAKE_PID];
}

/* A process that nobody's events follow, asleep in nap(). */
pid_t fake_spawn(const char *name);
/* These two wait for their creator's CPU. */
pid_t fake_start_thread(pid_t creator);
pid_t fake_fork(pid_t creator);

/* It runs work() from now on. */
void fake_exec(pid_t pid, const char *name);
/* Gives it a CPU, on which it runs that code. */
void fake_run(pid_t tid, int cpu, void (*code)(void));
/* Takes it off its CPU: blocked in nap(), or preempted. */
void fake_leave(pid_t tid, enum bt_state state);
void fake_exit(pid_t tid);

/* Moves the clock. A thread is sampled at most once. */
void fake_tick(int64_t duration);
