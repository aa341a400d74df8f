/* The fake machine's perf, for an ordinary user. Threads inherit events as the kernel's do, and a
 * record that finds its ring full is lost. */
#pragma once

#include "tests/unit/replay/fake_machine.h"

/* Called on the drain after each descriptor is opened, with how many there have been; or NULL. */
extern void (*fake_perf_on_open)(size_t count);

/* Each hardware event occurs this often, and is sampled once in each ms that it has a counter. */
#define FAKE_EVENTS_A_MS 1000000

extern struct fake_pmu {
    unsigned most_precision;
    bool demands_no_guests;
    int instructions_turns; /* `instructions` has a counter for 1 ms in so many; 0 for always */
    bool gives_no_registers;
    size_t largest_ring; /* that can be locked in memory; 0 for any */
} fake_pmu;

void fake_perf_reset(struct bt_system *system);

/* How many descriptors sample the thread on that CPU. */
size_t fake_perf_count_clocks(pid_t tid, int cpu);
size_t fake_perf_count_rings(void);
/* How many samples have found no room. */
uint64_t fake_perf_count_lost(void);

/* Whether a ring that is watched would wake its reader; and what ends that. */
bool fake_perf_is_readable(void);
void fake_perf_poll(void);

/* For fake_machine.c: each writes the records of what a thread has just done. */
void fake_perf_fork(const struct fake_thread *creator, const struct fake_thread *born);
void fake_perf_exec(const struct fake_thread *thread);
void fake_perf_switch(const struct fake_thread *thread);
void fake_perf_exit(const struct fake_thread *thread);
void fake_perf_tick(const struct fake_thread *thread, int64_t duration);
