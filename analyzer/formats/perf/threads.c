#include "analyzer/formats/perf/threads.h"

void bt_perf_threads_deinit(struct bt_perf_threads *threads)
{
    bt_array_for_each(thread, &threads->threads)
        free(*thread);
    bt_array_for_each(process, &threads->processes) {
        bt_address_space_clear(&(*process)->space);
        free(*process);
    }
    bt_array_deinit(&threads->threads);
    bt_array_deinit(&threads->processes);
    bt_map_deinit(&threads->by_tid);
    bt_map_deinit(&threads->by_pid);
}

static struct bt_perf_process *add_process(struct bt_perf_threads *threads, int32_t pid)
{
    struct bt_perf_process *process = bt_new(struct bt_perf_process);
    bt_array_push(&threads->processes, process);
    bt_map_put_pointer(&threads->by_pid, (uint32_t)pid, process);
    return process;
}

static struct bt_perf_thread *add_thread(struct bt_perf_threads *threads, int32_t pid, int32_t tid)
{
    struct bt_perf_thread *thread = bt_new(struct bt_perf_thread);
    thread->contents = (struct bt_thread){.pid = pid, .tid = tid};
    thread->process = bt_map_get_pointer(&threads->by_pid, (uint32_t)pid);
    if (!thread->process)
        thread->process = add_process(threads, pid);
    if (tid == 0) /* perf's name for the idle task, of which no record tells */
        thread->contents.name = thread->process->name = bt_add_string(threads->capture, "swapper");
    bt_array_push(&threads->threads, thread);
    bt_map_put_pointer(&threads->by_tid, bt_map_pair((uint32_t)pid, (uint32_t)tid), thread);
    return thread;
}

struct bt_perf_thread *bt_perf_thread_find(struct bt_perf_threads *threads, int32_t pid,
                                           int32_t tid)
{
    struct bt_perf_thread *thread =
        bt_map_get_pointer(&threads->by_tid, bt_map_pair((uint32_t)pid, (uint32_t)tid));
    return thread ? thread : add_thread(threads, pid, tid);
}

uint32_t bt_perf_thread_row(struct bt_perf_threads *threads, struct bt_perf_thread *thread)
{
    if (!thread->row)
        thread->row = bt_add_thread(threads->capture, thread->contents);
    return thread->row;
}

void bt_perf_thread_fork(struct bt_perf_threads *threads, const struct bt_perf_thread *parent,
                         int32_t pid, int32_t tid, int64_t time)
{
    if (pid != parent->contents.pid && pid == tid) {
        struct bt_perf_process *process = add_process(threads, pid);
        process->name = parent->contents.name;
        bt_address_space_copy(&process->space, &parent->process->space);
    }
    struct bt_perf_thread *thread = add_thread(threads, pid, tid);
    thread->contents.name = parent->contents.name;
    thread->contents.start = time;
}

bool bt_perf_thread_switch(struct bt_perf_threads *threads, struct bt_perf_thread *thread,
                           struct bt_event next, struct bt_error *error)
{
    struct bt_capture *capture = threads->capture;
    struct bt_event span = thread->span;
    bool is_switch_out = next.state && next.state != BT_STATE_RUNNING;
    if (!span.state && span.time && is_switch_out) /* it was running when recording began */
        span = (struct bt_event){.time = span.time, .value = next.value, .state = BT_STATE_RUNNING};
    next.time = BT_MAX(next.time, span.time);
    thread->span = next;
    /* The same state twice means that records were lost, and nothing is known in between. */
    if (!span.state || (is_switch_out && span.state != BT_STATE_RUNNING) ||
        span.state == next.state)
        return true;

    span.duration = next.time - span.time;
    span.state |= next.state ? 0U : BT_STATE_UNFINISHED;
    struct bt_metric wait = {.name = bt_add_string(capture, "wait")};
    wait.unit = bt_add_string(capture, "ns");
    struct bt_track track = {.kind = BT_TRACK_STATES,
                             .thread = bt_perf_thread_row(threads, thread)};
    track.metric = bt_add_metric(capture, wait);
    return bt_add_event(capture, bt_add_track(capture, track), &span, error);
}

bool bt_perf_threads_finish(struct bt_perf_threads *threads, int64_t end, struct bt_error *error)
{
    bt_array_for_each(entry, &threads->threads) {
        struct bt_perf_thread *thread = *entry;
        if (!bt_perf_thread_switch(threads, thread, (struct bt_event){.time = end}, error))
            return false;
        thread->contents.process = thread->process->name;
        if (!thread->contents.name)
            thread->contents.name = thread->process->name;
        if (thread->row)
            *(struct bt_thread *)bt_row_at(threads->capture, BT_TABLE_THREADS, thread->row) =
                thread->contents;
    }
    return true;
}
