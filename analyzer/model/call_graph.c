#include "analyzer/model/call_graph.h"

#include <math.h>

#define NO_UNIT UINT32_MAX
#define MOST_UNFOLDED_PATHS 500000

static int compare_arcs(const void *first, const void *second)
{
    const struct bt_graph_arc *a = first, *b = second;
    return a->caller != b->caller ? BT_COMPARE(a->caller, b->caller)
                                  : BT_COMPARE(a->callee, b->callee);
}

static void read_arcs(struct bt_call_graph *graph, const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_ARCS); id++) {
        const struct bt_arc *arc = bt_arc_at(capture, id);
        uint32_t callee = bt_location_function(capture, arc->callee);
        if (arc->kind != BT_ARC_CALL || !arc->count || callee == BT_FUNCTION_UNKNOWN)
            continue;
        bt_array_push(&graph->arcs, (struct bt_graph_arc){
                                        .caller = bt_location_function(capture, arc->caller),
                                        .callee = callee,
                                        .site = arc->caller,
                                        .entry = arc->callee,
                                        .calls = arc->count,
                                    });
    }
    bt_array_sort(&graph->arcs, compare_arcs);
    uint32_t next = 0;
    for (uint32_t function = 0; function < graph->vertices.count; function++) {
        while (next < graph->arcs.count && graph->arcs.items[next].caller < function)
            next++;
        graph->vertices.items[function] = (struct bt_vertex){.first_arc = next, .unit = NO_UNIT};
    }
}

/* The state of Tarjan's search at one vertex. */
struct visit {
    uint32_t number; /* 0 before it is reached */
    uint32_t lowest;
    uint32_t next_arc;
    uint32_t came_from;
};

/* Moves the open vertices, down to `head`, into one unit. */
static void close_unit(struct bt_vertex *vertices, uint32_t head, bt_ids *open, bt_ids *closed)
{
    uint32_t member, previous = head;
    do {
        member = open->items[--open->count];
        vertices[member].unit = head;
        vertices[member].next_member = previous;
        previous = member;
        bt_array_push(closed, member);
    } while (member != head);
}

/* Finds the cycles, and lists the functions with every callee's unit before its callers. */
static void find_units(struct bt_call_graph *graph, bt_ids *callees_first)
{
    struct bt_vertex *vertices = graph->vertices.items;
    uint32_t count = (uint32_t)graph->vertices.count - 1, number = 0;
    BT_AUTO_FREE struct visit *visits = bt_allocate(count, sizeof *visits);
    bt_ids open = {0};
    for (uint32_t root = 0; root < count; root++) {
        if (visits[root].number)
            continue;
        visits[root].came_from = NO_UNIT;
        for (uint32_t at = root; at != NO_UNIT;) {
            struct visit *visit = &visits[at];
            if (!visit->number) {
                visit->number = visit->lowest = ++number;
                visit->next_arc = vertices[at].first_arc;
                bt_array_push(&open, at);
            }
            if (visit->next_arc == vertices[at + 1].first_arc) {
                if (visit->lowest == visit->number)
                    close_unit(vertices, at, &open, callees_first);
                at = visit->came_from;
                continue;
            }
            /* An arc is looked at again on the way back, to learn how low its callee reached. */
            uint32_t callee = graph->arcs.items[visit->next_arc].callee;
            if (!visits[callee].number) {
                visits[callee].came_from = at;
                at = callee;
                continue;
            }
            if (vertices[callee].unit == NO_UNIT)
                visit->lowest = BT_MIN(visit->lowest, visits[callee].lowest);
            visit->next_arc++;
        }
    }
    bt_array_deinit(&open);
}

static void pass_time_up(struct bt_call_graph *graph, const bt_ids *callees_first)
{
    struct bt_vertex *vertices = graph->vertices.items;
    bt_array_for_each(arc, &graph->arcs) {
        uint32_t unit = vertices[arc->callee].unit;
        if (unit == vertices[arc->caller].unit)
            continue;
        vertices[unit].unit_calls += (double)arc->calls;
        if (arc->caller != BT_FUNCTION_UNKNOWN)
            vertices[unit].known_calls += (double)arc->calls;
    }
    bt_array_for_each(function, callees_first) {
        struct bt_vertex *caller = &vertices[*function];
        caller->total = caller->self;
        for (uint32_t i = caller->first_arc; i < caller[1].first_arc; i++) {
            struct bt_graph_arc *arc = &graph->arcs.items[i];
            const struct bt_vertex *unit = &vertices[vertices[arc->callee].unit];
            if (unit->unit == caller->unit)
                continue;
            arc->share = (double)arc->calls / unit->unit_calls;
            arc->weight = arc->share * unit->unit_total;
            if (*function != BT_FUNCTION_UNKNOWN)
                caller->total += arc->weight;
        }
        vertices[caller->unit].unit_total += caller->total;
    }
}

void bt_call_graph_init(struct bt_call_graph *graph, const struct bt_profile *profile)
{
    *graph = (struct bt_call_graph){0};
    bt_array_resize(&graph->vertices, bt_row_count(profile->capture, BT_TABLE_FUNCTIONS) + 1);
    read_arcs(graph, profile->capture);
    bt_array_for_each(path, &profile->paths) {
        uint32_t function = path->function == BT_FUNCTION_UNSAMPLED ? 0 : path->function;
        graph->vertices.items[function].self += path->self;
    }
    bt_ids callees_first = {0};
    find_units(graph, &callees_first);
    pass_time_up(graph, &callees_first);
    bt_array_deinit(&callees_first);
}

void bt_call_graph_deinit(struct bt_call_graph *graph)
{
    bt_array_deinit(&graph->vertices);
    bt_array_deinit(&graph->arcs);
}

/* Beside each unfolded path. */
struct portion {
    double share;     /* of the function's time that falls on this path */
    bool enters_unit; /* as opposed to being listed under the member that does */
};

struct unfolding {
    const struct bt_call_graph *graph;
    bt_paths *paths;
    BT_ARRAY(struct portion) portions;
};

static void add_path(struct unfolding *unfolding, uint32_t parent, uint32_t function,
                     struct portion portion, double calls)
{
    bt_array_push(unfolding->paths,
                  (struct bt_path){
                      .parent = parent,
                      .function = function,
                      .self = unfolding->graph->vertices.items[function].self * portion.share,
                      .calls = (uint64_t)fmin(round(calls), 0x1p63),
                  });
    bt_array_push(&unfolding->portions, portion);
}

static void add_callees(struct unfolding *unfolding, uint32_t path)
{
    const struct bt_call_graph *graph = unfolding->graph;
    uint32_t function = unfolding->paths->items[path].function;
    const struct bt_vertex *vertex = &graph->vertices.items[function];
    struct portion portion = unfolding->portions.items[path];
    for (uint32_t i = vertex->first_arc; i < vertex[1].first_arc;) {
        /* The arcs to one callee, from several sites, lie together. */
        uint32_t callee = graph->arcs.items[i].callee;
        double share = 0, calls = 0;
        for (; i < vertex[1].first_arc && graph->arcs.items[i].callee == callee; i++) {
            share += graph->arcs.items[i].share * portion.share;
            calls += (double)graph->arcs.items[i].calls * portion.share;
        }
        if (share > 0)
            add_path(unfolding, path, callee, (struct portion){share, true}, calls);
    }
    for (uint32_t member = vertex->next_member; portion.enters_unit && member != function;
         member = graph->vertices.items[member].next_member)
        add_path(unfolding, path, member, (struct portion){portion.share, false}, 0);
}

bool bt_call_graph_unfold(const struct bt_call_graph *graph, bt_paths *paths)
{
    const struct bt_vertex *vertices = graph->vertices.items;
    struct unfolding unfolding = {.graph = graph, .paths = paths};
    add_path(&unfolding, 0, BT_FUNCTION_UNKNOWN, (struct portion){0}, 0);
    for (uint32_t function = 0; function + 1 < graph->vertices.count; function++) {
        const struct bt_vertex *vertex = &vertices[function];
        bool has_callees = function && vertex->first_arc != vertex[1].first_arc;
        double calls = vertex->unit_calls - vertex->known_calls;
        double share = vertex->unit_calls > 0 ? calls / vertex->unit_calls : 1;
        if (vertex->unit == function && share > 0 &&
            (vertex->self != 0 || has_callees || calls > 0))
            add_path(&unfolding, 0, function, (struct portion){share, true}, calls);
    }

    bool is_whole = true;
    for (uint32_t path = 1; path < paths->count; path++) {
        uint32_t function = paths->items[path].function;
        if (function == BT_FUNCTION_UNKNOWN)
            continue;
        if (paths->count < MOST_UNFOLDED_PATHS) {
            add_callees(&unfolding, path);
            continue;
        }
        struct portion portion = unfolding.portions.items[path];
        const struct bt_vertex *vertex = &vertices[function];
        paths->items[path].self =
            portion.share *
            (portion.enters_unit ? vertices[vertex->unit].unit_total : vertex->total);
        is_whole = false;
    }
    bt_array_deinit(&unfolding.portions);
    bt_paths_arrange(paths);
    return is_whole;
}
