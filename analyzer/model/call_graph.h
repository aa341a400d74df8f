/* For this folder: the call graph of a profile whose calls come from arcs.
 *
 * Time is passed up as gprof does it. Every call of a function is taken to cost the same, and
 * functions that call each other in a cycle are one unit, among which no time is passed.
 */
#pragma once

#include "analyzer/model/profile.h"

struct bt_vertex {
    uint32_t first_arc;   /* its outgoing arcs run from here to the next vertex's first */
    uint32_t unit;        /* the function that stands for its cycle; itself outside any */
    uint32_t next_member; /* of the unit, in a ring */
    double self;
    double total;       /* with the callees outside its unit */
    double unit_total;  /* on the unit's own vertex, as is the next */
    double unit_calls;  /* from outside */
    double known_calls; /* those of them whose caller is known */
};

struct bt_graph_arc {
    uint32_t caller; /* functions */
    uint32_t callee;
    uint32_t site; /* their locations */
    uint32_t entry;
    uint64_t calls;
    double share;  /* of the calls into the callee's unit; 0 within a unit */
    double weight; /* the time that this passes up */
};

struct bt_call_graph {
    BT_ARRAY(struct bt_vertex) vertices; /* by function, and one more to end the arcs */
    BT_ARRAY(struct bt_graph_arc) arcs;  /* by caller */
};

void bt_call_graph_init(struct bt_call_graph *graph, const struct bt_profile *profile);
void bt_call_graph_deinit(struct bt_call_graph *graph);
#define BT_AUTO_CALL_GRAPH BT_CLEANUP(bt_call_graph_deinit) struct bt_call_graph

/* Fills empty `paths` with the stacks that the graph implies. The members of a cycle appear under
 * the one that was called. Returns false when there were too many, and some were not followed. */
bool bt_call_graph_unfold(const struct bt_call_graph *graph, bt_paths *paths);
