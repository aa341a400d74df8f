#include "analyzer/model/costs.h"

#include "analyzer/model/call_graph.h"
#include "analyzer/model/durations.h"
#include "analyzer/model/processes.h"

#include <inttypes.h>
#include <stdio.h>

const char *const bt_grouping_names[] = {"function", "file",   "line",    "binary",
                                         "address",  "thread", "process", NULL};
const char *const bt_grouping_titles[] = {"By Function", "By File",   "By Line",    "By Binary",
                                          "By Address",  "By Thread", "By Process", NULL};

struct grouper {
    const struct bt_capture *capture;
    enum bt_grouping grouping;
    bt_costs *costs;
    struct bt_map by_key; /* to an index plus one */
};

/* A key is a file and a line; with no file, a function; and with this for a file, a binary. */
#define KEY_OF_BINARY UINT32_MAX

#define NAME_SEVERAL "[several functions]"

/* The group of a frame, which is added when it is new. */
static size_t find_group(struct grouper *grouper, uint32_t location_id, uint32_t function_id)
{
    const struct bt_capture *capture = grouper->capture;
    const struct bt_location *location = bt_location_at(capture, location_id);
    const struct bt_function *function = bt_function_row(capture, function_id);
    uint32_t file = location->file ? location->file : function->file;
    uint32_t binary_path = bt_binary_at(capture, bt_function_binary_id(capture, function_id))->path;
    struct bt_cost cost = {
        .name = bt_function_name(capture, function_id),
        .binary = bt_string_at(capture, binary_path),
        .file = "",
    };
    uint64_t key = bt_map_pair(0, function_id);
    bool names_function = grouper->grouping != BT_BY_FILE && grouper->grouping != BT_BY_BINARY;
    bool has_address = grouper->grouping == BT_BY_ADDRESS && location->offset && binary_path;
    if (names_function) {
        bool has_line = (grouper->grouping == BT_BY_LINE || has_address) && file && location->line;
        cost.function = function_id;
        cost.plain_name = bt_function_plain_name(capture, function_id);
        cost.has_estimated_bounds = function->flags & BT_FUNCTION_ESTIMATED;
        cost.file = bt_string_at(capture, has_line ? file : function->file);
        cost.line = grouper->grouping == BT_BY_FUNCTION ? function->line : 0;
        if (has_line) {
            cost.line = location->line;
            key = bt_map_pair(file, location->line);
        }
        if (has_address) {
            snprintf(cost.offset, sizeof cost.offset, "0x%" PRIx64, location->offset);
            key = bt_hash_combine(bt_hash_combine(1, function->binary), location->offset);
        }
    } else if (grouper->grouping == BT_BY_FILE && file) {
        cost.name = cost.file = bt_string_at(capture, file);
        key = bt_map_pair(file, 0);
    } else if (binary_path) {
        cost.name = cost.binary;
        key = bt_map_pair(KEY_OF_BINARY, binary_path);
    } else if (!(function->flags & BT_FUNCTION_PLACEHOLDER)) {
        cost.name = BT_NAME_UNKNOWN;
        key = bt_map_pair(0, BT_FUNCTION_UNKNOWN);
    }

    size_t index = (size_t)bt_map_get(&grouper->by_key, key);
    if (!index) {
        bt_array_push(grouper->costs, cost);
        index = grouper->costs->count;
        bt_map_put(&grouper->by_key, key, index);
    }
    struct bt_cost *group = &grouper->costs->items[index - 1];
    /* An address goes by the innermost function that is inlined there, which is met last. */
    if (has_address && location->flags & BT_LOCATION_INLINED) {
        group->name = cost.name;
        group->plain_name = cost.plain_name;
        group->function = cost.function;
        group->file = cost.file;
        group->line = cost.line;
    }
    if (group->binary != cost.binary)
        group->binary = "";
    /* A line can be of several functions, as a template's is. */
    if (cost.plain_name && group->function != function_id && !has_address) {
        if (strcmp(group->plain_name, cost.plain_name) != 0)
            group->plain_name = NAME_SEVERAL;
        group->name = group->plain_name;
    }
    if (names_function)
        group->flags |= location->flags & BT_LOCATION_INLINED;
    return index - 1;
}

static size_t find_group_at(struct grouper *grouper, uint32_t location)
{
    return find_group(grouper, location, bt_location_function(grouper->capture, location));
}

static void add_paths(struct grouper *grouper, const struct bt_profile *profile)
{
    /* Paths before this index lie under one that is already in the group's total. */
    bt_ids counted_until = {0};
    /* By location, its group plus one. Placeholders all have location 0. */
    BT_AUTO_FREE uint32_t *groups =
        bt_allocate(bt_row_count(profile->capture, BT_TABLE_LOCATIONS), sizeof *groups);
    for (uint32_t i = 1; i < profile->paths.count; i++) {
        const struct bt_path *path = &profile->paths.items[i];
        if (!path->location || !groups[path->location])
            groups[path->location] =
                (uint32_t)find_group(grouper, path->location, path->function) + 1;
        size_t index = groups[path->location] - 1;
        struct bt_cost *cost = &grouper->costs->items[index];
        cost->self += path->self;
        cost->samples += path->samples;
        cost->calls += path->calls;
        cost->has_calls |= path->calls > 0;
        bt_array_resize(&counted_until, grouper->costs->count);
        if (i >= counted_until.items[index]) {
            cost->total += path->total;
            if (cost->plain_name &&
                bt_location_at(profile->capture, path->location)->flags & BT_LOCATION_INFERRED)
                cost->inferred += path->total;
            counted_until.items[index] = path->end;
        }
    }
    bt_array_deinit(&counted_until);
    bt_array_for_each(cost, grouper->costs) {
        cost->inferred = BT_MAX(BT_MIN(cost->inferred, cost->total - cost->self), 0);
        cost->flags |= bt_doubt_flag(cost->inferred, cost->total);
    }
}

static void add_arc_counts(struct grouper *grouper)
{
    const struct bt_capture *capture = grouper->capture;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_ARCS); id++) {
        const struct bt_arc *arc = bt_arc_at(capture, id);
        size_t index = find_group_at(grouper, arc->callee);
        struct bt_cost *cost = &grouper->costs->items[index];
        if (arc->kind == BT_ARC_BLOCK)
            cost->block_runs += arc->count;
        if (arc->kind != BT_ARC_CALL)
            continue;
        cost->has_calls = true;
        if (bt_location_function(capture, arc->caller) ==
            bt_location_function(capture, arc->callee))
            cost->recursive_calls += arc->count;
        else
            cost->calls += arc->count;
    }
}

/* Adds to each group the time of the calls that leave it. */
static void add_arc_times(struct grouper *grouper, const struct bt_profile *profile)
{
    BT_AUTO_CALL_GRAPH graph;
    bt_call_graph_init(&graph, profile);
    bt_array_for_each(arc, &graph.arcs) {
        if (arc->caller == BT_FUNCTION_UNKNOWN)
            continue;
        size_t caller = find_group(grouper, arc->site, arc->caller);
        if (caller == find_group(grouper, arc->entry, arc->callee))
            continue;
        /* A call that leaves a file and comes back to it would be counted twice. */
        struct bt_cost *cost = &grouper->costs->items[caller];
        cost->total = BT_MIN(cost->total + arc->weight, profile->total);
    }
}

static const char *keep_text(bt_costs *costs, char *text)
{
    bt_array_push(&costs->texts, text);
    return text;
}

static struct bt_cost cost_of_owner(const struct grouper *grouper,
                                    const struct bt_command_words *words, uint32_t thread)
{
    const struct bt_capture *capture = grouper->capture;
    const struct bt_thread *row = bt_thread_at(capture, thread);
    bool is_process = grouper->grouping == BT_BY_PROCESS;
    uint32_t name = (is_process && row->process) || !row->name ? row->process : row->name;
    struct bt_cost cost = {name ? bt_string_at(capture, name) : BT_NAME_UNKNOWN, .binary = "",
                           .file = "", .thread = thread, .is_process = is_process};
    /* In a capture that has no command lines at all, none is worth calling unknown. */
    if (words->uses.count || row->flags & BT_THREAD_COMMAND_LEFT_OUT) {
        cost.command = keep_text(grouper->costs, bt_command_describe(capture, thread, NULL));
        cost.brief_command = keep_text(grouper->costs, bt_command_describe(capture, thread, words));
    }
    return cost;
}

static void add_owners(struct grouper *grouper, const struct bt_profile *profile)
{
    const struct bt_capture *capture = grouper->capture;
    BT_AUTO_FREE uint32_t *leaders = bt_process_leaders(capture);
    BT_CLEANUP(bt_command_words_deinit) struct bt_command_words words;
    bt_command_words_init(&words, capture);
    for (uint32_t id = 0; id < bt_row_count(capture, BT_TABLE_THREADS); id++) {
        const struct bt_thread_sum *sum = &profile->threads[id];
        if (sum->weight == 0 && !sum->samples && !sum->calls)
            continue;
        uint32_t owner = grouper->grouping == BT_BY_PROCESS ? leaders[id] : id;
        size_t index = (size_t)bt_map_get(&grouper->by_key, owner);
        if (!index) {
            struct bt_cost added = cost_of_owner(grouper, &words, owner);
            bt_array_push(grouper->costs, added);
            index = grouper->costs->count;
            bt_map_put(&grouper->by_key, owner, index);
        }
        struct bt_cost *cost = &grouper->costs->items[index - 1];
        cost->total = cost->self += sum->weight;
        cost->samples += sum->samples;
        cost->calls += sum->calls;
        cost->has_calls |= sum->calls > 0;
    }
}

static int compare_costs(const void *first, const void *second)
{
    const struct bt_cost *a = first, *b = second;
    int order = BT_COMPARE(b->self, a->self);
    order = order ? order : BT_COMPARE(b->total, a->total);
    order = order ? order : BT_COMPARE(b->calls, a->calls);
    order = order ? order : strcmp(a->name, b->name);
    order = order ? order : strcmp(a->binary, b->binary);
    order = order ? order : strcmp(a->file, b->file);
    order = order ? order : strcmp(a->offset, b->offset);
    order = order ? order : BT_COMPARE(a->thread, b->thread);
    return order ? order : BT_COMPARE(a->line, b->line);
}

void bt_costs_compute(const struct bt_profile *profile, enum bt_grouping grouping, bt_costs *costs)
{
    costs->count = 0;
    bt_texts_deinit(&costs->texts);
    struct grouper grouper = {.capture = profile->capture, .grouping = grouping, .costs = costs};
    (bt_grouping_is_by_owner(grouping) ? add_owners : add_paths)(&grouper, profile);
    if (profile->call_source == BT_CALLS_FROM_ARCS && !bt_grouping_is_by_owner(grouping)) {
        add_arc_counts(&grouper);
        add_arc_times(&grouper, profile);
    }
    bt_map_deinit(&grouper.by_key);
    bt_array_sort(costs, compare_costs);
}

void bt_costs_deinit(bt_costs *costs)
{
    bt_texts_deinit(&costs->texts);
    bt_array_deinit(costs);
}

bool bt_costs_add_durations(const struct bt_profile *profile, bt_costs *costs,
                            const struct bt_progress *progress, struct bt_error *error)
{
    BT_CLEANUP(bt_zone_durations_deinit) struct bt_zone_durations durations;
    if (!bt_zone_durations_init(&durations, profile, progress, error))
        return false;
    bt_array_for_each(cost, costs)
        cost->durations = bt_zone_durations_of(&durations, cost->function);
    return true;
}

struct bt_cost bt_cost_of_function(const struct bt_capture *capture, uint32_t function,
                                   double total, uint64_t calls)
{
    return (struct bt_cost){.name = bt_function_name(capture, function),
                            .plain_name = bt_function_plain_name(capture, function),
                            .binary = bt_function_binary(capture, function),
                            .file = "",
                            .function = function,
                            .has_estimated_bounds =
                                bt_function_row(capture, function)->flags & BT_FUNCTION_ESTIMATED,
                            .has_calls = calls > 0,
                            .total = total,
                            .calls = calls};
}

struct bt_cost bt_cost_of_node(const struct bt_capture *capture, const struct bt_node *node)
{
    struct bt_cost cost = bt_cost_of_function(capture, node->function, node->total, node->calls);
    cost.flags = node->flags;
    cost.inferred = node->inferred;
    cost.self = node->self;
    cost.samples = node->samples;
    return cost;
}

static int compare_lines(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_cost *)a)->line, ((const struct bt_cost *)b)->line);
}

void bt_costs_keep_file(bt_costs *costs, const char *file)
{
    size_t kept = 0;
    bt_array_for_each(cost, costs) {
        if (cost->line && strcmp(cost->file, file) == 0)
            costs->items[kept++] = *cost;
    }
    costs->count = kept;
    bt_array_sort(costs, compare_lines);
}
