#include "daemon/recorder/samplers/timer/timer_sampler.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "daemon/recorder/samplers/timer/timer_limits.h"
#include "daemon/recorder/samplers/timer/timer_states.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/tracking/states.h"

#include <unistd.h>

#define POLL_INTERVAL (10 * BT_MILLISECOND)
/* With many threads, polls come less often, so that their cost stays near 1% of a core. */
#define POLL_INTERVAL_A_THREAD (200 * BT_MICROSECOND)
#define LONGEST_READING (2 * BT_MILLISECOND)
#define LISTING_INTERVAL (100 * BT_MILLISECOND)
/* For what the size of the libraries does not show: generated code, or one swapped for its like. */
#define MAPPINGS_INTERVAL BT_SECOND
#define MAPPINGS_INTERVAL_WHEN_LOST (50 * BT_MILLISECOND)
/* A process that has run this long without a word from an agent has none. */
#define CPU_TIME_WITHOUT_AGENT (100 * BT_MILLISECOND)
#define KERNEL_NAME_LENGTH 15

/* Lasts as long as any of its threads, for the main one may leave first. */
struct polled_process {
    pid_t pid;
    pid_t tid; /* of a thread that lives, through which to ask about all */
    size_t threads;
    bool has_agent;
    int64_t running_with_agent; /* the main thread's total when it last had one */
    uint64_t library_size;
    int64_t libraries_checked_at;
    int64_t mappings_read_at;
};

struct polled_thread {
    struct bt_timer_sampler *timer;
    struct polled_process *process;
    pid_t tid;
    uint64_t serial;
    int totals; /* a descriptor */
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
};

/* ---- Threads ---- */

static struct polled_thread *polled(const struct bt_timer_sampler *timer,
                                    const struct bt_live_thread *thread)
{
    return thread ? bt_map_get_pointer(&timer->threads_by_serial, thread->identity.serial) : NULL;
}

static struct polled_process *polled_process(const struct bt_timer_sampler *timer, pid_t pid)
{
    return bt_map_get_pointer(&timer->processes, (uint64_t)pid);
}

/* NULL once it has ended. */
static struct bt_live_thread *living(const struct polled_thread *polled)
{
    struct bt_live_thread *thread = bt_find_thread(polled->timer->recording, polled->tid);
    return thread && thread->identity.serial == polled->serial && !thread->identity.end ? thread
                                                                                        : NULL;
}

static void enter_state(void *context, enum bt_state state, int64_t time)
{
    const struct polled_thread *polled = context;
    bt_enter_state(polled->timer->recording, living(polled), state, 0, time);
}

/* `started` is when its CPU time was 0, or 0 when that is not known. */
static struct polled_thread *begin_polling(struct bt_timer_sampler *timer,
                                           const struct bt_live_thread *thread, int64_t started)
{
    const struct bt_identity *identity = &thread->identity;
    struct polled_process *process = polled_process(timer, identity->pid);
    if (!process) {
        process = bt_new(struct polled_process);
        *process = (struct polled_process){identity->pid, .tid = identity->tid};
        bt_map_put_pointer(&timer->processes, (uint64_t)process->pid, process);
    }
    process->threads++;
    struct polled_thread *polled = bt_new(struct polled_thread);
    *polled =
        (struct polled_thread){timer, process, identity->tid, identity->serial,
                               .totals = bt_schedule_totals_open(process->pid, identity->tid)};
    struct bt_schedule_totals totals = {0};
    if (!started) {
        bt_schedule_totals_read(polled->totals, &totals);
        started = bt_now() - totals.running - totals.waiting;
    }
    polled->estimate = (struct bt_state_estimate){{enter_state, polled}, .until = started};
    if (started < timer->recording->info.start) {
        polled->estimate.until = timer->recording->info.start;
        polled->estimate.laid = totals;
    }
    bt_array_push(&timer->threads, polled);
    bt_map_put_pointer(&timer->threads_by_serial, polled->serial, polled);
    return polled;
}

static void free_polled(struct polled_thread *polled)
{
    bt_map_remove(&polled->timer->threads_by_serial, polled->serial);
    if (!--polled->process->threads) {
        bt_map_remove(&polled->timer->processes, (uint64_t)polled->process->pid);
        free(polled->process);
    }
    bt_close_pointer(&polled->totals);
    bt_estimate_deinit(&polled->estimate);
    free(polled);
}

struct bt_live_thread *bt_timer_meet_thread(struct bt_timer_sampler *timer, pid_t pid, pid_t tid,
                                            const struct bt_agent_record *record)
{
    struct bt_recording *recording = timer->recording;
    struct bt_live_thread *thread = bt_find_thread(recording, tid);
    if (thread && (!thread->identity.end || thread->identity.end >= record->thread.started))
        return thread;
    const struct polled_process *process = polled_process(timer, pid);
    const struct bt_live_thread *sibling = bt_find_thread(recording, process ? process->tid : pid);
    if (!sibling || tid == pid)
        return NULL;
    int64_t started = BT_MIN(record->thread.started, record->time);
    thread = bt_fork_thread(recording, sibling, pid, tid, started);
    bt_rename_thread(recording, thread, record->thread.name);
    begin_polling(timer, thread, started);
    return thread;
}

/* ---- Mappings ---- */

/* What is read counts only if the process that owns `ring` was still there afterwards. */
static void read_mappings(struct bt_timer_sampler *timer, struct polled_process *polled,
                          const struct bt_agent_ring *ring)
{
    struct bt_live_process *process = bt_find_process(timer->recording, polled->pid);
    struct bt_address_space space = {0};
    polled->mappings_read_at = bt_now();
    if (process &&
        bt_address_space_read(&space, timer->recording->images, polled->tid,
                              &(struct bt_error){0}) &&
        space.regions.count && !(ring && bt_agent_ring_is_abandoned(ring)))
        bt_address_space_copy(&process->space, &space);
    bt_address_space_clear(&space);
}

static void note_library_size(struct bt_timer_sampler *timer, struct polled_process *polled,
                              uint64_t size, const struct bt_agent_ring *ring)
{
    if (size != polled->library_size)
        read_mappings(timer, polled, ring);
    polled->library_size = size;
}

void bt_timer_check_mappings(struct bt_timer_sampler *timer, const struct bt_agent_process *process,
                             int64_t now)
{
    const struct bt_agent_ring *ring = &process->streams.items[0]->ring;
    struct polled_process *polled = polled_process(timer, process->pid);
    struct bt_task_status status;
    if (!polled || now - polled->libraries_checked_at < POLL_INTERVAL / 2)
        return;
    polled->libraries_checked_at = now;
    if (bt_task_status_read(polled->pid, polled->tid, &status))
        note_library_size(timer, polled, status.library_size, ring);
    if (now - polled->mappings_read_at >= MAPPINGS_INTERVAL)
        read_mappings(timer, polled, ring);
}

/* ---- Processes ---- */

/* The kernel cuts a name short, and the program's file has the rest. */
static char *whole_name(pid_t pid, const char *name)
{
    BT_AUTO_FREE char *link = bt_format("/proc/%d/exe", pid);
    BT_AUTO_FREE char *path = strlen(name) == KERNEL_NAME_LENGTH ? realpath(link, NULL) : NULL;
    return bt_copy_text(path && bt_text_starts_with(bt_path_name(path), name) ? bt_path_name(path)
                                                                              : name);
}

static void take_exec(struct bt_timer_sampler *timer, struct bt_live_thread *thread,
                      const char *name, int64_t time)
{
    struct bt_recording *recording = timer->recording;
    BT_AUTO_FREE char *whole = whole_name(thread->identity.pid, name);
    bt_exec_thread(recording, thread, whole, time);
    thread->process->awaits_program = false;
    recording->name_follows_exec |= thread->identity.pid == recording->pid;
}

static struct bt_live_thread *meet_process(struct bt_timer_sampler *timer, pid_t pid)
{
    struct bt_live_thread *thread = bt_meet_thread(timer->recording, pid, pid);
    if (!polled(timer, thread))
        begin_polling(timer, thread, 0);
    return thread;
}

void bt_timer_meet_process(struct bt_timer_sampler *timer, const struct bt_agent_offer *offer,
                           struct bt_agent_ring *ring, int64_t now)
{
    struct bt_live_thread *thread = meet_process(timer, offer->pid);
    struct polled_thread *main = polled(timer, thread);
    /* The identity is the time of the process's first ring. */
    int64_t time = BT_MIN(BT_MAX(offer->hello.identity, timer->recording->info.start), now);
    if (!main->estimate.state)
        main->estimate.until = BT_MIN(main->estimate.until, time);
    take_exec(timer, thread, offer->hello.name, time);
    main->process->has_agent = true;
    main->process->tid = offer->pid;
    read_mappings(timer, main->process, ring);
    ring->header->knows_mappings = 1;
}

void bt_timer_lose_agent(struct bt_timer_sampler *timer, pid_t pid)
{
    struct polled_thread *main = polled(timer, bt_find_thread(timer->recording, pid));
    struct bt_schedule_totals totals;
    if (!main || !bt_schedule_totals_read(main->totals, &totals))
        return;
    main->process->has_agent = false;
    main->process->running_with_agent = totals.running;
}

/* Finds the threads that only sleep, and the processes without an agent. */
static void list_newcomers(struct bt_timer_sampler *timer)
{
    bt_pids tids = {0}, children = {0};
    for (size_t i = 0, count = timer->threads.count; i < count; i++) {
        const struct polled_thread *each = timer->threads.items[i];
        pid_t pid = each->process->pid;
        if (each->tid != each->process->tid)
            continue;
        tids.count = 0;
        bt_proc_list_threads(pid, &tids);
        bt_task_list_children(pid, each->tid, &children);
        bt_array_for_each(tid, &tids) {
            if (*tid != pid && !polled(timer, bt_find_thread(timer->recording, *tid)))
                begin_polling(timer, bt_meet_thread(timer->recording, pid, *tid), 0);
        }
    }
    bt_array_for_each(child, &children) {
        struct bt_task_status status;
        if (!bt_find_thread(timer->recording, *child) && *child != getpid() &&
            bt_task_status_read(*child, *child, &status) && status.state != 'Z')
            meet_process(timer, *child);
    }
    bt_array_deinit(&tids);
    bt_array_deinit(&children);
}

/* ---- Polling ---- */

static void take_status(struct polled_thread *polled, struct bt_live_thread *thread,
                        const struct bt_task_status *status, int64_t now)
{
    struct bt_timer_sampler *timer = polled->timer;
    struct polled_process *process = polled->process;
    bool lacks_agent = polled->tid == process->pid && !process->has_agent;
    /* The thread may have the new name already: the exec came while its process was being met, or
     * a poll took it for a renaming, a moment before the agent's ring was let go. A process that is
     * exiting has no libraries. */
    bool missed_exec = lacks_agent && status->library_size &&
                       strncmp(status->name, thread->process->name, KERNEL_NAME_LENGTH) != 0;
    if (missed_exec || strcmp(status->name, thread->identity.name) != 0) {
        if (lacks_agent)
            take_exec(timer, thread, status->name, now);
        else
            bt_rename_thread(timer->recording, thread, status->name);
    }
    note_library_size(timer, process, status->library_size, NULL);
    if (lacks_agent && !thread->process->space.regions.count)
        read_mappings(timer, process, NULL);
    if (lacks_agent &&
        polled->estimate.last.totals.running - process->running_with_agent > CPU_TIME_WITHOUT_AGENT)
        bt_timer_warn_of_no_agent(timer->recording, thread->process->name);
}

/* False when the thread has gone. */
static bool poll_thread(struct polled_thread *polled, struct bt_live_thread *thread, int64_t now)
{
    int64_t read_at = bt_now();
    struct bt_schedule_totals totals = {0};
    bool has_totals = bt_schedule_totals_read(polled->totals, &totals);
    if (has_totals && !bt_estimate_has_news(&polled->estimate, &totals)) {
        bt_estimate_idle(&polled->estimate, now);
        return true;
    }
    struct bt_task_status status;
    if (!bt_task_status_read(polled->process->pid, polled->tid, &status) || status.state == 'Z' ||
        status.state == 'X')
        return false;
    /* The monitor lost its CPU in between, so the readings are not of one moment. */
    if (bt_now() - read_at > LONGEST_READING)
        return true;
    /* A kernel without schedstat leaves the states unknown. */
    if (has_totals)
        bt_estimate_poll(&polled->estimate,
                         &(struct bt_poll){read_at, totals, status.sleeps, status.preemptions,
                                           status.state == 'R'});
    else
        polled->estimate.sightings.count = 0;
    take_status(polled, thread, &status, now);
    return true;
}

int64_t bt_timer_poll(struct bt_timer_sampler *timer, int64_t now, bool is_urgent)
{
    int64_t interval =
        BT_MAX(POLL_INTERVAL, (int64_t)timer->threads.count * POLL_INTERVAL_A_THREAD);
    if (!is_urgent && now - timer->polled_at < interval)
        return timer->polled_at + interval;
    timer->polled_at = now;
    if (now - timer->listed_at >= LISTING_INTERVAL) {
        timer->listed_at = now;
        list_newcomers(timer);
    }
    size_t kept = 0;
    bt_array_for_each(each, &timer->threads) {
        struct polled_thread *polled = *each;
        struct bt_live_thread *thread = living(polled);
        if (thread && !polled->missed_at && !poll_thread(polled, thread, now)) {
            polled->missed_at = now;
            /* Its process may live on in threads that have not been met yet. */
            if (polled->tid == polled->process->tid)
                timer->listed_at = 0;
        }
        if (thread && polled->missed_at && (is_urgent || polled->missed_at < now))
            bt_end_thread(timer->recording, thread,
                          bt_estimate_end(&polled->estimate, polled->missed_at));
        if (living(polled))
            timer->threads.items[kept++] = polled;
        else
            free_polled(polled);
    }
    timer->threads.count = kept;
    /* The oldest speaks for its process. */
    while (kept-- > 0)
        timer->threads.items[kept]->process->tid = timer->threads.items[kept]->tid;
    return now + interval;
}

/* ---- The agent's news ---- */

static void take_sample(struct bt_timer_sampler *timer, const struct bt_agent_stream *stream,
                        struct bt_live_thread *thread, const struct bt_agent_record *record)
{
    const struct bt_wire_sample *header = record->sample.header;
    struct polled_process *process = polled_process(timer, thread->identity.pid);
    if (process && !bt_address_space_find(&thread->process->space, header->registers.pc) &&
        bt_now() - process->mappings_read_at >= MAPPINGS_INTERVAL_WHEN_LOST)
        read_mappings(timer, process, &stream->process->streams.items[0]->ring);
    bt_add_sample(timer->recording, thread,
                  &(struct bt_sample){record->time, (double)header->weight, &timer->cpu,
                                      &header->registers, record->sample.stack,
                                      .stack_size = record->sample.stack_size});
}

void bt_timer_take(struct bt_timer_sampler *timer, struct bt_agent_stream *stream,
                   struct bt_live_thread *thread, const struct bt_agent_record *record)
{
    int64_t cpu_time = record->type == BT_WIRE_FRAME    ? record->frame.cpu_time
                       : record->type == BT_WIRE_SAMPLE ? record->sample.header->cpu_time
                                                        : record->cpu_time;
    struct polled_thread *seen = polled(timer, thread);
    if (seen && cpu_time)
        bt_estimate_sight(&seen->estimate, (struct bt_sighting){record->time, cpu_time});
    if (record->type != BT_WIRE_SAMPLE)
        return;
    if (thread)
        take_sample(timer, stream, thread, record);
    else
        stream->process->session->losses[BT_WIRE_SAMPLES]++;
}

/* ---- Starting ---- */

struct bt_timer_sampler *bt_timer_sampler_create(struct bt_recording *recording)
{
    recording->sampler = "timer";
    recording->rate = BT_MIN(recording->options.rate, bt_timer_highest_rate());
    recording->state_flags = BT_TRACK_ESTIMATED;
    bt_timer_warn_of_limits(recording);
    struct bt_timer_sampler *timer = bt_new(struct bt_timer_sampler);
    timer->recording = recording;
    timer->cpu = bt_cpu_series(recording);
    meet_process(timer, recording->pid);
    return timer;
}

void bt_timer_sampler_destroy(struct bt_timer_sampler *timer)
{
    if (!timer)
        return;
    bt_array_for_each(polled, &timer->threads)
        free_polled(*polled);
    bt_array_deinit(&timer->threads);
    bt_map_deinit(&timer->threads_by_serial);
    bt_map_deinit(&timer->processes);
    free(timer);
}
