#include "daemon/recorder/lifecycle.h"

#include "common/base/paths.h"
#include "daemon/recorder/saving/spool.h"
#include "daemon/recorder/tracking/states.h"
#include "daemon/sources/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

/* Past this, names are left to the trigger, so that they cannot hold chunks that the ring dropped.
 */
#define MOST_TO_NAME (2U << 20)
/* Past this, the disk cannot keep up with a spool, and chunks are dropped. */
#define MOST_TO_SPOOL (256U << 20)

static bool pass_on_chunk(void *context, struct bt_chunk *chunk)
{
    struct bt_recording *recording = context;
    bool is_spooling = recording->destination->spool != NULL;
    uint64_t most = is_spooling ? BT_MAX(MOST_TO_SPOOL, recording->options.memory) : MOST_TO_NAME;
    if (bt_saver_backlog(recording->saver) <= most && (is_spooling || chunk->images.count > 1)) {
        struct bt_job *job =
            bt_job_create(is_spooling ? BT_JOB_SPOOL : BT_JOB_NAME, recording->destination);
        bt_array_push(&job->chunks, bt_chunk_retain(chunk));
        bt_saver_submit(recording->saver, job);
    } else if (is_spooling) {
        bt_spool_count_missed(recording->destination->spool, chunk);
    }
    if (is_spooling)
        bt_chunk_release(chunk);
    return !is_spooling;
}

static void describe(struct bt_info *info, const struct bt_recording_request *request)
{
    bt_info_init(info);
    if (request->arguments) {
        bt_array_for_each(argument, request->arguments)
            bt_texts_add(&info->arguments, *argument);
    } else {
        bt_proc_read_arguments(request->pid, &info->arguments);
    }
    if (info->arguments.count)
        bt_replace_text(&info->program, bt_path_name(info->arguments.items[0]));
    struct utsname system;
    uname(&system);
    BT_AUTO_FREE char *kernel = bt_format("%s %s", system.sysname, system.release);
    BT_AUTO_FREE char *processor = bt_proc_processor_name();
    bt_replace_text(&info->host, system.nodename);
    bt_replace_text(&info->system, kernel);
    bt_replace_text(&info->architecture, system.machine);
    bt_replace_text(&info->processor, processor);
    bt_replace_text(&info->writer, "backtrail " BT_VERSION);
    info->pid = request->pid;
    info->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
    info->created = bt_clock_read(CLOCK_REALTIME);
    info->start = info->end = bt_now();
}

static void meet_threads(struct bt_recording *recording)
{
    bt_pids family = {0}, tids = {0};
    if (recording->is_held)
        bt_array_push(&family, recording->pid);
    else
        bt_proc_list_family(recording->pid, &family);
    bt_array_for_each(pid, &family) {
        tids.count = 0;
        bt_proc_list_threads(*pid, &tids);
        bt_array_for_each(tid, &tids) {
            struct bt_proc_status status;
            /* No record would ever tell of a zombie's end. */
            if (!bt_proc_read_status(*pid, *tid, &status) || status.state == 'Z')
                continue;
            struct bt_live_thread *thread = bt_meet_thread(recording, *pid, *tid);
            /* One that sleeps from now until the trigger is never seen to switch. */
            if (!recording->is_held && status.state != 'R')
                bt_enter_state(recording, thread, BT_STATE_BLOCKED, status.cpu, bt_now());
        }
    }
    bt_array_deinit(&family);
    bt_array_deinit(&tids);
}

struct bt_recording *bt_recording_create(const struct bt_recording_request *request,
                                         struct bt_image_cache *images,
                                         struct bt_unwinder *unwinder, struct bt_saver *saver,
                                         struct bt_error *error)
{
    struct bt_proc_status status;
    if (request->pid <= 0 || !bt_proc_read_status(request->pid, 0, &status)) {
        bt_error_set_errno(error, ESRCH, "cannot record process %d", request->pid);
        return NULL;
    }
    struct bt_recording *recording = bt_new(struct bt_recording);
    recording->pid = request->pid;
    recording->images = images;
    recording->unwinder = unwinder;
    recording->saver = saver;
    recording->is_held = recording->awaits_ending = request->is_held;
    recording->name_follows_exec = !request->is_held;
    recording->destination = bt_new(struct bt_destination);
    bt_recording_options_copy(&recording->options, request->options);
    describe(&recording->info, request);
    if (!request->is_held && (strlen(status.name) < 15 || !recording->info.program[0]))
        bt_replace_text(&recording->info.program, status.name);
    recording->ring = (struct bt_chunk_ring){
        .memory = recording->options.memory,
        /* With a margin, since a trigger is for a moment a little before it is heard of. */
        .retention = recording->options.window + recording->options.after + BT_SECOND / 2,
        .now = recording->info.start,
        .on_sealed = pass_on_chunk,
        .context = recording,
    };
    if (request->output_path && !(recording->destination->spool = bt_spool_create(
                                      request->output_path, &recording->info, error))) {
        free(recording->destination);
        bt_recording_destroy(recording);
        return NULL;
    }
    meet_threads(recording);
    return recording;
}

void bt_recording_destroy(struct bt_recording *recording)
{
    bt_forget_threads(recording, INT64_MAX);
    bt_map_deinit(&recording->threads);
    bt_map_deinit(&recording->processes);
    bt_ring_deinit(&recording->ring);
    bt_info_deinit(&recording->info);
    bt_recording_options_deinit(&recording->options);
    bt_array_deinit(&recording->wanted);
    free(recording);
}

static int64_t window_start(const struct bt_recording *recording, int64_t end)
{
    if (recording->destination->spool)
        return recording->info.start;
    return BT_MAX(recording->info.start, end - recording->options.window);
}

/* A mistyped name, or a program without frames, would pass for a run without hitches. */
static char *trigger_warning(const struct bt_recording *recording)
{
    bt_buffer text = {0};
    if (recording->destination->spool)
        return bt_buffer_take_text(&text);
    if (recording->awaits_frame)
        bt_buffer_add_text(&text, "--trigger-frame has seen no frame; frames come from GL, EGL, "
                                  "Vulkan or BACKTRAIL_FRAME.");
    if (recording->awaits_zone)
        bt_buffer_add_format(
            &text,
            "%s--trigger-zone has seen no zone named '%s'; it takes the exact name "
            "of a BACKTRAIL_ZONE, not of an instrumented function.",
            text.count ? " " : "", recording->options.trigger_zone.name);
    return bt_buffer_take_text(&text);
}

struct bt_recording_status bt_recording_status_of(const struct bt_recording *recording, int64_t now)
{
    int64_t end = recording->ended ? recording->ended : now;
    int64_t start =
        BT_MAX(window_start(recording, end), recording->ring.queues[BT_QUEUE_MAIN].whole_from);
    struct bt_recording_status status = {
        .pid = recording->pid,
        .sampler = recording->sampler,
        .rate = recording->rate,
        .held = BT_MAX(end - start, 0),
        .memory = bt_ring_size(&recording->ring),
        .captures = recording->destination->captures,
        .is_spooling = recording->destination->spool != NULL,
    };
    snprintf(status.program, sizeof status.program, "%s", recording->info.program);
    BT_AUTO_FREE char *warning = trigger_warning(recording);
    snprintf(status.trigger_warning, sizeof status.trigger_warning, "%s", warning);
    return status;
}

void bt_recording_take_capture(struct bt_recording *recording, const struct bt_wanted_save *save,
                               struct bt_chunk *tail, int64_t now)
{
    bt_add_open_states(recording, tail, now);
    bt_chunk_seal(tail);
    bt_ring_seal(&recording->ring);

    struct bt_job *job = bt_job_create(BT_JOB_SAVE, recording->destination);
    bt_ring_pin(&recording->ring, &job->chunks);
    bt_array_push(&job->chunks, tail);
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++)
        job->whole_from[queue] = recording->ring.queues[queue].whole_from;
    job->batch = save->batch;
    job->trigger = save->trigger;
    job->trigger_time = BT_MIN(save->time, now);

    bt_info_init(&job->info);
    bt_info_copy(&job->info, &recording->info);
    bt_replace_text(&job->info.trigger, save->trigger);
    bt_replace_text(&job->info.sampler, recording->sampler);
    job->info.created = bt_clock_read(CLOCK_REALTIME);
    job->info.end = now;
    job->info.start = window_start(recording, job->trigger_time);
    BT_AUTO_FREE char *warning = trigger_warning(recording);
    if (*warning)
        bt_info_warn(&job->info, "%s", warning);
    if (recording->screen_locked_until > job->info.start)
        bt_info_warn(&job->info, "The screen was locked during this capture, and a desktop may "
                                 "slow down or stop the frames that nobody sees.");
    recording->destination->saves_under_way++;
    bt_saver_submit(recording->saver, job);
}
