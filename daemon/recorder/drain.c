#include "daemon/recorder/drain.h"

#include "common/base/disk_call.h"
#include "daemon/recorder/lifecycle.h"
#include "daemon/recorder/worker.h"
#include "daemon/sources/procfs.h"
#include "daemon/sources/system.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A service may crash and restart for ever on a full disk. */
#define MOST_AWAITING_ROOM 3

/* A recording, and what the loop may know of it. */
struct drained {
    struct bt_lifecycle *lifecycle;
    const struct bt_saver *saver;
    struct bt_recording_status status;
    bt_pids members;         /* its living threads and processes */
    uint64_t thread_changes; /* the recording's, when those were listed */
};

struct bt_drain {
    struct bt_feed_context context;
    struct bt_lifecycle_tools tools;
    struct bt_job_queue waiting;
    int wake;
    pthread_t thread;
    bool is_watched;
    bool is_recording, is_any_awake; /* of the programs that have not ended */

    pthread_mutex_t lock;                /* the drain's to change these, the loop's to read them */
    BT_ARRAY(struct drained) recordings; /* oldest first */
    int64_t published_at;
};

/* ---- What is published ---- */

static void list_members(struct drained *entry)
{
    const struct bt_recording *recording = bt_lifecycle_recording(entry->lifecycle);
    if (entry->thread_changes == recording->thread_changes)
        return;
    entry->thread_changes = recording->thread_changes;
    entry->members.count = 0;
    size_t position = 0;
    for (const struct bt_live_thread *thread; (thread = bt_next_thread(recording, &position));) {
        if (thread->identity.end)
            continue;
        bt_array_push(&entry->members, thread->identity.tid);
        bt_array_push(&entry->members, thread->identity.pid);
    }
}

static bool is_worth_publishing(struct bt_drain *drain)
{
    int64_t age = drain->context.now - drain->published_at;
    bool has_changed = false;
    bt_array_for_each(entry, &drain->recordings)
        has_changed |=
            entry->thread_changes != bt_lifecycle_recording(entry->lifecycle)->thread_changes;
    if (has_changed && age < BT_PASS_INTERVAL / 2)
        bt_feed_pass_within(&drain->context, BT_PASS_INTERVAL);
    return !drain->is_recording || (has_changed && age >= BT_PASS_INTERVAL / 2) ||
           bt_counters_are_due(drain->published_at, drain->context.now);
}

static void publish(struct bt_drain *drain)
{
    drain->published_at = drain->context.now;
    pthread_mutex_lock(&drain->lock);
    bt_array_for_each(entry, &drain->recordings) {
        entry->status = bt_lifecycle_status(entry->lifecycle, drain->context.now);
        list_members(entry);
    }
    pthread_mutex_unlock(&drain->lock);
}

void bt_drain_list(struct bt_drain *drain, bt_recording_statuses *statuses)
{
    pthread_mutex_lock(&drain->lock);
    bt_array_for_each(entry, &drain->recordings) {
        bt_array_push(statuses, entry->status);
        bt_array_last(statuses).captures = entry->saver->captures;
    }
    pthread_mutex_unlock(&drain->lock);
}

bool bt_drain_records(struct bt_drain *drain, pid_t pid)
{
    bool is_found = false;
    pthread_mutex_lock(&drain->lock);
    bt_array_for_each(entry, &drain->recordings) {
        bt_array_for_each(member, &entry->members)
            is_found |= *member == pid;
    }
    pthread_mutex_unlock(&drain->lock);
    return is_found;
}

/* ---- Jobs ---- */

/* The newest, since one whose program has ended may still be there when the pid is used again. */
static struct bt_lifecycle *find(const struct bt_drain *drain, pid_t pid)
{
    struct bt_lifecycle *found = NULL;
    bt_array_for_each(entry, &drain->recordings)
        found = entry->status.pid == pid ? entry->lifecycle : found;
    return found;
}

static void start(struct bt_drain *drain, struct bt_job *job)
{
    struct bt_error error;
    struct bt_lifecycle *earlier = find(drain, job->request->pid), *lifecycle = NULL;
    if (earlier && bt_lifecycle_recording(earlier)->live_threads)
        bt_error_set(&error, "process %d is already being recorded", job->request->pid);
    else
        lifecycle = bt_lifecycle_create(job->request, job->saver, &drain->tools, &error);
    if (!lifecycle) {
        bt_job_fail(job, &error);
        return;
    }
    bt_lifecycle_watch(lifecycle, drain->is_watched, drain->context.now);
    job->status = bt_lifecycle_status(lifecycle, bt_system_now());
    bt_info_copy(&job->info, &bt_lifecycle_recording(lifecycle)->info);
    pthread_mutex_lock(&drain->lock);
    bt_array_push(&drain->recordings,
                  (struct drained){lifecycle, job->saver, .status = job->status});
    pthread_mutex_unlock(&drain->lock);
}

static void do_job(struct bt_drain *drain, struct bt_job *job)
{
    int64_t now = drain->context.now;
    struct bt_lifecycle *named = find(drain, job->pid);
    if (job->kind == BT_JOB_START)
        start(drain, job);
    else if (job->kind == BT_JOB_ENDED && named)
        bt_lifecycle_take_ending(named, job->wait_status, job->batch, now);
    else if ((job->kind == BT_JOB_STOP || job->kind == BT_JOB_CANCEL) && named)
        bt_lifecycle_stop(named, job->kind == BT_JOB_CANCEL, now);
    else if (job->kind == BT_JOB_WATCH)
        drain->is_watched = job->is_watched;

    bt_array_for_each(entry, &drain->recordings) {
        bool is_meant = !job->pid || entry->status.pid == job->pid;
        if (job->kind == BT_JOB_TRIGGER && is_meant)
            bt_lifecycle_trigger(entry->lifecycle, job->trigger, job->trigger_time, job->batch);
        else if (job->kind == BT_JOB_MOMENT && is_meant)
            bt_lifecycle_save_moment(entry->lifecycle, job->trigger_time, job->batch, now);
        else if (job->kind == BT_JOB_WATCH)
            bt_lifecycle_watch(entry->lifecycle, job->is_watched, now);
        else if (job->kind == BT_JOB_SCREEN)
            bt_lifecycle_note_screen(entry->lifecycle, job->is_screen_locked, now);
        else if (job->kind == BT_JOB_CLOSE)
            bt_lifecycle_close(entry->lifecycle, now);
    }
}

/* ---- Passes ---- */

/* Takes the captures that are due, and lets go of the recordings that are over. */
static void settle(struct bt_drain *drain)
{
    size_t awaiting_room = 0;
    drain->is_recording = drain->is_any_awake = false;
    for (size_t i = drain->recordings.count; i--;) {
        struct drained entry = drain->recordings.items[i];
        if (bt_lifecycle_awaits_room(entry.lifecycle) && ++awaiting_room > MOST_AWAITING_ROOM)
            bt_lifecycle_stop(entry.lifecycle, true, drain->context.now);
        if (bt_lifecycle_settle(entry.lifecycle, &drain->context)) {
            const struct bt_recording *recording = bt_lifecycle_recording(entry.lifecycle);
            drain->is_recording |= recording->live_threads > 0;
            drain->is_any_awake |= recording->live_threads && !recording->is_asleep;
            continue;
        }
        pthread_mutex_lock(&drain->lock);
        bt_array_remove(&drain->recordings, i, 1);
        pthread_mutex_unlock(&drain->lock);
        bt_array_deinit(&entry.members);
        bt_lifecycle_destroy(entry.lifecycle, drain->context.now);
        if (!drain->recordings.count)
            bt_image_cache_release_unused(drain->tools.images);
    }
}

static void run_pass(struct bt_drain *drain, struct bt_job *job)
{
    struct bt_feed_context *context = &drain->context;
    context->now = bt_system_now();
    context->next_pass = INT64_MAX;
    bt_feeds_run(drain->tools.feeds);
    if (job)
        do_job(drain, job);
    /* The loop hears of a start before anything else of that recording, of a watch before its
     * reports, and of a stop once the recording is no longer listed. */
    bool is_start = job && (job->kind == BT_JOB_START || job->kind == BT_JOB_WATCH);
    if (is_start)
        bt_job_queue_add(drain->tools.done, job);
    settle(drain);
    if (job || is_worth_publishing(drain))
        publish(drain);
    if (job && !is_start)
        bt_job_queue_add(drain->tools.done, job);
}

static void await_pass(struct bt_drain *drain)
{
    struct bt_feed_context *context = &drain->context;
    int64_t now = context->now;
    int64_t counters_due =
        drain->is_recording ? now - now % BT_COUNTER_INTERVAL + BT_COUNTER_INTERVAL : INT64_MAX;
    do {
        /* While checks come anyway, the counters get no wake-up of their own. */
        int64_t check = drain->is_any_awake ? now + BT_PASS_INTERVAL : counters_due;
        context->is_on_time = !bt_system->wait(context->epoll, BT_MIN(check, context->next_pass));
        now = bt_system_now();
    } while (context->is_on_time && now < BT_MIN(context->next_pass, counters_due) &&
             !bt_feeds_have_news(drain->tools.feeds));
}

/* Since Linux 6.12, a thread that asks for a short slice runs as soon as it wakes, while the rings
 * still have room. It gets no larger share, and needs no privilege. Older kernels ignore this. */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = 500 * BT_MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *argument)
{
    struct bt_drain *drain = argument;
    ask_for_short_slices();
    bt_limit_disk_calls();
    for (bool is_last = false; !is_last;) {
        struct bt_job *job = bt_job_queue_take(&drain->waiting);
        if (!job) {
            await_pass(drain);
            job = bt_job_queue_take(&drain->waiting);
        }
        is_last = job && job->kind == BT_JOB_CLOSE;
        drain->context.is_on_time &= !job;
        run_pass(drain, job);
    }
    return NULL;
}

static void wake(void *drain)
{
    bt_drain_wake(drain);
}

void bt_drain_wake(struct bt_drain *drain)
{
    eventfd_write(drain->wake, 1);
}

void bt_drain_submit(struct bt_drain *drain, struct bt_job *job)
{
    bt_job_queue_add(&drain->waiting, job);
}

static void free_drain(struct bt_drain *drain)
{
    bt_feeds_destroy(drain->tools.feeds);
    bt_close_pointer(&drain->wake);
    bt_close_pointer(&drain->context.epoll);
    bt_array_deinit(&drain->recordings);
    bt_unwinder_destroy(drain->tools.unwinder);
    bt_image_cache_destroy(drain->tools.images);
    free(drain);
}

struct bt_drain *bt_drain_create(struct bt_job_queue *done, struct bt_error *error)
{
    struct bt_drain *drain = bt_new(struct bt_drain);
    *drain = (struct bt_drain){
        .context = {.next_pass = INT64_MAX, .epoll = epoll_create1(EPOLL_CLOEXEC)},
        .tools = {bt_image_cache_create(), bt_unwinder_create(), .done = done},
        .waiting = {wake, drain, .lock = PTHREAD_MUTEX_INITIALIZER},
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    drain->tools.feeds = bt_feeds_create(&drain->context);
    /* Every write is an edge, so it need never be read. */
    struct epoll_event woken = {.events = EPOLLIN | EPOLLET};
    if (epoll_ctl(drain->context.epoll, EPOLL_CTL_ADD, drain->wake, &woken) != 0)
        bt_error_set_errno(error, errno, "cannot set up the recorder");
    else if (bt_worker_start(&drain->thread, "drain", run, drain, error))
        return drain;
    free_drain(drain);
    return NULL;
}

void bt_drain_destroy(struct bt_drain *drain)
{
    pthread_join(drain->thread, NULL);
    free_drain(drain);
}
