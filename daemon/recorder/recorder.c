#include "daemon/recorder/recorder.h"

#include "daemon/recorder/drain.h"
#include "daemon/recorder/live/reporter.h"
#include "daemon/recorder/saving/saver.h"
#include "daemon/sources/events/events.h"
#include "daemon/sources/system.h"

#include <sys/resource.h>

struct bt_recorder {
    struct bt_recorder_listener listener;
    struct bt_store *store;
    struct bt_drain *drain;
    struct bt_job_queue done;
    uv_async_t has_jobs;
    size_t savers;
    size_t batches;
    struct bt_reporter reporter;
    bool is_watched;
    /* Calls of bt_recorder_watch that the drain has yet to answer. One job at a time is sent for
     * them, however fast they come; meanwhile the taps that arrive are of an earlier watch. */
    size_t watch_changes;
    bool is_closing;
};

/* ---- Asking ---- */

static void ask_drain(struct bt_recorder *recorder, struct bt_job *job, bt_saves_done *done,
                      void *context)
{
    job->batch = bt_copy_bytes(&(struct bt_batch){done, context, .shares = 1}, sizeof *job->batch);
    recorder->batches++;
    bt_drain_submit(recorder->drain, job);
}

/* Only the target knows its processor's names. */
static bool check_events(const struct bt_recording_options *options, struct bt_error *error)
{
    bt_array_for_each(name, &options->events) {
        BT_CLEANUP(bt_named_event_deinit) struct bt_named_event event;
        if (!bt_named_event_init(&event, *name, error)) {
            error->code = BT_BAD_OPTION;
            return false;
        }
    }
    return true;
}

bool bt_recorder_start(struct bt_recorder *recorder, const struct bt_recording_request *request,
                       bt_start_done *done, void *context, struct bt_error *error)
{
    if (!bt_recording_options_check(request->options, error) ||
        !check_events(request->options, error))
        return false;
    struct bt_saver *saver = bt_saver_create(recorder->store, &recorder->done, error);
    if (!saver)
        return false;
    recorder->savers++;
    struct bt_job *job =
        BT_NEW_JOB(request->output_path ? BT_JOB_OPEN : BT_JOB_START, .saver = saver,
                   .request = request, .started = done, .context = context);
    if (request->output_path)
        bt_saver_submit(saver, job);
    else
        bt_drain_submit(recorder->drain, job);
    return true;
}

void bt_recorder_trigger(struct bt_recorder *recorder, pid_t pid, const char *trigger,
                         bt_saves_done *done, void *context)
{
    struct bt_job *job =
        BT_NEW_JOB(BT_JOB_TRIGGER, .pid = pid, .trigger = trigger, .trigger_time = bt_system_now());
    ask_drain(recorder, job, done, context);
}

void bt_recorder_save_moment(struct bt_recorder *recorder, pid_t pid, int64_t time,
                             bt_saves_done *done, void *context)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_MOMENT, .pid = pid, .trigger_time = time), done, context);
}

void bt_recorder_watch(struct bt_recorder *recorder, bool is_watched)
{
    recorder->is_watched = is_watched;
    if (!recorder->watch_changes++)
        ask_drain(recorder, BT_NEW_JOB(BT_JOB_WATCH, .is_watched = is_watched), NULL, NULL);
}

void bt_recorder_program_ended(struct bt_recorder *recorder, pid_t pid, int wait_status,
                               bt_saves_done *done, void *context)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_ENDED, .pid = pid, .wait_status = wait_status), done,
              context);
}

void bt_recorder_stop(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done, void *context)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_STOP, .pid = pid), done, context);
}

void bt_recorder_cancel(struct bt_recorder *recorder, pid_t pid, bt_saves_done *done, void *context)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_CANCEL, .pid = pid), done, context);
}

void bt_recorder_note_screen(struct bt_recorder *recorder, bool is_locked)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_SCREEN, .is_screen_locked = is_locked), NULL, NULL);
}

void bt_recorder_catch_up(struct bt_recorder *recorder, bt_saves_done *done, void *context)
{
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_CATCH_UP), done, context);
}

void bt_recorder_close(struct bt_recorder *recorder)
{
    recorder->is_closing = true;
    ask_drain(recorder, BT_NEW_JOB(BT_JOB_CLOSE), NULL, NULL);
}

void bt_recorder_list(struct bt_recorder *recorder, bt_recording_statuses *statuses)
{
    bt_drain_list(recorder->drain, statuses);
}

bool bt_recorder_is_idle(const struct bt_recorder *recorder)
{
    return !recorder->savers && !recorder->batches;
}

bool bt_recorder_records(struct bt_recorder *recorder, pid_t pid)
{
    return bt_drain_records(recorder->drain, pid);
}

/* ---- Answering ---- */

static struct bt_saved result_of(const struct bt_job *job)
{
    return (struct bt_saved){
        .pid = (pid_t)job->info.pid,
        .program = job->info.program,
        .trigger = job->trigger,
        .name = job->name,
        .error = job->error,
        .warnings = &job->info.warnings,
        .moment = BT_MAX(job->trigger_time - job->info.start, 0),
    };
}

static int oldest_recording_first(const void *left, const void *right)
{
    struct bt_job *const *a = left, *const *b = right;
    return BT_COMPARE((*a)->recording_start, (*b)->recording_start);
}

static void answer(struct bt_batch *batch)
{
    bt_array_sort(&batch->saves, oldest_recording_first);
    BT_AUTO_FREE struct bt_saved *results = bt_allocate(batch->saves.count, sizeof *results);
    for (size_t i = 0; i < batch->saves.count; i++)
        results[i] = result_of(batch->saves.items[i]);
    if (batch->done)
        batch->done(batch->context, results, batch->saves.count);
    bt_array_for_each(job, &batch->saves)
        bt_job_destroy(*job);
    bt_array_deinit(&batch->saves);
    free(batch);
}

static void report_start(const struct bt_recorder *recorder, struct bt_job *job)
{
    if (job->error || job->kind == BT_JOB_OPEN)
        bt_saver_submit(job->saver, BT_NEW_JOB(BT_JOB_FINISH));
    if (recorder->is_closing)
        bt_job_fail(job, &(struct bt_error){.message = "the monitor is shutting down"});
    job->started(job->context, &job->status, &job->info.warnings, job->error);
}

static void report_save(const struct bt_recorder *recorder, const struct bt_job *job)
{
    /* The program may have ended, and its recording be waiting for just this. */
    job->saver->saves_under_way--;
    bt_drain_wake(recorder->drain);
    struct bt_saved saved = result_of(job);
    recorder->listener.saved(recorder->listener.context, &saved);
}

static void report_finish(struct bt_recorder *recorder, struct bt_job *job)
{
    job->status.captures = job->saver->captures;
    bt_saver_destroy(job->saver);
    recorder->savers--;
    if (job->status.pid) /* or it never began */
        recorder->listener.finished(recorder->listener.context, &job->status);
}

static void report_watch(struct bt_recorder *recorder)
{
    bool is_outdated = recorder->watch_changes > 1;
    recorder->watch_changes = 0;
    bt_reporter_deinit(&recorder->reporter);
    if (is_outdated && !recorder->is_closing)
        bt_recorder_watch(recorder, recorder->is_watched);
}

static void deliver(struct bt_recorder *recorder, struct bt_job *job)
{
    if (job->kind == BT_JOB_OPEN && !job->error && !recorder->is_closing) {
        job->kind = BT_JOB_START;
        bt_drain_submit(recorder->drain, job);
        return;
    }
    if (job->kind == BT_JOB_OPEN || job->kind == BT_JOB_START)
        report_start(recorder, job);
    else if (job->kind == BT_JOB_SAVE)
        report_save(recorder, job);
    else if (job->kind == BT_JOB_FINISH)
        report_finish(recorder, job);
    else if (job->kind == BT_JOB_WATCH)
        report_watch(recorder);
    else if (job->kind == BT_JOB_REPORT && !recorder->watch_changes)
        bt_reporter_take(&recorder->reporter, job->tap);

    struct bt_batch *batch = job->batch;
    if (batch && job->kind == BT_JOB_SAVE)
        bt_array_push(&batch->saves, job);
    else
        bt_job_destroy(job);
    if (batch && !--batch->shares) {
        recorder->batches--;
        answer(batch);
    }
}

static void free_recorder(uv_handle_t *handle)
{
    free(handle->data);
}

static void collect(uv_async_t *handle)
{
    struct bt_recorder *recorder = handle->data;
    for (struct bt_job *job; (job = bt_job_queue_take(&recorder->done));)
        deliver(recorder, job);
    if (!recorder->is_closing || !bt_recorder_is_idle(recorder))
        return;
    bt_drain_destroy(recorder->drain);
    bt_reporter_deinit(&recorder->reporter);
    uv_close((uv_handle_t *)handle, free_recorder);
}

static void wake_loop(void *context)
{
    uv_async_send(context);
}

/* Every mapped binary takes a descriptor, and every attached thread a few for each CPU. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

struct bt_recorder *bt_recorder_create(uv_loop_t *loop, struct bt_store *store,
                                       const struct bt_recorder_listener *listener,
                                       struct bt_error *error)
{
    raise_descriptor_limit();
    struct bt_recorder *recorder = bt_new(struct bt_recorder);
    *recorder = (struct bt_recorder){
        *listener, store, .has_jobs.data = recorder,
        .reporter = {listener->reported, .context = listener->context},
        .done = {wake_loop, &recorder->has_jobs, .lock = PTHREAD_MUTEX_INITIALIZER}};
    int code = uv_async_init(loop, &recorder->has_jobs, collect);
    if (code) {
        bt_error_set_errno(error, -code, "cannot set up the recorder");
        free(recorder);
        return NULL;
    }
    if ((recorder->drain = bt_drain_create(&recorder->done, error)))
        return recorder;
    uv_close((uv_handle_t *)&recorder->has_jobs, free_recorder);
    return NULL;
}
