#include "analyzer/model/diff/frames.h"

#include "analyzer/model/diff/framer.h"
#include "analyzer/model/diff/noise.h"
#include "analyzer/model/hitches/instances.h"
#include "analyzer/model/hitches/wording.h"
#include "common/capture/hitch_rule.h"

#include <math.h>

/* Slow frames come in bursts, so those within this time are one piece of evidence. */
#define OCCASION (500 * BT_MILLISECOND)
/* What single runs are taken to vary by besides, if their frames spent all their time waiting for a
 * CPU. */
#define CONTENDED_VARIATION 0.25
/* Of two rates of hitches that are not clearly different. */
#define NOTABLE_RATIO 1.5

static void forget_runs(struct bt_framer *framer)
{
    bt_array_for_each(run, &framer->runs) {
        bt_selection_deinit(&run->selection);
        bt_array_deinit(&run->frames);
    }
    bt_array_deinit(&framer->runs);
}

/* ---- Listing ---- */

static bool is_selected(const struct bt_framed_run *run, int64_t start, int64_t duration)
{
    return bt_selection_touches(&run->selection,
                                &(struct bt_event){.time = start, .duration = duration});
}

static bool list_frames(struct bt_framer *framer, struct bt_framed_run *run)
{
    bool is_whole =
        bt_instances_list(run->profile->capture, &run->selection, &framer->options, &run->frames,
                          &run->left_out, framer->progress, framer->error);
    size_t kept = 0;
    bt_array_for_each(frame, &run->frames) {
        if (!is_selected(run, frame->start, frame->duration))
            continue;
        if (frame->flags & BT_SPAN_UNFINISHED)
            run->longest_cut = BT_MAX(run->longest_cut, frame->duration);
        else if (!frame->flags)
            run->frames.items[kept++] = *frame;
    }
    run->frames.count = kept;
    run->extent = (struct bt_range){BT_TIME_LIMIT, -BT_TIME_LIMIT};
    bt_array_for_each(frame, &run->frames) {
        run->extent.from = BT_MIN(run->extent.from, frame->start);
        run->extent.to = BT_MAX(run->extent.to, frame->start + frame->duration);
    }
    return is_whole;
}

/* A selection of workers is compared by the frames that they work for. */
static bool list_run(struct bt_framer *framer, struct bt_framed_run *run)
{
    bt_selection_copy(&run->selection, &run->profile->selection);
    if (!list_frames(framer, run))
        return false;
    if (run->frames.count || !run->selection.threads.count)
        return true;
    run->selection.threads.count = 0;
    return list_frames(framer, run);
}

static bool list_runs(struct bt_framer *framer, const struct bt_diff *diff,
                      const struct bt_runs *sides, size_t *with_frames)
{
    forget_runs(framer);
    for (size_t side = 0; side < 2; side++) {
        bt_array_for_each(index, &diff->runs[side]) {
            bt_array_push(
                &framer->runs,
                (struct bt_framed_run){.profile = &sides[side].profiles[*index], .side = side});
            if (!list_run(framer, &bt_array_last(&framer->runs)))
                return false;
            *with_frames += bt_array_last(&framer->runs).frames.count > 0;
        }
    }
    return true;
}

/* ---- The figures ---- */

/* No hitch can be found while a program starts, so that time does not count. */
static int64_t length_of(const struct bt_framer *framer, const struct bt_framed_run *run)
{
    if (framer->options.busy || run->selection.parts.count)
        return bt_selection_length(&run->selection, run->profile->capture);
    return run->extent.to - run->extent.from;
}

/* A longer side had more chances, and so had one with more frames or requests. Both must agree. */
static enum bt_trend occasion_trend(const struct bt_frame_diff *frames,
                                    const struct bt_hitch_change *change)
{
    const struct bt_frame_side *sides = frames->sides;
    const uint64_t *occasions = change->occasions;
    if (!occasions[0] && !occasions[1] && change->counts[0] != change->counts[1])
        return BT_TREND_UNSURE;
    double lengths[] = {(double)sides[0].length, (double)sides[1].length};
    double counts[] = {(double)sides[0].durations.count, (double)sides[1].durations.count};
    enum bt_trend trend = bt_count_trend(occasions, lengths);
    return trend == bt_count_trend(occasions, counts) ? trend : BT_TREND_UNSURE;
}

/* One burst of slow frames moves a high percentile as far as a lasting change does. */
static bool rests_on_few_occasions(const struct bt_framer *framer, const struct bt_change *change)
{
    uint64_t occasions[2] = {0};
    double lengths[2] = {0};
    bt_array_for_each(run, &framer->runs) {
        const struct bt_instance *first = NULL;
        bt_array_for_each(frame, &run->frames) {
            if ((double)frame->duration <= (change->before + change->after) / 2 ||
                (first && frame->thread == first->thread && frame->start - first->start < OCCASION))
                continue;
            first = frame;
            occasions[run->side]++;
        }
        lengths[run->side] = (double)framer->frames->sides[run->side].length;
    }
    return bt_count_trend(occasions, lengths) != bt_change_trend(change);
}

static struct bt_frame_figure judge(const struct bt_framer *framer,
                                    const struct bt_run_series *series, double percent)
{
    const struct bt_frame_side *sides = framer->frames->sides;
    struct bt_change change = bt_percentile_change(series);
    change.calls_before = sides[0].durations.count;
    change.calls_after = sides[1].durations.count;
    bool is_measured = bt_runs_show_variation(series[0].count, series[1].count);
    if (!is_measured)
        change.noise =
            fmax(change.noise,
                 change.before * (BT_ASSUMED_VARIATION + CONTENDED_VARIATION * framer->contention));
    enum bt_trend trend = bt_change_trend(&change);
    const char *doubt = trend == BT_TREND_SAME                        ? ""
                        : framer->is_partial                          ? "not recorded alike"
                        : bt_percentile_has_too_few(&change, percent) ? "too few to be sure"
                        : trend == BT_TREND_UNSURE                    ? "within the noise"
                        : percent > 50 && !is_measured && rests_on_few_occasions(framer, &change)
                            ? "rests on a few moments"
                            : "";
    return (struct bt_frame_figure){change, *doubt ? BT_TREND_UNSURE : trend, doubt};
}

static void measure(struct bt_framer *framer)
{
    struct bt_frame_diff *frames = framer->frames;
    struct bt_run_series medians[2] = {0}, tails[2] = {0};
    bt_array_for_each(run, &framer->runs) {
        struct bt_frame_side *side = &frames->sides[run->side];
        bt_durations durations = {0};
        bt_array_for_each(frame, &run->frames) {
            bt_array_push(&durations, frame->duration);
            bt_array_push(&side->durations, frame->duration);
        }
        bt_spread_of(&durations);
        bt_run_series_add_percentile(&medians[run->side], &durations, 50);
        bt_run_series_add_percentile(&tails[run->side], &durations, 99);
        bt_array_deinit(&durations);
        side->length = bt_add_times(side->length, BT_MAX(length_of(framer, run), 1));
    }
    struct bt_change worst = {"", "", .noise = INFINITY,
                              .before = (double)bt_spread_of(&frames->sides[0].durations).maximum,
                              .after = (double)bt_spread_of(&frames->sides[1].durations).maximum};
    frames->median = judge(framer, medians, 50);
    frames->p99 = judge(framer, tails, 99);
    frames->worst = (struct bt_frame_figure){worst, bt_change_trend(&worst),
                                             worst.before == worst.after ? "" : "one is no proof"};
}

/* ---- Hitches ---- */

/* Among slower frames a hitch must be longer. One that would have passed unnoticed on the other
 * side is no evidence that the sides differ. */
static bool would_count_on_both_sides(const struct bt_frame_diff *frames, size_t side,
                                      const struct bt_hitch *hitch)
{
    const struct bt_change *median = &frames->median.change;
    double slower = side ? median->before - median->after : median->after - median->before;
    return frames->is_busy || frames->budget || slower <= 0 ||
           (double)hitch->duration >= BT_SLOWER_BY * ((double)hitch->typical + slower);
}

/* `occasion` is the latest in this run, and is empty before the first. */
static void count_hitch(const struct bt_frame_diff *frames, struct bt_hitch_change *change,
                        size_t side, const struct bt_hitch *hitch, struct bt_range *occasion)
{
    change->counts[side]++;
    change->costs[side] = bt_add_times(change->costs[side], bt_hitch_cost(hitch));
    if ((occasion->from == occasion->to || hitch->start >= occasion->to) &&
        would_count_on_both_sides(frames, side, hitch)) {
        *occasion = (struct bt_range){hitch->start, hitch->start + OCCASION};
        change->occasions[side]++;
    }
}

static bool count_hitches(struct bt_framer *framer, const struct bt_framed_run *run,
                          struct bt_hitch_groups *groups)
{
    struct bt_frame_diff *frames = framer->frames;
    BT_CLEANUP(bt_hitches_deinit) struct bt_hitches hitches;
    if (!bt_hitches_init(&hitches, run->profile->capture, &run->selection, &framer->options,
                         framer->progress, framer->error))
        return false;
    bt_hitch_groups_add(groups, &hitches);
    size_t count = groups->groups.count;
    bt_array_resize(&frames->causes, count);
    BT_AUTO_FREE struct bt_range *occasions = bt_allocate(count + 1, sizeof *occasions);
    bt_array_for_each(hitch, &hitches.found) {
        if (!is_selected(run, hitch->start, hitch->duration))
            continue;
        size_t cause = bt_hitch_groups_index_of(groups, hitch);
        count_hitch(frames, &frames->causes.items[cause], run->side, hitch, &occasions[cause]);
        count_hitch(frames, &frames->hitches, run->side, hitch, &occasions[count]);
    }
    return true;
}

static int compare_causes(const void *first, const void *second, void *frames)
{
    const struct bt_hitch_change *causes[] = {first, second};
    double changes[2];
    for (size_t i = 0; i < 2; i++)
        changes[i] = fabs(bt_hitch_change_loss(frames, causes[i], 1) -
                          bt_hitch_change_loss(frames, causes[i], 0));
    int order = BT_COMPARE(changes[1], changes[0]);
    return order ? order : strcmp(causes[0]->title, causes[1]->title);
}

static bool compare_hitches(struct bt_framer *framer)
{
    struct bt_frame_diff *frames = framer->frames;
    BT_CLEANUP(bt_hitch_groups_deinit) struct bt_hitch_groups groups = {0};
    bt_array_for_each(run, &framer->runs) {
        if (!count_hitches(framer, run, &groups))
            return false;
    }
    frames->hitches.trend = occasion_trend(frames, &frames->hitches);
    frames->causes.count = 0;
    for (size_t i = 0; i < groups.groups.count; i++) {
        const struct bt_hitch_group *group = &groups.groups.items[i];
        struct bt_hitch_change cause = frames->causes.items[i];
        if (!cause.counts[0] && !cause.counts[1])
            continue;
        cause.title = bt_hitch_group_title(group);
        cause.kind = bt_copy_if_any(group->kind);
        cause.function = bt_copy_if_any(group->function);
        cause.trend = occasion_trend(frames, &cause);
        frames->causes.items[frames->causes.count++] = cause;
    }
    if (frames->causes.count)
        qsort_r(frames->causes.items, frames->causes.count, sizeof *frames->causes.items,
                compare_causes, frames);
    return true;
}

bool bt_frame_diff_init(struct bt_frame_diff *frames, const struct bt_diff *diff,
                        const struct bt_runs *sides, int64_t budget,
                        const struct bt_progress *progress, struct bt_error *error)
{
    *frames = (struct bt_frame_diff){.budget = budget};
    if (sides[0].instances)
        return true;
    BT_CLEANUP(forget_runs)
    struct bt_framer framer = {frames, .progress = progress, .error = error};
    size_t with_frames = 0;
    if (!list_runs(&framer, diff, sides, &with_frames))
        return false;
    frames->is_busy = framer.options.busy = !with_frames;
    if (frames->is_busy && !list_runs(&framer, diff, sides, &with_frames))
        return false;
    frames->exists = with_frames == framer.runs.count;
    if (!frames->exists) {
        if (!frames->is_busy)
            bt_texts_add(&frames->notes,
                         "frame times are not compared, since not every side has frames");
        return true;
    }
    bt_framer_survey(&framer);
    measure(&framer);
    bt_framer_note_omissions(&framer);
    framer.options.longer_than = budget;
    return compare_hitches(&framer);
}

void bt_frame_diff_deinit(struct bt_frame_diff *frames)
{
    for (size_t side = 0; side < 2; side++)
        bt_array_deinit(&frames->sides[side].durations);
    bt_array_for_each(cause, &frames->causes) {
        free(cause->title);
        free(cause->kind);
        free(cause->function);
    }
    bt_array_deinit(&frames->causes);
    bt_texts_deinit(&frames->notes);
}

double bt_hitch_change_loss(const struct bt_frame_diff *frames,
                            const struct bt_hitch_change *change, size_t side)
{
    return (double)change->costs[side] / (double)frames->sides[side].length;
}

const char *bt_hitch_change_word(const struct bt_frame_diff *frames,
                                 const struct bt_hitch_change *change)
{
    if (!change->counts[0] != !change->counts[1])
        return change->counts[0] ? "gone" : "new";
    if (change->trend == BT_TREND_GREW || change->trend == BT_TREND_SHRANK)
        return change->trend == BT_TREND_GREW ? "more" : "fewer";
    double expected = (double)change->counts[0] * (double)frames->sides[1].length /
                      (double)frames->sides[0].length;
    double after = (double)change->counts[1];
    if (change->counts[1] > change->counts[0] && after >= NOTABLE_RATIO * expected)
        return "more";
    return change->counts[1] < change->counts[0] && NOTABLE_RATIO * after <= expected ? "fewer"
                                                                                      : "similar";
}
