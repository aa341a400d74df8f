#include "daemon/recorder/drain.h"

#include "daemon/recorder/lifecycle.h"
#include "daemon/recorder/saving/spool.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/worker.h"

#include <errno.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static const struct bt_feed *const feeds[] = {
    &bt_perf_feed,     &bt_agent_feed,   &bt_waits_feed,
    &bt_counters_feed, &bt_machine_feed, &bt_rivals_feed,
};

#define FEED_COUNT BT_COUNT_OF(feeds)
_Static_assert(FEED_COUNT <= BT_MOST_FEEDS, "a recording needs a state for each feed");

struct call {
    void (*function)(struct bt_drain *drain, void *argument);
    void *argument;
};

struct bt_drain {
    struct bt_feed_context context;
    void *shared[FEED_COUNT];
    struct bt_saver *saver;
    struct bt_image_cache *images;
    struct bt_unwinder *unwinder;

    pthread_t thread;
    int wake;
    _Atomic(const struct call *) call;
    sem_t called;
    bool is_closing;
};

void bt_feed_watch(const struct bt_feed_context *context, int fd)
{
    epoll_ctl(context->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN});
}

struct bt_feed_context *bt_drain_context(struct bt_drain *drain)
{
    return &drain->context;
}

static void take_capture(struct bt_drain *drain, struct bt_recording *recording,
                         const struct bt_wanted_save *save)
{
    int64_t now = recording->ended ? recording->ended : drain->context.now;
    struct bt_chunk *tail = bt_chunk_create(now);
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (feeds[i]->complete && recording->feed_states[i])
            feeds[i]->complete(drain->shared[i], recording->feed_states[i], tail, now);
    }
    bt_recording_take_capture(recording, save, tail, now);
}

void bt_drain_take_wanted(struct bt_drain *drain, struct bt_recording *recording, int64_t due_by)
{
    for (size_t i = 0; i < recording->wanted.count;) {
        struct bt_wanted_save save = recording->wanted.items[i];
        if (save.due > due_by) {
            drain->context.next_pass = BT_MIN(drain->context.next_pass, save.due);
            i++;
            continue;
        }
        bt_array_remove(&recording->wanted, i, 1);
        if (!recording->destination->spool)
            take_capture(drain, recording, &save);
        bt_saver_leave_batch(drain->saver, save.batch);
    }
}

static void stop_feeds(struct bt_drain *drain, struct bt_recording *recording)
{
    for (size_t i = FEED_COUNT; i--;) {
        if (feeds[i]->stop && recording->feed_states[i])
            feeds[i]->stop(drain->shared[i], recording->feed_states[i]);
    }
}

struct bt_recording *bt_drain_start(struct bt_drain *drain,
                                    const struct bt_recording_request *request,
                                    struct bt_error *error)
{
    struct bt_recording *recording =
        bt_recording_create(request, drain->images, drain->unwinder, drain->saver, error);
    if (!recording)
        return NULL;
    bt_error_set(&recording->refusal, "the timer sampler cannot record this program");
    for (size_t i = 0; i < FEED_COUNT; i++)
        recording->feed_states[i] =
            feeds[i]->start ? feeds[i]->start(drain->shared[i], recording) : NULL;
    if (recording->sampler) {
        recording->destination->cpu = bt_cpu_series(recording);
        bt_array_push(&drain->context.recordings, recording);
        return recording;
    }
    *error = recording->refusal;
    stop_feeds(drain, recording);
    bt_spool_destroy(recording->destination->spool);
    free(recording->destination);
    bt_recording_destroy(recording);
    return NULL;
}

void bt_drain_stop(struct bt_drain *drain, struct bt_recording *recording, struct bt_batch *batch)
{
    bt_drain_take_wanted(drain, recording, INT64_MAX);
    if (recording->destination->spool && !recording->is_cancelled) {
        if (recording->awaits_ending && !recording->ended)
            bt_info_warn(&recording->info, "The recording was stopped before the program ended.");
        const char *trigger = recording->has_crashed ? "crash" : "exit";
        take_capture(drain, recording,
                     &(struct bt_wanted_save){trigger, drain->context.now, 0, batch});
    }
    struct bt_job *job = bt_job_create(BT_JOB_FINISH, recording->destination);
    job->status = bt_recording_status_of(recording, drain->context.now);
    for (size_t i = 0; i < drain->context.recordings.count; i++) {
        if (drain->context.recordings.items[i] == recording)
            bt_array_remove(&drain->context.recordings, i, 1);
    }
    stop_feeds(drain, recording);
    bt_recording_destroy(recording);
    bt_saver_submit(drain->saver, job);
    if (!drain->context.recordings.count)
        bt_saver_submit(drain->saver, bt_job_create(BT_JOB_REST, NULL));
}

/* Takes the captures that are due, and lets go of the recordings that are over. */
static void settle(struct bt_drain *drain)
{
    for (size_t i = drain->context.recordings.count; i--;) {
        struct bt_recording *recording = drain->context.recordings.items[i];
        const struct bt_destination *destination = recording->destination;
        if (!recording->ended && !recording->live_threads) {
            recording->ended = drain->context.now;
            if (!recording->is_held && recording->options.save_on_exit) {
                bt_recording_trigger(recording, "exit", recording->ended);
                recording->saves_at_end = true;
            }
        }
        bt_drain_take_wanted(drain, recording, recording->ended ? INT64_MAX : drain->context.now);
        /* When the last capture of a program could not be saved, its ring waits for another try. */
        if (recording->ended && !recording->awaits_ending && !destination->saves_under_way &&
            !(destination->last_save_failed && recording->saves_at_end))
            bt_drain_stop(drain, recording, NULL);
        else if (!recording->ended)
            drain->context.next_pass =
                BT_MIN(drain->context.next_pass, drain->context.now + BT_PASS_INTERVAL);
    }
}

static void run_pass(struct bt_drain *drain)
{
    struct bt_feed_context *context = &drain->context;
    context->now = bt_now();
    context->next_pass = INT64_MAX;
    for (size_t i = 0; i < FEED_COUNT; i++) {
        if (feeds[i]->drain)
            feeds[i]->drain(drain->shared[i]);
        bt_array_for_each(recording, &context->recordings) {
            if (feeds[i]->advance && (*recording)->feed_states[i] && !(*recording)->ended)
                feeds[i]->advance(drain->shared[i], (*recording)->feed_states[i], context->now);
        }
    }
    /* Captures first: a pass that comes late must not age out the window that one was asked for. */
    settle(drain);
    bt_array_for_each(recording, &context->recordings) {
        if ((*recording)->ended)
            continue;
        bt_ring_advance(&(*recording)->ring, context->now);
        bt_forget_threads(*recording, context->now - BT_SECOND);
    }
}

static void wait_for_pass(struct bt_drain *drain)
{
    int timeout = -1;
    if (drain->context.next_pass != INT64_MAX) {
        int64_t left = drain->context.next_pass - bt_now();
        timeout = (int)((BT_MAX(left, 0) + BT_MILLISECOND - 1) / BT_MILLISECOND);
    }
    struct epoll_event events[16];
    int count = epoll_wait(drain->context.epoll, events, (int)BT_COUNT_OF(events), timeout);
    for (int i = 0; i < count; i++) {
        if (events[i].data.ptr)
            eventfd_read(drain->wake, &(eventfd_t){0});
    }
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
    for (size_t i = 0; i < FEED_COUNT; i++)
        drain->shared[i] = feeds[i]->create ? feeds[i]->create(&drain->context) : NULL;
    while (!drain->is_closing) {
        wait_for_pass(drain);
        const struct call *call = atomic_exchange(&drain->call, NULL);
        bool had_recordings = drain->context.recordings.count;
        run_pass(drain);
        if (call) {
            call->function(drain, call->argument);
            settle(drain);
            sem_post(&drain->called);
        }
        if (had_recordings && !drain->context.recordings.count)
            bt_image_cache_release_unused(drain->images);
    }
    for (size_t i = FEED_COUNT; i--;) {
        if (feeds[i]->destroy)
            feeds[i]->destroy(drain->shared[i]);
    }
    return NULL;
}

void bt_drain_wake(struct bt_drain *drain)
{
    eventfd_write(drain->wake, 1);
}

void bt_drain_call(struct bt_drain *drain, void (*function)(struct bt_drain *drain, void *argument),
                   void *argument)
{
    struct call call = {function, argument};
    drain->call = &call;
    bt_drain_wake(drain);
    TEMP_FAILURE_RETRY(sem_wait(&drain->called));
}

static void do_nothing(struct bt_drain *drain, void *argument)
{
    (void)drain;
    (void)argument;
}

static void free_drain(struct bt_drain *drain)
{
    bt_close_pointer(&drain->wake);
    bt_close_pointer(&drain->context.epoll);
    bt_array_deinit(&drain->context.recordings);
    bt_unwinder_destroy(drain->unwinder);
    bt_image_cache_destroy(drain->images);
    sem_destroy(&drain->called);
    free(drain);
}

struct bt_drain *bt_drain_create(struct bt_saver *saver, struct bt_error *error)
{
    struct bt_drain *drain = bt_new(struct bt_drain);
    drain->saver = saver;
    drain->images = bt_image_cache_create();
    drain->unwinder = bt_unwinder_create();
    sem_init(&drain->called, 0, 0);
    drain->context.next_pass = INT64_MAX;
    drain->context.epoll = epoll_create1(EPOLL_CLOEXEC);
    drain->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    struct epoll_event woken = {.events = EPOLLIN, .data.ptr = drain};
    if (epoll_ctl(drain->context.epoll, EPOLL_CTL_ADD, drain->wake, &woken) != 0) {
        bt_error_set_errno(error, errno, "cannot set up the recorder");
    } else if (bt_worker_start(&drain->thread, "drain", run, drain, error)) {
        bt_drain_call(drain, do_nothing, NULL); /* returns once the feeds are there */
        return drain;
    }
    free_drain(drain);
    return NULL;
}

static void close_drain(struct bt_drain *drain, void *argument)
{
    (void)argument;
    drain->is_closing = true;
}

void bt_drain_destroy(struct bt_drain *drain)
{
    bt_drain_call(drain, close_drain, NULL);
    pthread_join(drain->thread, NULL);
    free_drain(drain);
}
