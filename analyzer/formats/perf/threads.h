/* The threads and processes of a perf.data file, and their tracks. Start with zeros, but for
 * `capture`. Records are applied in order of time. */
#pragma once

#include "common/capture/capture.h"
#include "common/unwind/address_space.h"

struct bt_perf_process {
    uint32_t name;
    struct bt_address_space space;
};

struct bt_perf_thread {
    struct bt_thread contents;
    struct bt_perf_process *process;
    uint32_t row; /* 0 until it has an event: a whole machine has many threads that have none */
    int64_t last_sample;
    uint32_t wait_stack; /* sampled at its last switch */

    /* The span that is under way. Before the first switch, `time` is when it was first seen. */
    struct bt_event span;
};

struct bt_perf_threads {
    struct bt_capture *capture;
    BT_ARRAY(struct bt_perf_thread *) threads;
    BT_ARRAY(struct bt_perf_process *) processes;
    struct bt_map by_tid;
    struct bt_map by_pid;
};

void bt_perf_threads_deinit(struct bt_perf_threads *threads);

/* Adds it when it is new. It holds until deinit. */
struct bt_perf_thread *bt_perf_thread_find(struct bt_perf_threads *threads, int32_t pid,
                                           int32_t tid);
uint32_t bt_perf_thread_row(struct bt_perf_threads *threads, struct bt_perf_thread *thread);

/* A new thread, in a new process unless `pid` is the parent's. */
void bt_perf_thread_fork(struct bt_perf_threads *threads, const struct bt_perf_thread *parent,
                         int32_t pid, int32_t tid, int64_t time);

/* Ends the span under way and begins `next`, whose state is 0 when the thread ends. */
bool bt_perf_thread_switch(struct bt_perf_threads *threads, struct bt_perf_thread *thread,
                           struct bt_event next, struct bt_error *error);

/* Ends all spans, and stores the threads' last names. */
bool bt_perf_threads_finish(struct bt_perf_threads *threads, int64_t end, struct bt_error *error);
