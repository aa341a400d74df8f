#include "analyzer/model/overview.h"

#include "analyzer/model/walk.h"

#include <inttypes.h>
#include <math.h>

struct survey {
    struct bt_overview *overview;
    const struct bt_capture *capture;
    const struct bt_selection *selection;
    const struct bt_progress *progress;
    struct bt_error *error;
    struct bt_thread_times *times; /* by thread */
    int64_t unfinished_frame;      /* how long the longest had lasted */
    uint64_t suspends;
    double suspended;
};

static struct bt_walk walk_tracks(const struct survey *survey, enum bt_track_kind kind)
{
    return bt_walk_over(survey->capture, survey->selection, kind, BT_ANY_METRIC, survey->progress,
                        survey->error);
}

static struct bt_thread_times *times_of(const struct survey *survey, const struct bt_walk *walk)
{
    survey->times[walk->track->thread].thread = walk->track->thread;
    return &survey->times[walk->track->thread];
}

static bool count_samples(struct survey *survey)
{
    BT_AUTO_WALK walk = walk_tracks(survey, BT_TRACK_SAMPLES);
    while (bt_walk_next_track(&walk)) {
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            uint64_t samples = (uint64_t)share.tag * share.events;
            times_of(survey, &walk)->samples += samples;
            survey->overview->samples += samples;
        }
    }
    return !walk.is_cancelled;
}

static bool count_states(struct survey *survey)
{
    BT_AUTO_WALK walk = walk_tracks(survey, BT_TRACK_STATES);
    while (bt_walk_next_track(&walk)) {
        bool is_estimated = walk.track->flags & BT_TRACK_ESTIMATED;
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            struct bt_thread_times *times = times_of(survey, &walk);
            enum bt_state state = share.tag & BT_STATE_MASK;
            times->running += state == BT_STATE_RUNNING ? share.duration : 0;
            times->preempted += state == BT_STATE_PREEMPTED ? share.duration : 0;
            times->blocked += state == BT_STATE_BLOCKED ? share.duration : 0;
            times->has_states = true;
            times->is_estimated = is_estimated;
            if (!is_estimated && share.tag == BT_STATE_RUNNING && share.end <= walk.scan.range.to) {
                times->switches += share.events;
                survey->overview->context_switches += share.events;
            }
        }
    }
    return !walk.is_cancelled;
}

static bool count_zones(struct survey *survey)
{
    BT_AUTO_WALK walk = walk_tracks(survey, BT_TRACK_ZONES);
    while (bt_walk_next_track(&walk)) {
        for (struct bt_share share; bt_walk_next_share(&walk, &share);) {
            times_of(survey, &walk)->zones += share.events;
            survey->overview->zones += share.events;
        }
    }
    return !walk.is_cancelled;
}

static bool count_frames(struct survey *survey)
{
    bt_durations durations = {0};
    BT_AUTO_WALK walk = walk_tracks(survey, BT_TRACK_FRAMES);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *frame; (frame = bt_walk_next_event(&walk));) {
            if (frame->flags & BT_SPAN_UNFINISHED)
                survey->unfinished_frame = BT_MAX(survey->unfinished_frame, frame->duration);
            else
                survey->overview->frames++;
            if (!(frame->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED)))
                bt_array_push(&durations, frame->duration);
        }
    }
    survey->overview->frame_times = bt_spread_of(&durations);
    bt_array_deinit(&durations);
    return !walk.is_cancelled;
}

static void count_gpu_work(struct survey *survey)
{
    struct bt_overview *overview = survey->overview;
    overview->gpu = bt_gpu_totals_of(survey->capture, survey->selection);
    if (!bt_gpu_metric(survey->capture))
        return;
    BT_AUTO_GPU_FRAMES frames;
    bt_gpu_frames_init(&frames, survey->capture);
    bt_durations times = {0};
    bt_array_for_each(frame, &frames) {
        if (!bt_gpu_frame_is_selected(frame, survey->capture, survey->selection))
            continue;
        overview->frames_bound[frame->bound]++;
        if (frame->has_busy)
            bt_array_push(&times, frame->busy);
    }
    overview->gpu_times = bt_spread_of(&times);
    bt_array_deinit(&times);
}

static uint64_t to_count(double value)
{
    return (uint64_t)fmin(fmax(value, 0), 0x1p62);
}

static void count_gaps(struct survey *survey)
{
    const struct bt_info *info = &survey->capture->info;
    const struct bt_selection every_thread = {.range = survey->selection->range,
                                              .parts = survey->selection->parts};
    double lost_samples = 0, lost_zones = 0;
    BT_AUTO_WALK walk =
        bt_walk_over(survey->capture, &every_thread, BT_TRACK_MARKS, BT_ANY_METRIC, NULL, NULL);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *mark; (mark = bt_walk_next_event(&walk));) {
            lost_samples += mark->mark == BT_MARK_LOST_SAMPLES ? mark->value : 0;
            lost_zones += mark->mark == BT_MARK_LOST_ZONES ? mark->value : 0;
            survey->suspended += mark->mark == BT_MARK_SUSPEND ? mark->value : 0;
            survey->suspends += mark->mark == BT_MARK_SUSPEND;
        }
    }
    /* An import may know how much was lost, and not when. */
    bool is_whole = !every_thread.parts.count && every_thread.range.from <= info->start &&
                    every_thread.range.to >= info->end;
    struct bt_overview *overview = survey->overview;
    overview->lost_samples = is_whole ? (uint64_t)info->lost_samples : to_count(lost_samples);
    overview->lost_zones = is_whole ? (uint64_t)info->lost_zones : to_count(lost_zones);
}

static int compare_threads(const void *first, const void *second)
{
    const struct bt_thread_times *a = first, *b = second;
    int order = BT_COMPARE(b->running, a->running);
    order = order ? order : BT_COMPARE(b->samples, a->samples);
    order = order ? order : BT_COMPARE(b->zones, a->zones);
    return order ? order : BT_COMPARE(a->thread, b->thread);
}

/* Adds to the value of the last fact when that has this label, behind `joint`. */
BT_PRINTF(4, 5)
static void state(struct bt_overview *overview, const char *label, const char *joint,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *text = bt_format_list(format, arguments);
    va_end(arguments);
    if (!*text)
        return;
    if (!overview->facts.count || strcmp(bt_array_last(&overview->facts).label, label) != 0) {
        bt_array_push(&overview->facts, (struct bt_fact){label, bt_copy_text(text)});
        return;
    }
    BT_AUTO_FREE char *before = bt_array_last(&overview->facts).value;
    bt_array_last(&overview->facts).value = bt_format("%s%s%s", before, joint, text);
}

static void state_origin(struct bt_overview *overview, const struct bt_info *info)
{
    state(overview, "Program", "", "%s", info->program);
    if (info->pid)
        state(overview, "Program", " ", "(pid %" PRId64 ")", info->pid);
    BT_AUTO_BUFFER command = {0};
    bt_array_for_each(argument, &info->arguments)
        bt_buffer_add_format(&command, "%s%s", command.count ? " " : "", *argument);
    state(overview, "Command", "", "%s", bt_buffer_text(&command));
    state(overview, "Ended", "", "%s", info->ending);
    if (info->created)
        state(overview, "Recorded", "", "%s", bt_show_date(info->created).text);
    if (*info->host)
        state(overview, "Recorded", " ", "on %s", info->host);
    state(overview, "Trigger", "", "%s", info->trigger);
    state(overview, "System", "", "%s", info->system);
    state(overview, "System", ", ", "%s", info->architecture);
    state(overview, "Processor", "", "%s", info->processor);
    if (info->cpu_count)
        state(overview, "Processor", ", ", "%" PRId64 " CPU%s", info->cpu_count,
              info->cpu_count == 1 ? "" : "s");
    state(overview, "Imported from", "", "%s", info->source_format);
}

static void state_sampling(struct bt_overview *overview, const struct bt_capture *capture)
{
    state(overview, "Sampler", "", "%s", capture->info.sampler);
    int64_t period = bt_metric_at(capture, bt_metric_with_role(capture, BT_METRIC_CPU))->period;
    if (period > 0)
        state(overview, "Sampler", ", ", "one sample per %s of CPU time",
              bt_show_duration((double)period).text);
    bt_ids metrics = {0};
    bt_metrics_list(capture, &metrics);
    bt_array_for_each(metric, &metrics)
        state(overview, "Metrics", ", ", "%s", bt_metric_name(capture, *metric));
    bt_array_deinit(&metrics);
}

static void state_count(struct bt_overview *overview, const char *label, uint64_t count,
                        uint64_t lost)
{
    if (count || lost)
        state(overview, label, "", "%s", bt_show_count(count).text);
    if (lost)
        state(overview, label, " ", "(%s records lost)", bt_show_count(lost).text);
}

static void state_gpu_work(struct bt_overview *overview)
{
    const struct bt_spread *times = &overview->gpu_times;
    const uint64_t *bound = overview->frames_bound;
    if (times->count) {
        state(overview, "GPU time", "", "%smedian %s, 99th percentile %s, worst %s for a frame",
              overview->gpu.is_estimated ? "at most: " : "",
              bt_show_duration((double)times->median).text,
              bt_show_duration((double)times->p99).text,
              bt_show_duration((double)times->maximum).text);
        state(overview, "Frames bound by", "",
              "the CPU %s, the GPU %s, the display or a limiter %s",
              bt_show_count(bound[BT_BOUND_CPU]).text, bt_show_count(bound[BT_BOUND_GPU]).text,
              bt_show_count(bound[BT_BOUND_DISPLAY]).text);
    }
    if (bound[BT_BOUND_UNKNOWN])
        state(overview, "Frames bound by", ", ", "unknown %s",
              bt_show_count(bound[BT_BOUND_UNKNOWN]).text);
    const struct bt_gpu_totals *gpu = &overview->gpu;
    if (gpu->spans)
        state(
            overview, "GPU busy", "", "%s%s (%s%%), in %s span%s on %s queue%s",
            gpu->is_estimated ? "at most " : "", bt_show_duration((double)gpu->busy).text,
            bt_show_fixed(100 * (double)gpu->busy / (double)BT_MAX(overview->duration, 1), 0).text,
            bt_show_count(gpu->spans).text, gpu->spans == 1 ? "" : "s",
            bt_show_count(gpu->queues).text, gpu->queues == 1 ? "" : "s");
    if (gpu->lost_spans)
        state(overview, "GPU busy", "; ", "spans lost or not yet finished: %s",
              bt_show_count(gpu->lost_spans).text);
}

static void state_contents(const struct survey *survey)
{
    struct bt_overview *overview = survey->overview;
    if (survey->capture->info.untimed)
        state(overview, "Length", "", "unknown: this format has no time axis");
    else
        state(overview, "Length", "", "%s", bt_show_duration((double)overview->duration).text);
    if (survey->suspends)
        state(overview, "Suspended", "", "for %s, which the length leaves out",
              bt_show_duration(survey->suspended).text);
    state_sampling(overview, survey->capture);
    state_count(overview, "Samples", overview->samples, overview->lost_samples);
    state_count(overview, "Context switches", overview->context_switches, 0);
    state_count(overview, "Zones", overview->zones, overview->lost_zones);
    state_count(overview, "Frames", overview->frames, 0);

    const struct bt_spread *frames = &overview->frame_times;
    if (frames->count)
        state(overview, "Frame time", "", "median %s, 99th percentile %s, worst %s",
              bt_show_duration((double)frames->median).text,
              bt_show_duration((double)frames->p99).text,
              bt_show_duration((double)frames->maximum).text);
    if (survey->unfinished_frame > frames->maximum)
        state(overview, "Frame time", "; ", "the last had not ended after %s",
              bt_show_duration((double)survey->unfinished_frame).text);
    state_gpu_work(overview);
    if (!survey->capture->info.untimed)
        state_count(overview, "Threads", overview->threads.count, 0);
}

bool bt_overview_init(struct bt_overview *overview, const struct bt_capture *capture,
                      const struct bt_selection *selection, const struct bt_progress *progress,
                      struct bt_error *error)
{
    *overview = (struct bt_overview){.duration = bt_selection_length(selection, capture)};
    uint32_t thread_count = bt_row_count(capture, BT_TABLE_THREADS);
    BT_AUTO_FREE struct bt_thread_times *times = bt_allocate(thread_count, sizeof *times);
    struct survey survey = {overview, capture, selection, progress, error, .times = times};
    if (!count_samples(&survey) || !count_states(&survey) || !count_zones(&survey) ||
        !count_frames(&survey))
        return false;
    count_gaps(&survey);
    count_gpu_work(&survey);
    for (uint32_t thread = 1; thread < thread_count; thread++) {
        if (times[thread].thread && bt_thread_at(capture, thread)->kind == BT_OWNER_THREAD)
            bt_array_push(&overview->threads, times[thread]);
    }
    bt_array_sort(&overview->threads, compare_threads);
    state_origin(overview, &capture->info);
    state_contents(&survey);
    bt_warnings_list(capture, &overview->warnings);
    return true;
}

void bt_overview_deinit(struct bt_overview *overview)
{
    bt_array_for_each(fact, &overview->facts)
        free(fact->value);
    bt_array_deinit(&overview->facts);
    bt_array_deinit(&overview->threads);
    bt_texts_deinit(&overview->warnings);
}
