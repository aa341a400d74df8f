/* Stands in for perf and /proc: one process, whose threads inherit events as the kernel's do. */
#pragma once

#include "daemon/sources/perf_event.h"

/* Above the kernel's highest, so that the real /proc has nothing to say. */
#define FAKE_PID 0x500000

struct fake_kernel {
    const char *online; /* as in /sys */
    /* Called after each descriptor is opened, with how many there have been. */
    void (*on_open)(size_t count);
    const struct bt_perf_rings *rings; /* as the feed has them */
};

extern struct fake_kernel fake_kernel;

/* Begins anew, with the process's first thread alone. */
void fake_reset(const char *online);

/* A new thread, which sleeps; its tid is the next. */
pid_t fake_fork(pid_t creator, int cpu, int64_t time);
/* Each open clock of the thread on that CPU writes a sample of `size` bytes, or loses it. */
void fake_sample(pid_t tid, int cpu, int64_t time, size_t size);

/* How many descriptors sample the thread on that CPU. */
size_t fake_count_clocks(pid_t tid, int cpu);
