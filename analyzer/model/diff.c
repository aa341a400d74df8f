#include "analyzer/model/diff.h"

#include "analyzer/model/costs.h"
#include "analyzer/model/tree.h"
#include "analyzer/model/walk.h"

#include <math.h>

/* Chance alone passes this in about one of 30,000 functions. */
#define STANDARD_ERRORS 4
#define NEGLIGIBLE_SHARE 0.01

const char *const bt_basis_names[] = {"auto", "total", "frame", "call", "share", NULL};

/* What one side has of one function, or of everything. */
struct amount {
    double self;
    double total;
    double samples;
    uint64_t calls;
};

struct side {
    const struct bt_profile *profile;
    double scale;         /* from a weight to the basis, unless that is per call */
    double sample_weight; /* the mean; 0 when the metric is measured and not sampled */
};

struct function_pair {
    const char *name;
    const char *binary;
    struct amount amounts[2];
};

struct matcher {
    struct side sides[2];
    const struct bt_matching *matching;
    BT_ARRAY(struct function_pair) matches;
    struct bt_map by_name; /* to an index plus one */
};

struct wanted_match {
    const struct matcher *matcher;
    const char *name;
};

static bool has_name(uint64_t index_plus_one, const void *context)
{
    const struct wanted_match *wanted = context;
    return strcmp(wanted->matcher->matches.items[index_plus_one - 1].name, wanted->name) == 0;
}

static uint32_t find_match(struct matcher *matcher, const char *name, const char *binary)
{
    uint64_t key = bt_hash_bytes(name, strlen(name));
    uint64_t found =
        bt_map_find(&matcher->by_name, &key, has_name, &(struct wanted_match){matcher, name});
    if (!found) {
        bt_array_push(&matcher->matches, (struct function_pair){.name = name, .binary = binary});
        found = matcher->matches.count;
        bt_map_put(&matcher->by_name, key, found);
    }
    return (uint32_t)(found - 1);
}

static void add_functions(struct matcher *matcher, size_t side)
{
    const struct bt_profile *profile = matcher->sides[side].profile;
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(profile, BT_BY_FUNCTION, &costs);
    bt_array_for_each(cost, &costs) {
        uint32_t index = find_match(
            matcher, bt_matching_name(matcher->matching, profile->capture, cost->function),
            cost->binary);
        struct amount *amount = &matcher->matches.items[index].amounts[side];
        amount->self += cost->self;
        amount->total = fmin(amount->total + cost->total, fmax(profile->total, cost->total));
        amount->samples += (double)cost->samples;
        amount->calls += cost->calls;
    }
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
    BT_AUTO_WALK walk = bt_walk_over(profile->capture, &profile->selection, BT_TRACK_SAMPLES,
                                     profile->selection.metric, NULL, NULL);
    double sampled = 0;
    bt_array_for_each(path, &profile->paths)
        sampled += path->samples ? fabs(path->self) : 0;
    if (profile->samples && bt_walk_next_track(&walk))
        return sampled / (double)profile->samples;
    return (double)bt_metric_row(profile->capture, profile->selection.metric)->period;
}

static bool scale_side(struct side *side, const char *which, enum bt_basis basis, double frames,
                       struct bt_error *error)
{
    const struct bt_profile *profile = side->profile;
    if (!profile->selection.metric)
        return bt_fail(error, "the %s file has no samples, waits or zones to compare", which);
    if (basis == BT_BASIS_PER_FRAME && frames < 1)
        return bt_fail(error, "cannot compare per frame: the %s file has no frames", which);
    if (basis == BT_BASIS_PER_CALL && !profile->call_source)
        return bt_fail(error,
                       "cannot compare per call: the %s file's metric '%s' has no calls; "
                       "zones and gmon.out files have them",
                       which, bt_metric_name(profile->capture, profile->selection.metric));
    if (basis == BT_BASIS_SHARE && profile->total <= 0 && profile->paths.count > 1)
        return bt_fail(error, "cannot compare shares: the %s file's total is not above zero",
                       which);
    side->sample_weight = find_sample_weight(profile);
    side->scale = basis == BT_BASIS_PER_FRAME ? 1 / frames : 1;
    if (basis == BT_BASIS_SHARE && profile->total > 0)
        side->scale = 100 / profile->total;
    return true;
}

static bool choose_basis(struct bt_diff *diff, struct side *sides, struct bt_error *error)
{
    const struct bt_profile *before = sides[0].profile, *after = sides[1].profile;
    double frames_before = count_frames(before), frames_after = count_frames(after);
    const char *unit_before = bt_metric_unit(before->capture, before->selection.metric);
    const char *unit_after = bt_metric_unit(after->capture, after->selection.metric);
    bool has_one_unit = strcmp(unit_before, unit_after) == 0;
    if (diff->basis == BT_BASIS_AUTO)
        diff->basis = !has_one_unit                             ? BT_BASIS_SHARE
                      : frames_before >= 1 && frames_after >= 1 ? BT_BASIS_PER_FRAME
                                                                : BT_BASIS_TOTAL;
    if (!scale_side(&sides[0], "first", diff->basis, frames_before, error) ||
        !scale_side(&sides[1], "second", diff->basis, frames_after, error))
        return false;
    return has_one_unit || diff->basis == BT_BASIS_SHARE ||
           bt_fail(error,
                   "the first file measures in '%s' and the second in '%s', so only their "
                   "shares can be compared",
                   unit_before, unit_after);
}

static struct bt_change make_change(const struct function_pair *match, const struct side *sides,
                                    bool is_per_call)
{
    const struct amount *amounts = match->amounts;
    double scales[2], variance = 0;
    for (size_t i = 0; i < 2; i++) {
        scales[i] = sides[i].scale;
        if (is_per_call)
            scales[i] = amounts[i].calls ? 1 / (double)amounts[i].calls : 0;
        /* A count of samples varies by its root. One more allows for a function that was missed.
         * Unsampled time has no samples, and varies as those that it is the remainder of. */
        double weight = sides[i].sample_weight, samples = amounts[i].samples;
        double own = samples > 0 && weight > 0 ? amounts[i].self * amounts[i].self / samples
                                               : fabs(amounts[i].self) * weight;
        variance += (own + weight * weight) * scales[i] * scales[i];
    }
    return (struct bt_change){
        .name = match->name,
        .binary = match->binary,
        .before = amounts[0].self * scales[0],
        .after = amounts[1].self * scales[1],
        .total_before = amounts[0].total * scales[0],
        .total_after = amounts[1].total * scales[1],
        .calls_before = amounts[0].calls,
        .calls_after = amounts[1].calls,
        .noise = STANDARD_ERRORS * sqrt(variance),
    };
}

static int compare_changes(const void *first, const void *second)
{
    const struct bt_change *a = first, *b = second;
    int order = BT_COMPARE(fabs(b->after - b->before), fabs(a->after - a->before));
    return order ? order : strcmp(a->name, b->name);
}

static void list_changes(struct bt_diff *diff, const struct matcher *matcher)
{
    bool is_per_call = diff->basis == BT_BASIS_PER_CALL;
    bt_array_for_each(match, &matcher->matches) {
        if (!is_per_call || match->amounts[0].calls || match->amounts[1].calls)
            bt_array_push(&diff->changes, make_change(match, matcher->sides, is_per_call));
    }
    bt_array_sort(&diff->changes, compare_changes);

    struct function_pair whole = {.name = "", .binary = ""};
    for (size_t i = 0; i < 2; i++) {
        const struct bt_profile *profile = matcher->sides[i].profile;
        whole.amounts[i] =
            (struct amount){profile->total, profile->total, (double)profile->samples, 0};
    }
    diff->whole = make_change(&whole, matcher->sides, false);
}

/* Both sides' stacks as paths whose `function` is a match. `self` is that of the second side, and
 * `location` leads to the first side's in `before`. */
struct merged {
    bt_paths paths;
    BT_ARRAY(double) before;
    struct bt_map children;
};

static void merge_tree(struct merged *merged, struct matcher *matcher, size_t side)
{
    const struct bt_profile *profile = matcher->sides[side].profile;
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, profile, BT_TOP_DOWN);
    BT_AUTO_FREE uint32_t *path_of = bt_allocate(tree.nodes.count, sizeof *path_of);
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct bt_node *node = &tree.nodes.items[i];
        uint32_t match = find_match(
            matcher, bt_matching_name(matcher->matching, profile->capture, node->function), "");
        uint64_t key = bt_map_pair(path_of[node->parent], match);
        path_of[i] = (uint32_t)bt_map_get(&merged->children, key);
        if (!path_of[i]) {
            path_of[i] = (uint32_t)merged->paths.count;
            bt_map_put(&merged->children, key, path_of[i]);
            bt_array_push(&merged->paths, (struct bt_path){.parent = path_of[node->parent],
                                                           .location = path_of[i],
                                                           .function = match});
            bt_array_push(&merged->before, 0);
        }
        double *self =
            side ? &merged->paths.items[path_of[i]].self : &merged->before.items[path_of[i]];
        *self += node->self * matcher->sides[side].scale;
    }
}

static void merge_trees(struct bt_diff *diff, struct matcher *matcher)
{
    struct merged merged = {0};
    bt_array_resize(&merged.paths, 1);
    bt_array_resize(&merged.before, 1);
    /* The second side goes first, so that siblings keep the order of its tree. */
    merge_tree(&merged, matcher, 1);
    merge_tree(&merged, matcher, 0);
    bt_paths_arrange(&merged.paths);

    bt_array_resize(&diff->nodes, merged.paths.count);
    struct bt_change_node *nodes = diff->nodes.items;
    for (size_t i = 0; i < diff->nodes.count; i++) {
        const struct bt_path *path = &merged.paths.items[i];
        nodes[i] = (struct bt_change_node){
            .name = i ? matcher->matches.items[path->function].name : NULL,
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

bool bt_diff_init(struct bt_diff *diff, const struct bt_profile *before,
                  const struct bt_profile *after, enum bt_basis basis, struct bt_error *error)
{
    *diff = (struct bt_diff){.basis = basis};
    struct matcher matcher = {.sides = {{.profile = before}, {.profile = after}}, &diff->matching};
    bt_matching_add(&diff->matching, before->capture);
    bt_matching_add(&diff->matching, after->capture);
    bt_matching_finish(&diff->matching);
    if (!choose_basis(diff, matcher.sides, error))
        return false;
    bt_array_reserve(&matcher.matches, 1);
    add_functions(&matcher, 1);
    add_functions(&matcher, 0);
    list_changes(diff, &matcher);
    merge_trees(diff, &matcher);
    bt_array_deinit(&matcher.matches);
    bt_map_deinit(&matcher.by_name);
    return true;
}

void bt_diff_deinit(struct bt_diff *diff)
{
    bt_array_deinit(&diff->changes);
    bt_array_deinit(&diff->nodes);
    bt_matching_deinit(&diff->matching);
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

bool bt_diff_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                           double percent)
{
    double growth = change->after - change->before;
    bool is_per_call = diff->basis == BT_BASIS_PER_CALL;
    /* Per call, the whole is a total of another kind, and a new function has nothing to grow from.
     */
    if (is_per_call && (change == &diff->whole || !change->calls_before))
        return false;
    double overall = is_per_call ? growth * (double)change->calls_after : growth;
    /* Kernel time varies from run to run by more than sampling does, so it counts in the whole
     * only. */
    if (change != &diff->whole && (overall < NEGLIGIBLE_SHARE * diff->whole.before ||
                                   strcmp(change->name, BT_NAME_UNSAMPLED) == 0))
        return false;
    return growth > change->noise &&
           growth - change->noise / 2 > fabs(change->before) * percent / 100;
}
