#include "analyzer/model/costs.h"
#include "analyzer/model/diff.h"
#include "analyzer/model/diff/noise.h"
#include "analyzer/model/diff/rows.h"
#include "analyzer/model/tree.h"
#include "analyzer/model/walk.h"

#include <math.h>
#include <stdio.h>

#define NEGLIGIBLE_SHARE 0.01

const char *const bt_basis_names[] = {"auto", "total", "frame", "call", "share", NULL};

/* What one run has of one row, or of everything. */
struct amount {
    double self;
    double total;
    double samples;
    uint64_t calls;
};

struct compared_run {
    const struct bt_profile *profile;
    size_t side;
    size_t index; /* in the side */
    struct bt_shown title;
    double frames;
    double scale;                    /* from a weight to the basis, unless that is per call */
    double sample_weight;            /* the mean; 0 when the metric is measured and not sampled */
    BT_ARRAY(struct amount) amounts; /* by row; they may end sooner */
    struct amount whole;             /* without what is left out */
    double preempted;
};

struct comparer {
    const struct bt_runs *sides;
    BT_ARRAY(struct compared_run) runs; /* the second side's first, which gives rows their order */
    double paired_noise;                /* of the total less preempted time */
    struct bt_matcher matcher;
};

static void comparer_deinit(struct comparer *comparer)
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

/* ---- Each run ---- */

/* The functions of such a row call each other, so their totals cannot be added up. */
static void add_pooled_totals(struct compared_run *run, const struct bt_matcher *matcher,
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

static void add_functions(struct compared_run *run, struct bt_matcher *matcher)
{
    const struct bt_profile *profile = run->profile;
    BT_CLEANUP(bt_map_deinit) struct bt_map pooled_rows = {0}; /* by function, plus one */
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(profile, BT_BY_FUNCTION, &costs);
    run->whole = (struct amount){.self = profile->total, .samples = (double)profile->samples};
    bt_array_for_each(cost, &costs) {
        uint32_t row = bt_match_function(matcher, profile->capture, cost->function);
        if (row == BT_LEFT_OUT) {
            run->whole.self -= cost->self;
            run->whole.samples -= (double)cost->samples;
            continue;
        }
        bt_array_resize(&run->amounts, matcher->rows.count);
        struct amount *amount = &run->amounts.items[row];
        amount->self += cost->self;
        amount->samples += (double)cost->samples;
        amount->calls += cost->calls;
        if (matcher->rows.items[row].is_pooled)
            bt_map_put(&pooled_rows, cost->function, (uint64_t)row + 1);
        else
            amount->total = fmin(amount->total + cost->total, fmax(profile->total, cost->total));
        run->preempted += cost->function == BT_FUNCTION_PREEMPTED ? cost->self : 0;
    }
    run->whole.total = run->whole.self;
    if (pooled_rows.count)
        add_pooled_totals(run, matcher, &pooled_rows);
}

/* Frames that the range cuts count in part. */
static double count_frames(const struct bt_profile *profile)
{
    const struct bt_selection every_thread = {.range = profile->selection.range};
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

static bool scale_run(struct compared_run *run, enum bt_basis basis, struct bt_error *error)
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

static bool choose_basis(struct bt_diff *diff, struct comparer *comparer, struct bt_error *error)
{
    const char *unit = unit_of(comparer->sides[0].profiles), *other_unit = NULL;
    bool all_have_frames = true;
    bt_array_for_each(run, &comparer->runs) {
        run->frames = count_frames(run->profile);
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

static double own_whole_of(const struct compared_run *run)
{
    return (run->whole.self - run->preempted) * run->scale;
}

/* Per call, the runs need not be of one length. */
static void leave_out_disturbed(struct bt_diff *diff, struct comparer *comparer)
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

/* ---- Changes ---- */

/* One row, or everything, over the runs of both sides. */
struct row_series {
    struct bt_run_series selves[2];
    struct bt_run_series totals[2];
    struct bt_run_series calls[2];
};

static void add_amount(struct row_series *series, const struct compared_run *run,
                       struct amount amount, bool is_per_call)
{
    if (is_per_call && !amount.calls)
        return;
    double scale = is_per_call ? 1 / (double)amount.calls : run->scale, weight = run->sample_weight;
    /* A count of samples varies by its root. One more allows for a function that was missed.
     * Time without samples varies as those that it is the remainder of. */
    bool is_sampled =
        amount.samples > 0 && weight > 0 && run->profile->selection.metric != BT_WALL_METRIC;
    double own =
        is_sampled ? amount.self * amount.self / amount.samples : fabs(amount.self) * weight;
    bt_run_series_add(&series->selves[run->side], amount.self * scale,
                      (own + weight * weight) * scale * scale);
    bt_run_series_add(&series->totals[run->side], amount.total * scale, 0);
    bt_run_series_add(&series->calls[run->side], (double)amount.calls, 0);
}

static struct bt_change make_change(const struct row_series *series, const char *name,
                                    const char *binary, double noise)
{
    return (struct bt_change){
        .name = name,
        .binary = binary,
        .before = series->selves[0].mean,
        .after = series->selves[1].mean,
        .total_before = series->totals[0].mean,
        .total_after = series->totals[1].mean,
        .calls_before = (uint64_t)fmin(ceil(series->calls[0].mean), 0x1p63),
        .calls_after = (uint64_t)fmin(ceil(series->calls[1].mean), 0x1p63),
        .noise = noise,
    };
}

/* Several runs show all of a total's noise. Of a single one, a total that is measured has none from
 * sampling, and is allowed the little that a machine varies by. */
static struct bt_change compare_wholes(const struct bt_diff *diff, const struct comparer *comparer,
                                       bool with_preempted)
{
    struct row_series series = {0};
    double one_sample = 0, least = 0;
    bool has_preempted = false;
    bt_array_for_each(run, &comparer->runs) {
        struct amount whole = run->whole;
        whole.total = whole.self -= with_preempted ? 0 : run->preempted;
        add_amount(&series, run, whole, false);
        has_preempted |= with_preempted && run->preempted != 0;
        one_sample = fmax(one_sample, run->sample_weight * run->scale);
        least = fmax(least, BT_LEAST_VARIATION * run->scale);
    }
    double noise = bt_sampling_noise(series.selves);
    double in_pairs = has_preempted ? INFINITY : comparer->paired_noise;
    if (diff->has_measured_noise)
        noise = fmax(fmin(bt_measured_noise(series.selves, false), in_pairs), one_sample);
    else if (diff->has_measured_totals)
        noise = fmin(noise, fmax(least, BT_ASSUMED_VARIATION * series.selves[0].mean +
                                            BT_STANDARD_ERRORS * one_sample));
    return make_change(&series, "", "", noise);
}

static int compare_changes(const void *first, const void *second)
{
    const struct bt_change *a = first, *b = second;
    int order = BT_COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
    return order ? order : strcmp(a->name, b->name);
}

static void list_changes(struct bt_diff *diff, const struct comparer *comparer)
{
    for (size_t i = 0; i < comparer->matcher.rows.count; i++) {
        const struct bt_matched_row *row = &comparer->matcher.rows.items[i];
        struct row_series series = {0};
        bt_array_for_each(run, &comparer->runs)
            add_amount(&series, run,
                       i < run->amounts.count ? run->amounts.items[i] : (struct amount){0},
                       diff->basis == BT_BASIS_PER_CALL);
        double noise =
            fmax(bt_sampling_noise(series.selves), bt_measured_noise(series.selves, true));
        if (series.selves[0].count || series.selves[1].count)
            bt_array_push(&diff->changes, make_change(&series, row->name, row->binary, noise));
    }
    bt_array_sort(&diff->changes, compare_changes);
    diff->whole = compare_wholes(diff, comparer, true);
    diff->own_whole = compare_wholes(diff, comparer, false);
}

/* ---- The tree ---- */

/* Both sides' stacks as paths whose `function` is a row. `self` is that of the second side, and
 * `location` leads to the first side's in `before`. */
struct merged {
    bt_paths paths;
    BT_ARRAY(double) before;
    struct bt_map children;
};

static uint32_t add_path(struct merged *merged, uint32_t parent, uint32_t row)
{
    uint64_t key = bt_map_pair(parent, row);
    if (!bt_map_get(&merged->children, key)) {
        uint32_t index = (uint32_t)merged->paths.count;
        bt_map_put(&merged->children, key, index);
        bt_array_push(&merged->paths,
                      (struct bt_path){.parent = parent, .location = index, .function = row});
        bt_array_push(&merged->before, 0);
    }
    return (uint32_t)bt_map_get(&merged->children, key);
}

static void merge_tree(struct merged *merged, struct comparer *comparer,
                       const struct compared_run *run, size_t run_count)
{
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, run->profile, BT_TOP_DOWN);
    BT_AUTO_FREE uint32_t *path_of = bt_allocate(tree.nodes.count, sizeof *path_of);
    BT_CLEANUP(bt_map_deinit) struct bt_map rows = {0}; /* by function, plus one */
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct bt_node *node = &tree.nodes.items[i];
        if (!bt_map_get(&rows, node->function))
            bt_map_put(&rows, node->function,
                       (uint64_t)1 + bt_match_function(&comparer->matcher, run->profile->capture,
                                                       node->function));
        uint32_t row = (uint32_t)(bt_map_get(&rows, node->function) - 1);
        uint32_t parent = path_of[i] = path_of[node->parent];
        if (row == BT_LEFT_OUT)
            continue;
        if (!parent || merged->paths.items[parent].function != row ||
            !comparer->matcher.rows.items[row].is_pooled)
            path_of[i] = add_path(merged, parent, row);
        double *self =
            run->side ? &merged->paths.items[path_of[i]].self : &merged->before.items[path_of[i]];
        *self += node->self * run->scale / (double)run_count;
    }
}

static void merge_trees(struct bt_diff *diff, struct comparer *comparer)
{
    struct merged merged = {0};
    bt_array_resize(&merged.paths, 1);
    bt_array_resize(&merged.before, 1);
    bt_array_for_each(run, &comparer->runs)
        merge_tree(&merged, comparer, run, diff->runs[run->side].count);
    bt_paths_arrange(&merged.paths);

    bt_array_resize(&diff->nodes, merged.paths.count);
    struct bt_change_node *nodes = diff->nodes.items;
    for (size_t i = 0; i < diff->nodes.count; i++) {
        const struct bt_path *path = &merged.paths.items[i];
        nodes[i] = (struct bt_change_node){
            .name = i ? comparer->matcher.rows.items[path->function].name : NULL,
            .parent = path->parent,
            .end = path->end,
            .depth = i ? nodes[path->parent].depth + 1 : 0,
            .width = BT_MAX(path->self, 0),
            .before = merged.before.items[path->location],
            .after = path->total,
            .self_before = merged.before.items[path->location],
            .self_after = path->self,
        };
    }
    for (size_t i = diff->nodes.count; i-- > 1;) {
        nodes[nodes[i].parent].before += nodes[i].before;
        nodes[nodes[i].parent].width += nodes[i].width;
    }
    BT_AUTO_FREE double *next_offsets = bt_allocate(diff->nodes.count, sizeof *next_offsets);
    for (size_t i = 1; i < diff->nodes.count; i++) {
        nodes[i].offset = next_offsets[i] = next_offsets[nodes[i].parent];
        next_offsets[nodes[i].parent] += nodes[i].width;
    }
    bt_array_deinit(&merged.paths);
    bt_array_deinit(&merged.before);
    bt_map_deinit(&merged.children);
}

bool bt_diff_init_runs(struct bt_diff *diff, const struct bt_runs *sides, enum bt_basis basis,
                       struct bt_error *error)
{
    *diff = (struct bt_diff){.basis = basis};
    BT_CLEANUP(comparer_deinit) struct comparer comparer = {.sides = sides};
    bt_matcher_init(&comparer.matcher, sides, diff);
    for (size_t side = 2; side-- > 0;) {
        for (size_t i = 0; i < sides[side].count; i++) {
            struct compared_run run = {&sides[side].profiles[i], side, i,
                                       .title = bt_run_title(sides, side, i)};
            add_functions(&run, &comparer.matcher);
            bt_array_push(&comparer.runs, run);
        }
    }
    if (!choose_basis(diff, &comparer, error))
        return false;
    leave_out_disturbed(diff, &comparer);
    list_changes(diff, &comparer);
    merge_trees(diff, &comparer);
    return true;
}

bool bt_diff_init(struct bt_diff *diff, const struct bt_profile *before,
                  const struct bt_profile *after, enum bt_basis basis, struct bt_error *error)
{
    return bt_diff_init_runs(diff, (struct bt_runs[]){{before, 1}, {after, 1}}, basis, error);
}

void bt_diff_deinit(struct bt_diff *diff)
{
    bt_array_deinit(&diff->changes);
    bt_array_deinit(&diff->nodes);
    for (size_t side = 0; side < 2; side++)
        bt_array_deinit(&diff->runs[side]);
    bt_matching_deinit(&diff->matching);
    bt_texts_deinit(&diff->notes);
    bt_texts_deinit(&diff->names);
}

void bt_diff_match_metrics(const struct bt_capture *before, struct bt_selection *before_selection,
                           const struct bt_capture *after, struct bt_selection *after_selection)
{
    bt_ids candidates = {0};
    bt_array_push(&candidates, after_selection->metric);
    bt_metrics_list(after, &candidates);
    bt_array_for_each(candidate, &candidates) {
        uint32_t same = bt_metric_find(before, bt_metric_name(after, *candidate));
        if (same) {
            before_selection->metric = same;
            after_selection->metric = *candidate;
            break;
        }
    }
    bt_array_deinit(&candidates);
}

enum bt_trend bt_change_trend(const struct bt_change *change)
{
    double growth = change->after - change->before;
    if (fabs(growth) <= change->noise)
        return growth == 0 ? BT_TREND_SAME : BT_TREND_UNSURE;
    return growth > 0 ? BT_TREND_GREW : BT_TREND_SHRANK;
}

double bt_change_percent(const struct bt_change *change)
{
    if (change->before == 0)
        return change->after == 0 ? 0 : INFINITY;
    return 100 * (change->after - change->before) / fabs(change->before);
}

/* Half of the noise is taken off the growth, unless it is that of a single figure over several
 * runs: their means are then the best that is known. */
static bool grew_beyond(const struct bt_change *change, double percent, bool trusts_means)
{
    double growth = change->after - change->before;
    return growth > change->noise &&
           growth - (trusts_means ? 0 : change->noise / 2) > fabs(change->before) * percent / 100;
}

bool bt_diff_percentile_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                                      double percent)
{
    return grew_beyond(change, percent, diff->has_measured_noise);
}

bool bt_diff_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                           double percent)
{
    /* Per call, the whole is a total of another kind, and a new function has nothing to grow from.
     */
    bool is_per_call = diff->basis == BT_BASIS_PER_CALL;
    if (change == &diff->whole)
        return !is_per_call && grew_beyond(&diff->own_whole, percent, diff->has_measured_noise);
    double overall =
        (change->after - change->before) * (is_per_call ? (double)change->calls_after : 1);
    /* Kernel time varies from run to run by more than sampling does, so it counts in the whole
     * only. */
    return (!is_per_call || change->calls_before) &&
           overall >= NEGLIGIBLE_SHARE * diff->own_whole.before &&
           strcmp(change->name, BT_NAME_UNSAMPLED) != 0 &&
           strcmp(change->name, BT_NAME_PREEMPTED) != 0 && grew_beyond(change, percent, false);
}
