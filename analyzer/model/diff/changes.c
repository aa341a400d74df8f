/* The change of each function and of the whole, with its noise. */
#include "analyzer/model/diff/changes.h"

#include "analyzer/model/diff/comparer.h"
#include "analyzer/model/diff/noise.h"

#include <math.h>

const char *const bt_basis_names[] = {"auto", "total", "frame", "call", "share", NULL};

/* One row, or everything, over the runs of both sides. */
struct row_series {
    struct bt_run_series selves[2];
    struct bt_run_series totals[2];
    struct bt_run_series calls[2];
};

static void add_amount(struct row_series *series, const struct bt_compared_run *run,
                       struct bt_amount amount, bool is_per_call)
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
static struct bt_change compare_wholes(const struct bt_diff *diff,
                                       const struct bt_comparer *comparer, bool with_preempted)
{
    struct row_series series = {0};
    double one_sample = 0, least = 0;
    bool has_preempted = false;
    bt_array_for_each(run, &comparer->runs) {
        struct bt_amount whole = run->whole;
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
    else if (diff->has_measured_totals && comparer->sides[0].instances)
        noise = 0; /* they were chosen for their lengths */
    else if (diff->has_measured_totals)
        noise = fmin(noise, fmax(least, BT_ASSUMED_VARIATION * series.selves[0].mean +
                                            BT_STANDARD_ERRORS * one_sample));
    return make_change(&series, "", "", noise);
}

/* Small, since millions may be sorted. */
struct ranked_change {
    double size;
    const char *name;
    size_t index;
};

static int compare_changes(const void *first, const void *second)
{
    const struct ranked_change *a = first, *b = second;
    int order = BT_COMPARE(b->size, a->size);
    return order ? order : strcmp(a->name, b->name);
}

static void sort_changes(struct bt_diff *diff)
{
    struct bt_change *changes = diff->changes.items;
    BT_AUTO_FREE struct ranked_change *ranks = bt_allocate(diff->changes.count, sizeof *ranks);
    for (size_t i = 0; i < diff->changes.count; i++)
        ranks[i] =
            (struct ranked_change){fabs(changes[i].after - changes[i].before), changes[i].name, i};
    qsort(ranks, diff->changes.count, sizeof *ranks, compare_changes);
    /* In place, by following each cycle of the order. */
    for (size_t first = 0; first < diff->changes.count; first++) {
        struct bt_change displaced = changes[first];
        for (size_t place = first, from; (from = ranks[place].index) != place; place = from) {
            ranks[place].index = place;
            changes[place] = from == first ? displaced : changes[from];
        }
    }
}

static void list_changes(struct bt_diff *diff, const struct bt_comparer *comparer)
{
    for (size_t i = 0; i < comparer->matcher.rows.count; i++) {
        const struct bt_matched_row *row = &comparer->matcher.rows.items[i];
        struct row_series series = {0};
        bt_array_for_each(run, &comparer->runs)
            add_amount(&series, run,
                       i < run->amounts.count ? run->amounts.items[i] : (struct bt_amount){0},
                       diff->basis == BT_BASIS_PER_CALL);
        double noise =
            fmax(bt_sampling_noise(series.selves), bt_measured_noise(series.selves, true));
        if (series.selves[0].count || series.selves[1].count)
            bt_array_push(&diff->changes, make_change(&series, row->name, row->binary, noise));
    }
    diff->whole = compare_wholes(diff, comparer, true);
    diff->own_whole = compare_wholes(diff, comparer, false);
}

static bool compare_sides(struct bt_diff *diff, const struct bt_runs *sides, enum bt_basis basis,
                          bool has_nodes, struct bt_error *error)
{
    *diff = (struct bt_diff){.basis = basis};
    BT_CLEANUP(bt_comparer_deinit) struct bt_comparer comparer;
    if (!bt_comparer_init(&comparer, sides, diff, error))
        return false;
    list_changes(diff, &comparer);
    if (has_nodes)
        bt_comparer_merge_trees(&comparer, diff);
    bt_comparer_deinit(&comparer);
    sort_changes(diff);
    return true;
}

bool bt_diff_init(struct bt_diff *diff, const struct bt_runs *sides, enum bt_basis basis,
                  struct bt_error *error)
{
    return compare_sides(diff, sides, basis, true, error);
}

bool bt_diff_init_without_nodes(struct bt_diff *diff, const struct bt_runs *sides,
                                enum bt_basis basis, struct bt_error *error)
{
    return compare_sides(diff, sides, basis, false, error);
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
