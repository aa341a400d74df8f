#include "analyzer/model/callers.h"

#include "analyzer/model/call_graph.h"

struct edge_set {
    bt_edges *edges;
    struct bt_map by_function;   /* to an index plus one */
    struct bt_map counted_until; /* by function: paths before it are in the edge's weight */
};

static struct bt_edge *find_edge(struct edge_set *set, uint32_t function)
{
    size_t index = (size_t)bt_map_get(&set->by_function, function);
    if (!index) {
        bt_array_push(set->edges, (struct bt_edge){.function = function});
        index = set->edges->count;
        bt_map_put(&set->by_function, function, index);
    }
    return &set->edges->items[index - 1];
}

static void add_path(struct edge_set *set, uint32_t function, const bt_paths *paths, uint32_t index)
{
    const struct bt_path *path = &paths->items[index];
    struct bt_edge *edge = find_edge(set, function);
    edge->calls += path->calls;
    if (index >= bt_map_get(&set->counted_until, function)) {
        edge->weight += path->total;
        bt_map_put(&set->counted_until, function, path->end);
    }
}

static void add_stacks(struct bt_callers *result, struct edge_set *callers,
                       struct edge_set *callees, const bt_paths *paths, uint32_t function)
{
    uint32_t counted_until = 0;
    for (uint32_t i = 1; i < paths->count; i++) {
        const struct bt_path *path = &paths->items[i];
        uint32_t caller = paths->items[path->parent].function;
        if (path->parent && caller == function)
            add_path(callees, path->function, paths, i);
        if (path->function != function)
            continue;
        if (path->parent)
            add_path(callers, caller, paths, i);
        result->self += path->self;
        if (i >= counted_until) {
            result->total += path->total;
            counted_until = path->end;
        }
    }
}

static void add_arc(struct edge_set *set, uint32_t function, const struct bt_graph_arc *arc)
{
    struct bt_edge *edge = find_edge(set, function);
    edge->weight += arc->weight;
    edge->calls += arc->calls;
}

static int compare_edges(const void *first, const void *second)
{
    const struct bt_edge *a = first, *b = second;
    int order = BT_COMPARE(b->weight, a->weight);
    order = order ? order : BT_COMPARE(b->calls, a->calls);
    return order ? order : BT_COMPARE(a->function, b->function);
}

static void finish_set(struct edge_set *set)
{
    bt_array_sort(set->edges, compare_edges);
    bt_map_deinit(&set->by_function);
    bt_map_deinit(&set->counted_until);
}

void bt_callers_init(struct bt_callers *result, const struct bt_profile *profile, uint32_t function)
{
    *result = (struct bt_callers){0};
    struct edge_set callers = {.edges = &result->callers}, callees = {.edges = &result->callees};
    add_stacks(result, &callers, &callees, &profile->paths, function);
    if (profile->call_source == BT_CALLS_FROM_ARCS && function != BT_FUNCTION_UNKNOWN) {
        BT_AUTO_CALL_GRAPH graph;
        bt_call_graph_init(&graph, profile);
        bt_array_for_each(arc, &graph.arcs) {
            if (arc->callee == function)
                add_arc(&callers, arc->caller, arc);
            if (arc->caller == function) {
                add_arc(&callees, arc->callee, arc);
                result->total += arc->weight;
            }
        }
    }
    finish_set(&callers);
    finish_set(&callees);
}

void bt_callers_deinit(struct bt_callers *result)
{
    bt_array_deinit(&result->callers);
    bt_array_deinit(&result->callees);
}
