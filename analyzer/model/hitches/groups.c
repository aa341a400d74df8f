/* Ranks the causes of hitches by the time that they cost. */
#include "analyzer/model/hitches/kinds.h"
#include "analyzer/model/hitches/wording.h"

#define PLAIN_SHARE 0.75 /* of a hitch's excess: more than chance lifts from under half */

struct wanted_group {
    const struct bt_hitch_groups *groups;
    const char *kind;
    const char *function;
    const char *awaited;
    enum bt_cause cause;
};

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool is_wanted(uint64_t index_plus_one, const void *context)
{
    const struct wanted_group *wanted = context;
    const struct bt_hitch_group *group = &wanted->groups->groups.items[index_plus_one - 1];
    return strcmp(or_empty(group->kind), wanted->kind) == 0 && group->cause == wanted->cause &&
           strcmp(or_empty(group->awaited), wanted->awaited) == 0 &&
           (!wanted->function || strcmp(or_empty(group->function), wanted->function) == 0);
}

static void keep_if_same(char **kept, const char *text)
{
    if (*kept && strcmp(*kept, or_empty(text)) != 0) {
        free(*kept);
        *kept = NULL;
    }
}

static uint64_t hash_name(const char *name)
{
    return bt_hash_bytes(name, strlen(name));
}

static uint64_t hash_call(const bt_texts *path, size_t caller, size_t callee)
{
    uint64_t hash = bt_hash_combine(1, hash_name(path->items[caller]));
    return bt_hash_combine(hash, hash_name(path->items[callee]));
}

/* Where a hitch without a kind has its subject on its path; else the path's length. */
static size_t place_of_subject(const struct bt_explanation *explanation)
{
    const bt_texts *path = &explanation->path;
    size_t at = explanation->kind ? path->count : 0;
    while (at < path->count && strcmp(path->items[at], or_empty(explanation->subject)) != 0)
        at++;
    return at;
}

static void count_call(struct bt_map *counts, uint64_t call)
{
    bt_map_put(counts, call, bt_map_get(counts, call) + 1);
}

/* A hitch is blamed on the deepest function that holds over half of it. Where a callee holds about
 * half, chance decides between the two, and would split one cause. That shows as hitches of the
 * caller whose paths go on through the callee, and hitches that the callee holds only barely. A
 * callee that already has a group keeps it, or its hitches would seem gone in a later capture. */
static void join_callees(struct bt_hitch_groups *groups, const struct bt_hitches *hitches)
{
    BT_CLEANUP(bt_map_deinit) struct bt_map in_caller = {0};
    BT_CLEANUP(bt_map_deinit) struct bt_map barely_in_callee = {0};
    BT_CLEANUP(bt_map_deinit) struct bt_map plainly_in_callee = {0};
    bt_array_for_each(hitch, &hitches->found) {
        const bt_texts *path = &hitch->explanation.path;
        size_t subject = place_of_subject(&hitch->explanation);
        bool is_plain = (double)hitch->explanation.function_time >
                        PLAIN_SHARE * (double)hitch->excess[hitch->cause];
        for (size_t at = 0; subject < path->count && at < path->count; at++) {
            if (at < subject)
                count_call(is_plain ? &plainly_in_callee : &barely_in_callee,
                           hash_call(path, at, subject));
            else if (at > subject && !bt_map_get(&groups->by_cause, hash_name(path->items[at])))
                count_call(&in_caller, hash_call(path, subject, at));
        }
    }
    const struct bt_map_entry *call;
    for (size_t position = 0; (call = bt_map_next(&in_caller, &position));) {
        if (bt_map_get(&barely_in_callee, call->key) > bt_map_get(&plainly_in_callee, call->key))
            bt_map_put(&groups->joined, call->key, true);
    }
}

/* The place on a hitch's path of the function that it is ranked under; else the path's length. */
static size_t place_of_cause(const struct bt_hitch_groups *groups,
                             const struct bt_explanation *explanation)
{
    const bt_texts *path = &explanation->path;
    size_t place = place_of_subject(explanation);
    for (size_t at = place; place < path->count && at-- > 0;) {
        if (bt_map_get(&groups->joined, hash_call(path, at, place)))
            place = at;
    }
    return place;
}

static struct bt_hitch_group *find_group(struct bt_hitch_groups *groups,
                                         const struct bt_hitch *hitch)
{
    const bt_texts *path = &hitch->explanation.path;
    size_t place = place_of_cause(groups, &hitch->explanation);
    const char *kind = hitch->explanation.kind;
    const char *subject = place < path->count ? path->items[place] : hitch->explanation.subject;
    /* A decoder's leaf says little without the work that it was called for. */
    const char *caller = place && place < path->count ? path->items[0] : NULL;
    struct wanted_group wanted = {
        groups,
        or_empty(kind),
        bt_hitch_kind_named(kind)->is_one_cause ? NULL : or_empty(subject),
        bt_awaited_cause(&hitch->explanation),
        kind || subject ? BT_CAUSE_UNKNOWN : hitch->cause,
    };
    uint64_t key = hash_name(wanted.function ? wanted.function : wanted.kind);
    uint64_t found = bt_map_find(&groups->by_cause, &key, is_wanted, &wanted);
    if (!found) {
        bt_array_push(&groups->groups, (struct bt_hitch_group){
                                           .kind = bt_copy_if_any(kind),
                                           .function = bt_copy_if_any(subject),
                                           .awaited = bt_copy_if_any(wanted.awaited),
                                           .caller = bt_copy_if_any(caller),
                                           .cause = wanted.cause,
                                       });
        bt_map_put(&groups->by_cause, key, found = groups->groups.count);
    }
    struct bt_hitch_group *group = &groups->groups.items[found - 1];
    keep_if_same(&group->function, subject);
    keep_if_same(&group->caller, caller);
    return group;
}

void bt_hitch_groups_add(struct bt_hitch_groups *groups, const struct bt_hitches *hitches)
{
    size_t capture = groups->captures++;
    join_callees(groups, hitches);
    struct bt_map episodes = {0}; /* the pairs of a group and an episode that were counted */
    bt_array_for_each(hitch, &hitches->found) {
        struct bt_hitch_group *group = find_group(groups, hitch);
        group->captures += !group->count || group->last_capture != capture;
        group->last_capture = capture;
        uint64_t pair = bt_map_pair((uint32_t)(group - groups->groups.items), hitch->episode);
        group->episodes += !hitch->episode || !bt_map_get(&episodes, pair);
        bt_map_put(&episodes, pair, true);
        group->cost += BT_MIN(bt_hitch_cost(hitch), INT64_MAX - group->cost);
        if (!group->count++ || hitch->duration > group->worst) {
            group->worst = hitch->duration;
            group->worst_number = hitch->number;
            group->worst_capture = capture;
            group->worst_index = (size_t)(hitch - hitches->found.items);
        }
    }
    bt_map_deinit(&episodes);
}

size_t bt_hitch_groups_index_of(struct bt_hitch_groups *groups, const struct bt_hitch *hitch)
{
    return (size_t)(find_group(groups, hitch) - groups->groups.items);
}

static int compare_groups(const void *first, const void *second)
{
    const struct bt_hitch_group *a = first, *b = second;
    int order = BT_COMPARE(b->cost, a->cost);
    order = order ? order : strcmp(or_empty(a->kind), or_empty(b->kind));
    order = order ? order : strcmp(or_empty(a->function), or_empty(b->function));
    order = order ? order : strcmp(or_empty(a->awaited), or_empty(b->awaited));
    return order ? order : BT_COMPARE(a->cause, b->cause);
}

void bt_hitch_groups_rank(struct bt_hitch_groups *groups)
{
    bt_map_deinit(&groups->by_cause);
    bt_array_sort(&groups->groups, compare_groups);
}

void bt_hitch_groups_deinit(struct bt_hitch_groups *groups)
{
    bt_array_for_each(group, &groups->groups) {
        free(group->kind);
        free(group->function);
        free(group->awaited);
        free(group->caller);
    }
    bt_array_deinit(&groups->groups);
    bt_map_deinit(&groups->by_cause);
    bt_map_deinit(&groups->joined);
    groups->captures = 0;
}

char *bt_hitch_group_title(const struct bt_hitch_group *group)
{
    static const char *const unplaced[BT_CAUSE_END] = {
        "unexplained", "running, in no known function", "blocked, in no known function",
        "preempted"};
    const struct bt_hitch_kind_row *row = bt_hitch_kind_named(group->kind);
    const char *kind = row->title ? row->title : group->kind;
    bt_buffer text = {0};
    bt_buffer_add_text(&text, kind              ? kind
                              : group->function ? group->function
                                                : unplaced[group->cause]);
    if (kind && group->function && !row->is_one_cause)
        bt_buffer_add_format(&text, " in %s", group->function);
    if (group->caller)
        bt_buffer_add_format(&text, " under %s", group->caller);
    if (group->awaited)
        bt_buffer_add_format(&text, ", %s %s", bt_awaited_word(group->kind), group->awaited);
    return bt_buffer_take_text(&text);
}

char *bt_hitch_group_figures(const struct bt_hitch_group *group, bool counts_captures)
{
    bt_buffer text = {0};
    bt_buffer_add_format(&text, "%s hitch%s, %s", bt_show_count(group->count).text,
                         group->count == 1 ? "" : "es", bt_show_duration((double)group->cost).text);
    if (counts_captures)
        bt_buffer_add_format(&text, ", in %s capture%s", bt_show_count(group->captures).text,
                             group->captures == 1 ? "" : "s");
    else if (group->episodes == 1 && group->count > 1)
        bt_buffer_add_text(&text, ", in one episode");
    return bt_buffer_take_text(&text);
}
