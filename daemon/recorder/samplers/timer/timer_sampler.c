#include "daemon/recorder/samplers/timer/timer_sampler.h"

#include "common/base/paths.h"
#include "common/base/text.h"
#include "daemon/recorder/samplers/timer/timer_limits.h"
#include "daemon/recorder/samplers/timer/timer_polled.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/tracking/states.h"

#include <limits.h>
#include <unistd.h>

#define POLL_INTERVAL (10 * BT_MILLISECOND)
/* With many threads, polls come less often, so that their cost stays near 1% of a core. */
#define POLL_INTERVAL_A_THREAD (200 * BT_MICROSECOND)
#define LONGEST_READING (2 * BT_MILLISECOND)
#define LISTING_INTERVAL (100 * BT_MILLISECOND)
#define KERNEL_NAME_LENGTH 15
/* So much of the ledger's time, and a tenth of all, is worth a warning. */
#define NOTABLE_MISSING_TIME (50 * BT_MILLISECOND)

#define NAME_ENDED "[ended before a sample]"

/* ---- Threads ---- */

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
    struct polled_process *process = bt_polled_process(timer, identity->pid);
    if (!process) {
        process = bt_new(struct polled_process);
        *process = (struct polled_process){
            identity->pid, .mappings = {timer->recording, identity->pid, .tid = identity->tid}};
        bt_map_put_pointer(&timer->processes, (uint64_t)process->pid, process);
        bt_cpu_ledger_add_process(&timer->ledger, process->pid, thread->process->parent);
    }
    process->threads++;
    struct polled_thread *polled = bt_new(struct polled_thread);
    *polled =
        (struct polled_thread){timer, process, identity->tid, identity->serial, .has_run = true};
    struct bt_schedule_totals totals = {0};
    if (!started) {
        bt_schedule_totals_read(&polled->totals, process->pid, polled->tid, &totals);
        started = bt_system_now() - totals.running - totals.waiting;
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
    bt_silence_deinit(&polled->silence);
    if (!--polled->process->threads) {
        bt_map_remove(&polled->timer->processes, (uint64_t)polled->process->pid);
        bt_timer_mappings_reset(&polled->process->mappings, NULL);
        free(polled->process);
    }
    bt_proc_file_deinit(&polled->totals);
    bt_proc_file_deinit(&polled->status);
    bt_estimate_deinit(&polled->estimate);
    free(polled);
}

struct bt_live_thread *bt_timer_meet_thread(struct bt_timer_sampler *timer, pid_t pid, pid_t tid,
                                            const struct bt_wire_thread *told, int64_t time)
{
    struct bt_recording *recording = timer->recording;
    struct bt_live_thread *thread = bt_find_thread(recording, tid);
    if (thread && (!thread->identity.end || thread->identity.end >= told->started))
        return thread->identity.pid == pid ? thread : NULL;
    const struct polled_process *process = bt_polled_process(timer, pid);
    const struct bt_live_thread *sibling =
        bt_find_thread(recording, process ? process->mappings.tid : pid);
    if (!sibling || sibling->identity.pid != pid || tid == pid)
        return NULL;
    int64_t started = BT_MIN(told->started, time);
    thread = bt_fork_thread(recording, sibling, pid, tid, started);
    if (told->name[0])
        bt_rename_thread(recording, thread, told->name);
    begin_polling(timer, thread, started);
    return thread;
}

/* ---- Processes ---- */

/* The kernel cuts a name short, and the program's file has the rest. */
static char *whole_name(pid_t pid, const char *name)
{
    BT_AUTO_FREE char *link = bt_format("%s/proc/%d/exe", bt_system->root, pid);
    char path[PATH_MAX] = "";
    bool is_found =
        strlen(name) == KERNEL_NAME_LENGTH && readlink(link, path, sizeof path - 1) > 0 &&
        bt_text_starts_with(bt_path_name(path), name) && !bt_text_ends_with(path, " (deleted)");
    return bt_copy_text(is_found ? bt_path_name(path) : name);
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
    if (!bt_polled_thread(timer, thread))
        begin_polling(timer, thread, 0);
    return thread;
}

void bt_timer_meet_process(struct bt_timer_sampler *timer, struct bt_agent_stream *samples,
                           int64_t now)
{
    const struct bt_agent_process *process = samples->process;
    struct bt_live_thread *thread = meet_process(timer, process->pid);
    struct polled_thread *main = bt_polled_thread(timer, thread);
    int64_t time = BT_MIN(BT_MAX(process->started, timer->recording->info.start), now);
    if (!main->estimate.state)
        main->estimate.until = BT_MIN(main->estimate.until, time);
    if (main->silence.outlasts_exec)
        bt_silence_conclude(&main->silence, timer->recording);
    bt_silence_restart(&main->silence, main->cpu_time);
    take_exec(timer, thread, process->hello.name, time);
    main->process->mappings.tid = process->pid;
    bt_timer_mappings_reset(&main->process->mappings, &samples->ring);
}

void bt_timer_lose_agent(struct bt_timer_sampler *timer, const struct bt_agent_stream *samples)
{
    struct polled_process *process = bt_polled_process(timer, samples->process->pid);
    if (!process || process->mappings.ring != &samples->ring)
        return;
    bt_timer_mappings_reset(&process->mappings, NULL);
    struct polled_thread *main =
        bt_polled_thread(timer, bt_find_thread(timer->recording, process->pid));
    if (!main)
        return;
    bt_silence_conclude(&main->silence, timer->recording);
    bt_silence_restart(&main->silence, BT_MAX(main->cpu_time, main->sighted));
}

void bt_timer_check_mappings(struct bt_timer_sampler *timer, pid_t pid, int64_t now)
{
    struct polled_process *process = bt_polled_process(timer, pid);
    if (process)
        bt_timer_mappings_check(&process->mappings, now);
}

/* Finds the threads and the processes that no agent has told of. Only what has run can have started
 * one, unless it has gone since; so a full listing looks at the rest too. */
static void list_newcomers(struct bt_timer_sampler *timer, bool is_full)
{
    bt_pids tids = {0}, children = {0};
    struct bt_map listed = {0};
    for (size_t i = 0, count = timer->threads.count; i < count; i++) {
        struct polled_thread *each = timer->threads.items[i];
        pid_t pid = each->process->pid;
        if (!each->has_run && !(is_full && each->tid == each->process->mappings.tid))
            continue;
        each->has_run = false;
        bt_task_list_children(pid, each->tid, &children);
        if (bt_map_get(&listed, (uint64_t)pid))
            continue;
        bt_map_put(&listed, (uint64_t)pid, 1);
        tids.count = 0;
        bt_proc_list_threads(pid, &tids);
        bt_array_for_each(tid, &tids) {
            if (*tid != pid && !bt_polled_thread(timer, bt_find_thread(timer->recording, *tid)))
                begin_polling(timer, bt_meet_thread(timer->recording, pid, *tid), 0);
        }
    }
    bt_array_for_each(child, &children) {
        struct bt_task_status status;
        if (!bt_find_thread(timer->recording, *child) && *child != getpid() &&
            bt_task_status_read(*child, *child, &status) && status.state != 'Z')
            meet_process(timer, *child);
    }
    bt_map_deinit(&listed);
    bt_array_deinit(&tids);
    bt_array_deinit(&children);
}

/* ---- Polling ---- */

static void take_status(struct polled_thread *polled, struct bt_live_thread *thread,
                        const struct bt_task_status *status, int64_t now)
{
    struct bt_timer_sampler *timer = polled->timer;
    struct bt_timer_mappings *mappings = &polled->process->mappings;
    struct bt_wire_header *agent = mappings->ring ? mappings->ring->header : NULL;
    bool lacks_agent = polled->tid == polled->process->pid && !agent;
    /* The thread may have the new name already: the exec came while its process was being met, or
     * a poll took it for a renaming, a moment before the agent's ring was let go. A process that is
     * exiting has no libraries. */
    bool missed_exec = lacks_agent && status->library_size &&
                       strncmp(status->name, thread->process->name, KERNEL_NAME_LENGTH) != 0;
    bool is_renamed = missed_exec || strcmp(status->name, thread->identity.name) != 0;
    if (is_renamed && lacks_agent) {
        if (polled->silence.outlasts_exec)
            bt_silence_conclude(&polled->silence, timer->recording);
        bt_silence_restart(&polled->silence, polled->cpu_time);
        take_exec(timer, thread, status->name, now);
        bt_timer_mappings_reset(mappings, NULL);
    } else if (is_renamed) {
        bt_rename_thread(timer->recording, thread, status->name);
    }
    bt_timer_mappings_note_size(mappings, status->library_size);
    if (agent && polled->silence.is_known_to_agent)
        bt_look_for_filter(agent, status);
    /* Up to its exec, a service is still `backtrail run`. */
    if (polled->process->pid != timer->recording->pid || thread->process->exec_time)
        bt_silence_judge(&polled->silence, timer->recording, thread, agent, status,
                         polled->cpu_time);
}

/* False when the thread has gone. */
static bool poll_thread(struct polled_thread *polled, struct bt_live_thread *thread, int64_t now)
{
    /* A thread's totals change only as its process's CPU time does. */
    if (!polled->timer->ledger.has_changed && polled->cpu_time > 0 &&
        !polled->estimate.last.is_runnable &&
        !bt_estimate_has_changed(&polled->estimate, &polled->estimate.last.totals) &&
        polled->cpu_time == polled->estimate.last.totals.running) {
        bt_estimate_idle(&polled->estimate, now);
        return true;
    }
    int64_t read_at = bt_system_now();
    struct bt_schedule_totals totals = {0};
    bool has_totals =
        bt_schedule_totals_read(&polled->totals, polled->process->pid, polled->tid, &totals);
    polled->cpu_time = has_totals ? totals.running : -1;
    if (has_totals && !bt_estimate_has_changed(&polled->estimate, &totals)) {
        bt_estimate_idle(&polled->estimate, now);
        return true;
    }
    polled->has_run = true;
    struct bt_task_status status;
    if (!bt_task_status_poll(&polled->status, polled->process->pid, polled->tid, &status) ||
        status.state == 'Z' || status.state == 'X')
        return false;
    /* The monitor lost its CPU in between, so the readings are not of one moment. */
    if (bt_system_now() - read_at > LONGEST_READING)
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

/* Returns the CPU time of the threads that live, or -1 when one's is not known. */
static int64_t poll_threads(struct bt_timer_sampler *timer, int64_t now, bool is_urgent)
{
    size_t kept = 0;
    int64_t of_living = 0;
    bt_array_for_each(each, &timer->threads) {
        struct polled_thread *polled = *each;
        struct bt_live_thread *thread = living(polled);
        if (thread && !polled->missed_at && !poll_thread(polled, thread, now)) {
            polled->missed_at = now;
            /* Its process may live on in threads that have not been met yet. */
            if (polled->tid == polled->process->mappings.tid)
                timer->listed_at = 0;
        }
        if (thread && polled->missed_at && (is_urgent || polled->missed_at < now))
            bt_end_thread(timer->recording, thread,
                          bt_estimate_end(&polled->estimate, polled->missed_at));
        if (is_urgent || !living(polled))
            bt_silence_conclude(&polled->silence, timer->recording);
        if (!living(polled)) {
            timer->ledger.shown += BT_MAX(polled->estimate.laid.running, polled->sampled);
            free_polled(polled);
            continue;
        }
        timer->threads.items[kept++] = polled;
        if (!polled->missed_at && of_living >= 0)
            of_living = polled->cpu_time < 0 ? -1 : of_living + polled->cpu_time;
    }
    timer->threads.count = kept;
    /* The oldest speaks for its process. */
    while (kept-- > 0)
        timer->threads.items[kept]->process->mappings.tid = timer->threads.items[kept]->tid;
    return of_living;
}

static void show_missing_time(struct bt_timer_sampler *timer, int64_t missing, int64_t now)
{
    struct bt_recording *recording = timer->recording;
    if (!timer->ended.serial) {
        timer->ended = recording->first_thread;
        timer->ended.serial = ++recording->serials;
        timer->ended.tid = 0;
        timer->ended.start = timer->ended.end = 0;
        strcpy(timer->ended.name, "[ended]"); // NOLINT: it fits
    }
    struct bt_chunk *chunk = bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN);
    uint32_t stack = bt_add_named_frame(chunk->capture, 0, NAME_ENDED, BT_FUNCTION_PLACEHOLDER);
    bt_chunk_add(chunk, bt_chunk_track(chunk, &timer->ended, &timer->cpu),
                 &(struct bt_event){now, .value = (double)missing, .stack = stack});
    timer->missing_time += missing;
}

int64_t bt_timer_poll(struct bt_timer_sampler *timer, int64_t now, bool is_urgent)
{
    int64_t interval =
        BT_MAX(POLL_INTERVAL, (int64_t)timer->threads.count * POLL_INTERVAL_A_THREAD);
    if (!is_urgent && now - timer->polled_at < interval)
        return timer->polled_at + interval;
    timer->polled_at = now;
    int64_t total = bt_cpu_ledger_read_total(&timer->ledger);
    int64_t of_living = poll_threads(timer, now, is_urgent);
    int64_t missing =
        bt_cpu_ledger_balance(&timer->ledger, of_living < 0 ? 0 : total - of_living, is_urgent);
    if (missing)
        show_missing_time(timer, missing, now);
    if (timer->missing_time >= BT_MAX(NOTABLE_MISSING_TIME, total / 10))
        bt_info_warn_of(
            &timer->recording->info, BT_CODE_UNSAMPLED, "",
            "Many threads or processes were brief, and the timer has no sample of their "
            "last tick. That CPU time is shown as [kernel or unsampled] or " NAME_ENDED ".");

    timer->has_run |= timer->ledger.has_changed;
    if (!timer->has_run && timer->listed_at)
        return now + interval;
    /* After the poll, which notices an exec and then ends the threads that were known before. */
    pid_t newest_pid = bt_proc_newest_pid(&timer->newest_pid_file);
    bool is_full = now - timer->listed_at >= LISTING_INTERVAL;
    if (is_full || newest_pid != timer->newest_pid)
        list_newcomers(timer, is_full);
    timer->listed_at = is_full ? now : timer->listed_at;
    timer->has_run &= !is_full || timer->ledger.has_changed;
    timer->newest_pid = newest_pid;
    return now + interval;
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
    bt_proc_file_deinit(&timer->newest_pid_file);
    bt_cpu_ledger_deinit(&timer->ledger);
    free(timer);
}
