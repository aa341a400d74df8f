#include "daemon/recorder/lifecycle.h"

#include "daemon/recorder/endings.h"
#include "daemon/recorder/live/tapping.h"
#include "daemon/recorder/saving/spool.h"
#include "daemon/recorder/tracking/samples.h"
#include "daemon/recorder/tracking/start.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

#include <stdio.h>
#include <sys/wait.h>

/* Past this, names are left to the trigger, so that they cannot hold chunks that the ring dropped.
 */
#define MOST_TO_NAME (2U << 20)
/* Past this, the disk cannot keep up with a spool, and chunks are dropped. */
#define MOST_TO_SPOOL (256U << 20)

/* A recording only moves down this list. The program's last thread may end at any stage: its parent
 * can report before the kernel's record of the exit is read, and children can outlive it. */
enum stage {
    AWAITS_REPORT, /* its parent has yet to say how the program ended */
    AWAITS_END,    /* nobody will, so the end of its last thread is what --save-on-exit waits for */
    REPORTED,      /* and its ending called for no capture */
    SAVES_ENDING,  /* when the last save fails, the ring waits for another try */
    OVER,
};

struct bt_lifecycle {
    struct bt_recording recording;
    enum stage stage;
    int64_t ended;               /* when the last thread did; 0 before that */
    struct bt_batch *reporter;   /* is answered behind every capture of the run */
    int64_t screen_locked_until; /* INT64_MAX while it is */
    bool knows_ending;           /* the program's has been judged */
    struct bt_endings *endings;
    struct bt_feed_states *feeds;
    struct bt_saver *saver;
    struct bt_job_queue *done;
};

static bool is_spooling(const struct bt_lifecycle *lifecycle)
{
    return lifecycle->recording.is_spooling;
}

static bool pass_on_chunk(void *context, struct bt_chunk *chunk)
{
    struct bt_lifecycle *lifecycle = context;
    struct bt_saver *saver = lifecycle->saver;
    bool spools = is_spooling(lifecycle);
    uint64_t most =
        spools ? BT_MAX(MOST_TO_SPOOL, lifecycle->recording.options.memory) : MOST_TO_NAME;
    if (saver->backlog <= most && (spools || chunk->images.count > 1)) {
        struct bt_job *job = BT_NEW_JOB(spools ? BT_JOB_SPOOL : BT_JOB_NAME);
        bt_array_push(&job->chunks, bt_chunk_retain(chunk));
        bt_saver_submit(saver, job);
    } else if (spools) {
        bt_spool_count_missed(saver->spool, chunk);
    }
    if (spools)
        bt_chunk_release(chunk);
    return !spools;
}

static void free_lifecycle(struct bt_lifecycle *lifecycle)
{
    bt_endings_destroy(lifecycle->endings);
    bt_feeds_stop(lifecycle->feeds);
    bt_recording_deinit(&lifecycle->recording);
    free(lifecycle);
}

struct bt_lifecycle *bt_lifecycle_create(const struct bt_recording_request *request,
                                         struct bt_saver *saver,
                                         const struct bt_lifecycle_tools *tools,
                                         struct bt_error *error)
{
    struct bt_lifecycle *lifecycle = bt_new(struct bt_lifecycle);
    struct bt_recording *recording = &lifecycle->recording;
    lifecycle->stage = request->is_held ? AWAITS_REPORT : AWAITS_END;
    lifecycle->saver = saver;
    lifecycle->done = tools->done;
    recording->is_spooling = saver->spool != NULL;
    recording->images = tools->images;
    recording->unwinder = tools->unwinder;
    recording->ring = (struct bt_chunk_ring){
        .is_spooled = recording->is_spooling, .on_sealed = pass_on_chunk, .context = lifecycle};
    if (!bt_recording_init(recording, request, error)) {
        free(lifecycle);
        return NULL;
    }
    if (saver->spool)
        bt_spool_describe(saver->spool, &recording->info);
    lifecycle->feeds = bt_feeds_start(tools->feeds, recording);
    if (!recording->sampler) {
        *error = recording->refusal;
        free_lifecycle(lifecycle);
        return NULL;
    }
    lifecycle->endings = bt_endings_create(recording);
    saver->cpu = bt_cpu_series(recording);
    return lifecycle;
}

static void report_to_viewers(const struct bt_lifecycle *lifecycle, struct bt_tap *tap)
{
    if (tap)
        bt_job_queue_add(lifecycle->done, BT_NEW_JOB(BT_JOB_REPORT, .tap = tap));
}

void bt_lifecycle_watch(struct bt_lifecycle *lifecycle, bool is_watched, int64_t now)
{
    bt_recording_set_tap(&lifecycle->recording, is_watched && !lifecycle->ended, now);
}

void bt_lifecycle_destroy(struct bt_lifecycle *lifecycle, int64_t now)
{
    struct bt_saver *saver = lifecycle->saver;
    report_to_viewers(lifecycle, bt_recording_take_tap(&lifecycle->recording, now, true));
    struct bt_job *job = BT_NEW_JOB(BT_JOB_FINISH, .batch = lifecycle->reporter,
                                    .status = bt_lifecycle_status(lifecycle, now));
    free_lifecycle(lifecycle);
    bt_saver_submit(saver, job);
}

const struct bt_recording *bt_lifecycle_recording(const struct bt_lifecycle *lifecycle)
{
    return &lifecycle->recording;
}

/* ---- Captures ---- */

static int64_t window_start(const struct bt_lifecycle *lifecycle, int64_t end)
{
    const struct bt_recording *recording = &lifecycle->recording;
    if (is_spooling(lifecycle))
        return recording->info.start;
    /* A past moment's window may begin before what has aged out. */
    return BT_MAX(BT_MAX(recording->info.start, recording->ring.now - recording->ring.retention),
                  end - recording->options.window);
}

/* A mistyped name, or a program without frames, would pass for a run without hitches. */
static char *trigger_warning(const struct bt_lifecycle *lifecycle)
{
    const struct bt_recording *recording = &lifecycle->recording;
    bt_buffer text = {0};
    if (is_spooling(lifecycle))
        return bt_buffer_take_text(&text);
    if (recording->awaits_frame)
        bt_buffer_add_text(&text, "--trigger-frame has seen no frame; frames come from GL, EGL, "
                                  "Vulkan, SDL, X11, --frame-at or BACKTRAIL_FRAME. For a server, "
                                  "use --trigger-busy.");
    if (recording->awaits_loop)
        bt_buffer_add_format(&text,
                             "%s--trigger-busy has seen no event loop: no thread has waited again "
                             "and again in poll, epoll, select or io_uring.",
                             text.count ? " " : "");
    if (recording->awaits_zone)
        bt_buffer_add_format(
            &text,
            "%s--trigger-zone has seen no zone named '%s'; it takes the exact name "
            "of a BACKTRAIL_ZONE, or of a function that is instrumented or given to --time.",
            text.count ? " " : "", recording->options.trigger_zone.name);
    return bt_buffer_take_text(&text);
}

static void add_timing_warnings(const struct bt_info *info, struct bt_recording_status *status)
{
    for (size_t i = 0, used = strlen(status->timing_warnings); i < info->warnings.count; i++) {
        struct bt_warning warning = bt_info_warning(info, i);
        if (strcmp(warning.code, BT_CODE_UNTIMED) == 0 &&
            used + strlen(warning.text) + 1 < sizeof status->timing_warnings)
            used += (size_t)sprintf(status->timing_warnings + used, "%s\n", warning.text);
    }
}

struct bt_recording_status bt_lifecycle_status(const struct bt_lifecycle *lifecycle, int64_t now)
{
    const struct bt_recording *recording = &lifecycle->recording;
    int64_t end = lifecycle->ended ? lifecycle->ended : now;
    int64_t start =
        BT_MAX(window_start(lifecycle, end), recording->ring.queues[BT_QUEUE_MAIN].whole_from);
    struct bt_recording_status status = {
        .pid = recording->pid,
        .sampler = recording->sampler,
        .rate = recording->rate,
        .held = BT_MAX(end - start, 0),
        .memory = bt_ring_size(&recording->ring),
        .is_spooling = is_spooling(lifecycle),
    };
    snprintf(status.program, sizeof status.program, "%s", recording->info.program);
    BT_AUTO_FREE char *warning = trigger_warning(lifecycle);
    snprintf(status.trigger_warning, sizeof status.trigger_warning, "%s", warning);
    add_timing_warnings(&recording->timing_warnings, &status);
    add_timing_warnings(&recording->info, &status);
    return status;
}

static void take_capture(struct bt_lifecycle *lifecycle, const struct bt_wanted_save *save,
                         int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    int64_t end = lifecycle->ended ? lifecycle->ended : now;
    struct bt_chunk *tail = bt_feeds_complete(lifecycle->feeds, end);
    bt_add_open_states(recording, tail, end);
    bt_chunk_seal(tail);
    bt_ring_seal(&recording->ring);

    struct bt_job *job = BT_NEW_JOB(BT_JOB_SAVE, .batch = save->batch, .trigger = save->trigger,
                                    .trigger_time = BT_MIN(save->time, end),
                                    .recording_start = recording->info.start);
    bt_ring_pin(&recording->ring, &job->chunks);
    bt_array_push(&job->chunks, tail);
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++)
        job->whole_from[queue] = recording->ring.queues[queue].whole_from;

    bt_info_copy(&job->info, &recording->info);
    bt_info_merge_warnings(&job->info, &recording->timing_warnings);
    bt_replace_text(&job->info.trigger, save->trigger);
    bt_replace_text(&job->info.sampler, recording->sampler);
    job->info.created = bt_system->read_clock(CLOCK_REALTIME);
    job->info.end = end;
    job->info.start = window_start(lifecycle, job->trigger_time);
    BT_AUTO_FREE char *warning = trigger_warning(lifecycle);
    if (*warning)
        bt_info_warn(&job->info, "%s", warning);
    if (lifecycle->screen_locked_until > job->info.start)
        bt_info_warn(&job->info, "The screen was locked during this capture, and a desktop may "
                                 "slow down or stop the frames that nobody sees.");
    bt_saver_submit(lifecycle->saver, job);
}

/* Returns when the next of those that are left is due. */
static int64_t take_wanted(struct bt_lifecycle *lifecycle, int64_t due_by, int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    int64_t next = INT64_MAX;
    for (size_t i = 0; i < recording->wanted.count;) {
        struct bt_wanted_save save = recording->wanted.items[i];
        if (recording->gpu_awaited && recording->gpu_awaited <= save.time)
            save.due = BT_MAX(save.due, now + BT_PASS_INTERVAL);
        if (save.due > due_by) {
            next = BT_MIN(next, save.due);
            i++;
            continue;
        }
        bt_array_remove(&recording->wanted, i, 1);
        if (!is_spooling(lifecycle))
            take_capture(lifecycle, &save, now);
    }
    return next;
}

void bt_lifecycle_trigger(struct bt_lifecycle *lifecycle, const char *trigger, int64_t time,
                          struct bt_batch *batch)
{
    if (is_spooling(lifecycle))
        return;
    bt_recording_trigger(&lifecycle->recording, trigger, time);
    bt_array_last(&lifecycle->recording.wanted).batch = bt_batch_share(batch);
}

void bt_lifecycle_save_moment(struct bt_lifecycle *lifecycle, int64_t time, struct bt_batch *batch,
                              int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    if (is_spooling(lifecycle) || time <= bt_recording_held_from(recording) || time > now)
        return;
    /* A frame is judged by those that follow it, too. */
    int64_t due = time + BT_MIN(BT_SECOND, recording->options.window / 2);
    bt_array_push(&recording->wanted,
                  (struct bt_wanted_save){"live", time, due, bt_batch_share(batch)});
}

void bt_lifecycle_note_screen(struct bt_lifecycle *lifecycle, bool is_locked, int64_t now)
{
    lifecycle->screen_locked_until =
        is_locked ? INT64_MAX : BT_MIN(lifecycle->screen_locked_until, now);
}

/* ---- Ending ---- */

/* A spool is completed under `trigger`, or with NULL abandoned. */
static void finish(struct bt_lifecycle *lifecycle, const char *trigger, int64_t now)
{
    take_wanted(lifecycle, INT64_MAX, now);
    if (is_spooling(lifecycle) && trigger)
        take_capture(lifecycle,
                     &(struct bt_wanted_save){trigger, now, 0, bt_batch_share(lifecycle->reporter)},
                     now);
    lifecycle->stage = OVER;
}

void bt_lifecycle_stop(struct bt_lifecycle *lifecycle, bool is_cancelled, int64_t now)
{
    if (is_spooling(lifecycle) && lifecycle->stage == AWAITS_REPORT &&
        lifecycle->recording.live_threads)
        bt_info_warn(&lifecycle->recording.info,
                     "The recording was stopped before the program ended.");
    finish(lifecycle, is_cancelled ? NULL : "exit", now);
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

/* Returns the trigger for it. */
static const char *place_crash(struct bt_recording *recording)
{
    if (!recording->agent_was_at_work)
        return "crash";
    BT_AUTO_FREE char *ending = bt_format("%s inside Backtrail's agent", recording->info.ending);
    bt_replace_text(&recording->info.ending, ending);
    bt_info_warn_of(&recording->info, BT_CODE_AGENT_CRASH, "",
                    "The program died while Backtrail's agent was reading a stack or the text of a "
                    "mark, so the crash is probably not the program's own. Check the pointers "
                    "given to marks, or record with --no-agent.");
    return "agent-crash";
}

/* A program that ends before it has settled was slow throughout, and not just loading. */
static void save_unsettled_run(struct bt_recording *recording)
{
    if (recording->slow_startup_frame > bt_recording_held_from(recording))
        bt_recording_trigger(recording, "frame", recording->slow_startup_frame);
    recording->slow_startup_frame = 0;
}

/* Returns the trigger that the program's ending calls for, or NULL. */
static const char *judge_ending(struct bt_lifecycle *lifecycle, int wait_status, int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    struct bt_ending ending = bt_endings_judge(lifecycle->endings, wait_status, now);
    lifecycle->knows_ending = true;
    /* Without a report a status of 0 is not certain, and a daemon's first process is not the
     * program. */
    if (lifecycle->stage == AWAITS_REPORT || ending.trigger ||
        (wait_status > 0 && !recording->live_threads))
        bt_replace_text(&recording->info.ending, ending.text);
    return ending.trigger && strcmp(ending.trigger, "crash") == 0 ? place_crash(recording)
                                                                  : ending.trigger;
}

/* Those that no parent reports. */
static void notice_deaths(struct bt_lifecycle *lifecycle, int64_t now)
{
    bool is_last = bt_endings_look(lifecycle->endings, now) && !lifecycle->recording.live_threads;
    int wait_status;
    const char *trigger = lifecycle->stage == AWAITS_END && !lifecycle->knows_ending &&
                                  bt_endings_of_program(lifecycle->endings, &wait_status)
                              ? judge_ending(lifecycle, wait_status, now)
                              : NULL;
    if (trigger)
        bt_lifecycle_trigger(lifecycle, trigger, now, NULL);
    if ((trigger || is_last) && lifecycle->stage != AWAITS_REPORT)
        lifecycle->stage = SAVES_ENDING;
}

void bt_lifecycle_take_ending(struct bt_lifecycle *lifecycle, int wait_status,
                              struct bt_batch *batch, int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    if (lifecycle->stage != AWAITS_REPORT)
        return;
    if (wait_status == -1 && recording->live_threads && !is_spooling(lifecycle)) {
        lifecycle->stage = AWAITS_END;
        return;
    }
    notice_deaths(lifecycle, now);
    if (wait_status == -1)
        bt_endings_of_program(lifecycle->endings, &wait_status);
    const char *cause = judge_ending(lifecycle, wait_status, now);
    const char *trigger = cause ? cause : "exit";
    lifecycle->reporter = bt_batch_share(batch);
    if (is_spooling(lifecycle)) {
        if (wait_status == -1 || WIFEXITED(wait_status))
            warn_of_survivor(recording);
        finish(lifecycle, trigger, now);
        return;
    }
    lifecycle->stage = cause || recording->options.save_on_exit ? SAVES_ENDING : REPORTED;
    if (lifecycle->stage == SAVES_ENDING)
        bt_lifecycle_trigger(lifecycle, trigger, now, batch);
    else if (lifecycle->ended)
        save_unsettled_run(recording);
    /* Without waiting for --after: the reporter waits for these. */
    take_wanted(lifecycle, INT64_MAX, now);
}

static void notice_end(struct bt_lifecycle *lifecycle, int64_t now)
{
    if (lifecycle->ended || lifecycle->recording.live_threads)
        return;
    lifecycle->ended = now;
    bt_feeds_stop_polling(lifecycle->feeds);
    if (lifecycle->stage == AWAITS_END && lifecycle->recording.options.save_on_exit) {
        bt_lifecycle_trigger(lifecycle, "exit", now, NULL);
        lifecycle->stage = SAVES_ENDING;
    } else if (lifecycle->stage == AWAITS_END || lifecycle->stage == REPORTED) {
        save_unsettled_run(&lifecycle->recording);
    }
}

void bt_lifecycle_close(struct bt_lifecycle *lifecycle, int64_t now)
{
    struct bt_recording *recording = &lifecycle->recording;
    notice_deaths(lifecycle, now);
    if (recording->options.save_on_exit && lifecycle->stage <= AWAITS_END) {
        if (recording->live_threads && !is_spooling(lifecycle))
            bt_info_warn(&recording->info, "The monitor was stopped before the program ended.");
        bt_lifecycle_trigger(lifecycle, "exit", now, NULL);
    }
    bt_lifecycle_stop(lifecycle, false, now);
}

bool bt_lifecycle_awaits_room(const struct bt_lifecycle *lifecycle)
{
    const struct bt_saver *saver = lifecycle->saver;
    return lifecycle->ended && lifecycle->stage == SAVES_ENDING && !saver->saves_under_way &&
           saver->last_save_failed;
}

bool bt_lifecycle_settle(struct bt_lifecycle *lifecycle, struct bt_feed_context *context)
{
    int64_t now = context->now;
    const struct bt_saver *saver = lifecycle->saver;
    if (lifecycle->stage == OVER)
        return false;
    notice_deaths(lifecycle, now);
    notice_end(lifecycle, now);
    report_to_viewers(lifecycle,
                      bt_recording_take_tap(&lifecycle->recording, now, lifecycle->ended != 0));
    /* Captures first: a pass that comes late must not age out the window that one was asked for. */
    int64_t due = take_wanted(lifecycle, lifecycle->ended ? INT64_MAX : now, now);
    if (!lifecycle->ended) {
        bt_ring_advance(&lifecycle->recording.ring, now);
        bt_forget_threads(&lifecycle->recording, now - BT_SECOND);
        context->next_pass = BT_MIN(context->next_pass, due);
        if (now < lifecycle->recording.urgent_until)
            bt_feed_pass_within(context, BT_PASS_INTERVAL);
    }
    if (lifecycle->stage == AWAITS_REPORT || saver->saves_under_way)
        return true;
    if (lifecycle->ended && !bt_lifecycle_awaits_room(lifecycle)) {
        finish(lifecycle, "exit", now);
        return false;
    }
    if (lifecycle->reporter)
        bt_job_queue_add(lifecycle->done, BT_NEW_JOB(BT_JOB_ANSWER, .batch = lifecycle->reporter));
    lifecycle->reporter = NULL;
    return true;
}
