#include "daemon/recorder/recorder.h"

#include "common/launch/ending.h"
#include "daemon/recorder/drain.h"
#include "daemon/recorder/lifecycle.h"
#include "daemon/sources/procfs.h"

#include <sys/resource.h>
#include <sys/wait.h>

struct bt_recorder {
    struct bt_recorder_listener listener;
    struct bt_saver *saver;
    struct bt_drain *drain;
    uv_async_t jobs_came_back;
    bool is_closing;
};

/* What a call takes to the drain thread, and brings back. */
struct command {
    struct bt_recorder *recorder;
    pid_t pid;
    const struct bt_recording_request *request;
    const char *trigger;
    int64_t time;
    int wait_status;
    bool cancels;
    struct bt_batch *batch;

    bool succeeded;
    struct bt_recording_status *status;
    bt_texts *notes;
    struct bt_error *error;
};

static struct bt_saved result_of(const struct bt_job *job)
{
    return (struct bt_saved){
        .pid = (pid_t)job->info.pid,
        .program = job->info.program,
        .trigger = job->trigger,
        .name = job->name,
        .error = job->error,
        .warnings = &job->info.warnings,
    };
}

static void answer(struct bt_batch *batch)
{
    BT_AUTO_FREE struct bt_saved *results = bt_allocate(batch->jobs.count, sizeof *results);
    for (size_t i = 0; i < batch->jobs.count; i++)
        results[i] = result_of(batch->jobs.items[i]);
    if (batch->done)
        batch->done(batch->context, results, batch->jobs.count);
    bt_array_for_each(job, &batch->jobs)
        bt_job_destroy(*job);
    bt_array_deinit(&batch->jobs);
    free(batch);
}

static void deliver(struct bt_recorder *recorder, struct bt_job *job)
{
    const struct bt_recorder_listener *listener = &recorder->listener;
    if (job->kind == BT_JOB_SAVE) {
        struct bt_saved saved = result_of(job);
        /* The program may have ended, and its recording be waiting for just this. */
        bt_drain_wake(recorder->drain);
        listener->saved(listener->context, &saved);
        if (job->batch) {
            bt_array_push(&job->batch->jobs, job);
            return;
        }
    } else if (job->kind == BT_JOB_ANSWER) {
        answer(job->batch);
    } else {
        job->status.captures = job->destination->captures;
        free(job->destination);
        listener->finished(listener->context, &job->status);
    }
    bt_job_destroy(job);
}

static void free_recorder(uv_handle_t *handle)
{
    free(handle->data);
}

static void collect(uv_async_t *handle)
{
    struct bt_recorder *recorder = handle->data;
    for (struct bt_job *job; (job = bt_saver_collect(recorder->saver));)
        deliver(recorder, job);
    if (!recorder->is_closing || bt_saver_is_busy(recorder->saver))
        return;
    bt_drain_destroy(recorder->drain);
    bt_saver_destroy(recorder->saver);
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
    recorder->listener = *listener;
    recorder->saver = bt_saver_create(store, wake_loop, &recorder->jobs_came_back, error);
    recorder->drain = recorder->saver ? bt_drain_create(recorder->saver, error) : NULL;
    if (recorder->drain) {
        int code = uv_async_init(loop, &recorder->jobs_came_back, collect);
        recorder->jobs_came_back.data = recorder;
        if (!code)
            return recorder;
        bt_error_set_errno(error, -code, "cannot set up the recorder");
        bt_drain_destroy(recorder->drain);
    }
    if (recorder->saver)
        bt_saver_destroy(recorder->saver);
    free(recorder);
    return NULL;
}

static void stop_all(struct bt_drain *drain, void *argument)
{
    (void)argument;
    struct bt_feed_context *context = bt_drain_context(drain);
    while (context->recordings.count)
        bt_drain_stop(drain, context->recordings.items[0], NULL);
}

void bt_recorder_close(struct bt_recorder *recorder)
{
    bt_drain_call(recorder->drain, stop_all, NULL);
    recorder->is_closing = true;
    uv_async_send(&recorder->jobs_came_back);
}

/* The newest, since one whose program has ended may still be there when the pid is used again. */
static struct bt_recording *find(struct bt_drain *drain, pid_t pid)
{
    struct bt_recording *found = NULL;
    bt_array_for_each(recording, &bt_drain_context(drain)->recordings)
        found = (*recording)->pid == pid ? *recording : found;
    return found;
}

static void start(struct bt_drain *drain, void *argument)
{
    struct command *command = argument;
    const struct bt_recording *recording = find(drain, command->request->pid);
    if (recording && !recording->ended) {
        bt_error_set(command->error, "process %d is already being recorded", recording->pid);
        return;
    }
    if (!(recording = bt_drain_start(drain, command->request, command->error)))
        return;
    *command->status = bt_recording_status_of(recording, bt_now());
    bt_array_for_each(warning, &recording->info.warnings)
        bt_texts_add(command->notes, *warning);
    command->succeeded = true;
}

bool bt_recorder_start(struct bt_recorder *recorder, const struct bt_recording_request *request,
                       struct bt_recording_status *status, bt_texts *notes, struct bt_error *error)
{
    if (recorder->is_closing)
        return bt_fail(error, "the monitor is shutting down");
    if (!bt_recording_options_check(request->options, error))
        return false;
    struct command command = {.request = request, .status = status, .notes = notes, .error = error};
    bt_drain_call(recorder->drain, start, &command);
    return command.succeeded;
}

static struct bt_batch *new_batch(bt_saves_done *done, void *context)
{
    return bt_copy_bytes(&(struct bt_batch){done, context, .not_yet_taken = 1},
                         sizeof(struct bt_batch));
}

static void want(struct bt_recording *recording, const char *trigger, int64_t time,
                 struct bt_batch *batch)
{
    bt_recording_trigger(recording, trigger, time);
    bt_array_last(&recording->wanted).batch = batch;
    batch->not_yet_taken++;
}

static void trigger_saves(struct bt_drain *drain, void *argument)
{
    struct command *command = argument;
    bt_array_for_each(recording, &bt_drain_context(drain)->recordings) {
        if ((!command->pid || (*recording)->pid == command->pid) &&
            !(*recording)->destination->spool)
            want(*recording, command->trigger, command->time, command->batch);
    }
    bt_saver_leave_batch(command->recorder->saver, command->batch);
}

void bt_recorder_trigger(struct bt_recorder *recorder, pid_t pid, const char *trigger,
                         bt_saves_done *done, void *context)
{
    struct command command = {recorder, pid, .trigger = trigger, .time = bt_now(),
                              .batch = new_batch(done, context)};
    bt_drain_call(recorder->drain, trigger_saves, &command);
}

/* A launcher that leaves the real program in the background would pass for a very short run. */
static void warn_of_survivor(struct bt_recording *recording)
{
    size_t position = 0;
    for (const struct bt_live_process *process;
         (process = bt_next_process(recording, &position));) {
        struct bt_proc_status status;
        if (!process->live_threads || !bt_proc_read_status(process->pid, 0, &status) ||
            status.state == 'Z')
            continue;
        bt_info_warn(&recording->info,
                     "%s (pid %d) was still running when the command ended, and the rest of it is "
                     "not recorded; have the command wait for it, or use backtrail run.",
                     process->name, process->pid);
        return;
    }
}

static void take_ending(struct bt_drain *drain, struct bt_recording *recording,
                        const struct command *command)
{
    int64_t now = bt_drain_context(drain)->now;
    recording->awaits_ending = false;
    if (command->wait_status == -1 && recording->live_threads && !recording->destination->spool) {
        recording->is_held = false; /* so that its own end is what --save-on-exit waits for */
        return;
    }
    recording->has_crashed = command->wait_status != -1 && bt_ending_is_crash(command->wait_status);
    bt_replace_text(&recording->info.ending, bt_show_ending(command->wait_status).text);
    if (recording->destination->spool) {
        if (command->wait_status == -1 || WIFEXITED(command->wait_status))
            warn_of_survivor(recording);
        bt_drain_stop(drain, recording, command->batch);
        return;
    }
    if (recording->has_crashed || recording->options.save_on_exit) {
        want(recording, recording->has_crashed ? "crash" : "exit", now, command->batch);
        recording->saves_at_end = true;
    }
    /* Without waiting for --after, so that the answer comes behind every capture of this run. */
    bt_drain_take_wanted(drain, recording, INT64_MAX);
}

static void program_ended(struct bt_drain *drain, void *argument)
{
    struct command *command = argument;
    struct bt_recording *recording = find(drain, command->pid);
    if (recording && recording->awaits_ending)
        take_ending(drain, recording, command);
    bt_saver_leave_batch(command->recorder->saver, command->batch);
}

void bt_recorder_program_ended(struct bt_recorder *recorder, pid_t pid, int wait_status,
                               bt_saves_done *done, void *context)
{
    struct command command = {recorder, pid, .wait_status = wait_status,
                              .batch = new_batch(done, context)};
    bt_drain_call(recorder->drain, program_ended, &command);
}

static void stop(struct bt_drain *drain, void *argument)
{
    struct command *command = argument;
    struct bt_recording *recording = find(drain, command->pid);
    if (recording) {
        recording->is_cancelled = command->cancels;
        bt_drain_stop(drain, recording, NULL);
    }
    command->succeeded = recording != NULL;
}

bool bt_recorder_stop(struct bt_recorder *recorder, pid_t pid, struct bt_error *error)
{
    struct command command = {.pid = pid};
    bt_drain_call(recorder->drain, stop, &command);
    return command.succeeded ||
           bt_fail(error, "process %d is not being recorded; backtrail status lists what is", pid);
}

void bt_recorder_cancel(struct bt_recorder *recorder, pid_t pid)
{
    bt_drain_call(recorder->drain, stop, &(struct command){.pid = pid, .cancels = true});
}

static void note_screen(struct bt_drain *drain, void *is_locked)
{
    const struct bt_feed_context *context = bt_drain_context(drain);
    bt_array_for_each(recording, &context->recordings) {
        int64_t *until = &(*recording)->screen_locked_until;
        *until = *(bool *)is_locked ? INT64_MAX : BT_MIN(*until, context->now);
    }
}

void bt_recorder_note_screen(struct bt_recorder *recorder, bool is_locked)
{
    bt_drain_call(recorder->drain, note_screen, &is_locked);
}

static void list(struct bt_drain *drain, void *argument)
{
    const struct bt_feed_context *context = bt_drain_context(drain);
    bt_array_for_each(recording, &context->recordings)
        bt_array_push((bt_recording_statuses *)argument,
                      bt_recording_status_of(*recording, context->now));
}

void bt_recorder_list(struct bt_recorder *recorder, bt_recording_statuses *statuses)
{
    bt_drain_call(recorder->drain, list, statuses);
}

static void check_idle(struct bt_drain *drain, void *argument)
{
    *(bool *)argument = !bt_drain_context(drain)->recordings.count;
}

bool bt_recorder_is_idle(struct bt_recorder *recorder)
{
    bool has_no_recording;
    bt_drain_call(recorder->drain, check_idle, &has_no_recording);
    return has_no_recording && !bt_saver_is_busy(recorder->saver);
}

static void look_for_thread(struct bt_drain *drain, void *argument)
{
    struct command *command = argument;
    bt_array_for_each(recording, &bt_drain_context(drain)->recordings) {
        const struct bt_live_thread *thread = bt_find_thread(*recording, command->pid);
        const struct bt_live_process *process = bt_find_process(*recording, command->pid);
        command->succeeded |=
            (thread && !thread->identity.end) || (process && process->live_threads);
    }
}

bool bt_recorder_records(struct bt_recorder *recorder, pid_t pid)
{
    struct command command = {.pid = pid};
    bt_drain_call(recorder->drain, look_for_thread, &command);
    return command.succeeded;
}
