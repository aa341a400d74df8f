#include "analyzer/model/diff/comparer.h"

#include "analyzer/model/diff/noise.h"
#include "analyzer/model/function_costs.h"
#include "analyzer/model/walk.h"

#include <math.h>
#include <stdio.h>

void bt_comparer_deinit(struct bt_comparer *comparer)
{
    bt_array_for_each(run, &comparer->runs)
        bt_array_deinit(&run->amounts);
    bt_array_deinit(&comparer->runs);
    bt_matcher_deinit(&comparer->matcher);
}

struct bt_shown bt_run_title(const struct bt_runs *sides, size_t side, size_t run)
{
    struct bt_shown title;
    const char *which = side ? "second" : "first";
    if (sides[side].count == 1)
        snprintf(title.text, sizeof title.text, "the %s file", which);
    else
        snprintf(title.text, sizeof title.text, "the %s folder's run %u", which, (unsigned)run + 1);
    return title;
}

/* The functions of such a row call each other, so their totals cannot be added up. */
static void add_pooled_totals(struct bt_compared_run *run, const struct bt_matcher *matcher,
                              const struct bt_map *pooled_rows)
{
    const bt_paths *paths = &run->profile->paths;
    BT_AUTO_FREE uint32_t *counted_until = bt_allocate(matcher->rows.count, sizeof *counted_until);
    for (uint32_t i = 1; i < paths->count; i++) {
        uint64_t row = bt_map_get(pooled_rows, paths->items[i].function);
        if (row-- && i >= counted_until[row]) {
            run->amounts.items[row].total += paths->items[i].total;
            counted_until[row] = paths->items[i].end;
        }
    }
}

static void add_function(struct bt_compared_run *run, struct bt_matcher *matcher,
                         const struct bt_cost *cost, struct bt_map *pooled_rows)
{
    const struct bt_profile *profile = run->profile;
    uint32_t row = bt_match_function(matcher, profile->capture, cost->function);
    if (row == BT_LEFT_OUT) {
        run->whole.self -= cost->self;
        run->whole.samples -= (double)cost->samples;
        return;
    }
    bt_array_resize(&run->amounts, matcher->rows.count);
    struct bt_amount *amount = &run->amounts.items[row];
    amount->self += cost->self;
    amount->samples += (double)cost->samples;
    amount->calls += cost->calls;
    if (matcher->rows.items[row].is_pooled)
        bt_map_put(pooled_rows, cost->function, (uint64_t)row + 1);
    else
        amount->total = fmin(amount->total + cost->total, fmax(profile->total, cost->total));
    run->preempted += cost->function == BT_FUNCTION_PREEMPTED ? cost->self : 0;
}

static void add_functions(struct bt_compared_run *run, struct bt_matcher *matcher)
{
    const struct bt_profile *profile = run->profile;
    BT_CLEANUP(bt_map_deinit) struct bt_map pooled_rows = {0}; /* by function, plus one */
    run->whole = (struct bt_amount){.self = profile->total, .samples = (double)profile->samples};
    if (profile->call_source == BT_CALLS_FROM_ARCS) {
        BT_AUTO_COSTS costs = {0};
        bt_costs_compute(profile, BT_BY_FUNCTION, &costs);
        bt_array_for_each(cost, &costs)
            add_function(run, matcher, cost, &pooled_rows);
    } else {
        BT_AUTO_FUNCTION_COSTS costs;
        bt_function_costs_init(&costs, profile);
        /* A row shows the binary of the heaviest of its functions. Zones have none. */
        if (profile->call_source != BT_CALLS_FROM_ZONES)
            bt_function_costs_sort(&costs);
        bt_array_for_each(function, &costs.functions) {
            struct bt_cost cost = bt_function_cost(&costs, *function);
            add_function(run, matcher, &cost, &pooled_rows);
        }
    }
    run->whole.total = run->whole.self;
    if (pooled_rows.count)
        add_pooled_totals(run, matcher, &pooled_rows);
}

/* Frames that the range cuts count in part. */
static double count_frames(const struct bt_profile *profile)
{
    const struct bt_selection every_thread = {.range = profile->selection.range,
                                              .parts = profile->selection.parts};
    double count = 0;
    BT_AUTO_WALK walk =
        bt_walk_over(profile->capture, &every_thread, BT_TRACK_FRAMES, BT_ANY_METRIC, NULL, NULL);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *frame; (frame = bt_walk_next_event(&walk));) {
            if (frame->duration && !(frame->flags & BT_SPAN_UNFINISHED))
                count += (double)bt_event_overlap(frame, walk.scan.range) / (double)frame->duration;
        }
    }
    return count;
}

static double find_sample_weight(const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    if (profile->selection.metric == BT_WALL_METRIC)
        return (double)bt_metric_at(capture, bt_metric_with_role(capture, BT_METRIC_CPU))->period;
    BT_AUTO_WALK walk = bt_walk_over(profile->capture, &profile->selection, BT_TRACK_SAMPLES,
                                     profile->selection.metric, NULL, NULL);
    double sampled = 0;
    bt_array_for_each(path, &profile->paths)
        sampled += path->samples ? fabs(path->self) : 0;
    if (profile->samples && bt_walk_next_track(&walk))
        return sampled / (double)profile->samples;
    return (double)bt_metric_row(profile->capture, profile->selection.metric)->period;
}

static bool scale_run(struct bt_compared_run *run, enum bt_basis basis, struct bt_error *error)
{
    const struct bt_profile *profile = run->profile;
    const char *title = run->title.text;
    if (!profile->selection.metric)
        return bt_fail(error, "%s has no samples, waits or zones to compare", title);
    if (basis == BT_BASIS_PER_FRAME && run->frames < 1)
        return bt_fail(error, "cannot compare per frame: %s has no frames", title);
    if (basis == BT_BASIS_PER_CALL && !profile->call_source)
        return bt_fail(error,
                       "cannot compare per call: %s's metric '%s' has no calls; "
                       "zones and gmon.out files have them",
                       title, bt_metric_name(profile->capture, profile->selection.metric));
    if (basis == BT_BASIS_SHARE && profile->total <= 0 && profile->paths.count > 1)
        return bt_fail(error, "cannot compare shares: %s's total is not above zero", title);
    run->sample_weight = find_sample_weight(profile);
    run->scale = basis == BT_BASIS_PER_FRAME ? 1 / run->frames : 1;
    if (basis == BT_BASIS_SHARE && run->whole.self > run->preempted)
        run->scale = 100 / (run->whole.self - run->preempted);
    return true;
}

static const char *unit_of(const struct bt_profile *profile)
{
    return bt_metric_unit(profile->capture, profile->selection.metric);
}

static bool choose_basis(struct bt_diff *diff, struct bt_comparer *comparer, struct bt_error *error)
{
    const char *unit = unit_of(comparer->sides[0].profiles), *other_unit = NULL;
    bool all_have_frames = true;
    bt_array_for_each(run, &comparer->runs) {
        size_t instances = comparer->sides[run->side].instances;
        run->frames = instances ? (double)instances : count_frames(run->profile);
        all_have_frames &= run->frames >= 1;
        if (strcmp(unit_of(run->profile), unit) != 0)
            other_unit = unit_of(run->profile);
    }
    if (diff->basis == BT_BASIS_AUTO)
        diff->basis = other_unit        ? BT_BASIS_SHARE
                      : all_have_frames ? BT_BASIS_PER_FRAME
                                        : BT_BASIS_TOTAL;
    for (size_t i = comparer->runs.count; i-- > 0;) {
        if (!scale_run(&comparer->runs.items[i], diff->basis, error))
            return false;
    }
    return !other_unit || diff->basis == BT_BASIS_SHARE ||
           bt_fail(error,
                   "the first file measures in '%s' and the second in '%s', so only their "
                   "shares can be compared",
                   unit, other_unit);
}

static double own_whole_of(const struct bt_compared_run *run)
{
    return (run->whole.self - run->preempted) * run->scale;
}

/* Per call, the runs need not be of one length. */
static void leave_out_disturbed(struct bt_diff *diff, struct bt_comparer *comparer)
{
    bt_figures wholes[2] = {0};
    bt_array_for_each(run, &comparer->runs)
        bt_array_push(&wholes[run->side], own_whole_of(run));
    double medians[2], limits[2];
    bt_find_disturbed(wholes, medians, limits);
    if (diff->basis == BT_BASIS_PER_CALL)
        limits[0] = limits[1] = INFINITY;
    comparer->paired_noise = bt_paired_noise(wholes, limits);
    for (size_t side = 0; side < 2; side++)
        bt_array_deinit(&wholes[side]);
    size_t kept = 0;
    bt_array_for_each(run, &comparer->runs) {
        if (own_whole_of(run) <= limits[run->side]) {
            bt_array_push(&diff->runs[run->side], (uint32_t)run->index);
            comparer->runs.items[kept++] = *run;
            continue;
        }
        bt_array_push(
            &diff->notes,
            bt_format("%s is left out, since it took %.0f%% more than that folder's median",
                      run->title.text, 100 * (own_whole_of(run) / medians[run->side] - 1)));
        bt_array_deinit(&run->amounts);
    }
    comparer->runs.count = kept;
    diff->has_measured_noise = bt_runs_show_variation(diff->runs[0].count, diff->runs[1].count);
}

bool bt_comparer_init(struct bt_comparer *comparer, const struct bt_runs *sides,
                      struct bt_diff *diff, struct bt_error *error)
{
    *comparer = (struct bt_comparer){.sides = sides};
    bt_matcher_init(&comparer->matcher, sides, diff);
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < sides[side].count; i++) {
            struct bt_compared_run run = {&sides[side].profiles[i], side, i,
                                          .title = bt_run_title(sides, side, i)};
            add_functions(&run, &comparer->matcher);
            bt_array_push(&comparer->runs, run);
        }
    }
    if (!choose_basis(diff, comparer, error))
        return false;
    leave_out_disturbed(diff, comparer);
    return true;
}
