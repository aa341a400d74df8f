/* The call tree, by function. Top-down, it is also the flame graph. */
#pragma once

#include "analyzer/model/profile.h"

enum bt_direction {
    BT_TOP_DOWN,  /* children are callees */
    BT_BOTTOM_UP, /* the first level is where the weight fell, and children are callers */
};

struct bt_node {
    uint32_t function;
    uint32_t flags; /* as in struct bt_cost */
    uint32_t parent;
    uint32_t end;   /* the index after its last descendant */
    uint32_t depth; /* 0 for node 0 */
    double offset;  /* the widths to its left in a flame graph */
    double width;   /* there: the total, leaving out stacks that weigh less than nothing */
    double total;
    double inferred;  /* as in struct bt_cost */
    double self;      /* bottom-up: the total on the first level, and 0 below */
    uint64_t samples; /* in `self` */
    uint64_t calls;   /* when the tree `has_calls` */
};

/* Nodes are in depth-first order, the heaviest child first. Node 0 is no function: it holds all.
 *
 *     for (uint32_t child = parent + 1; child < nodes[parent].end; child = nodes[child].end)
 */
struct bt_tree {
    BT_ARRAY(struct bt_node) nodes;
    bool has_calls;
    bool is_cut; /* it would have been too large, so its deepest levels are left out */
};

/* BT_LOCATION_INFERRED for a total that mostly rests on scanned frames, else 0. A function's own
 * time is never in doubt: it comes from where the processor was. */
static inline uint32_t bt_doubt_flag(double inferred, double total)
{
    return inferred > 0 && inferred > total / 2 ? BT_LOCATION_INFERRED : 0;
}

/* From arcs, a function's time is shared among its callers by their calls, as gprof does. */
void bt_tree_init(struct bt_tree *tree, const struct bt_profile *profile,
                  enum bt_direction direction);
void bt_tree_deinit(struct bt_tree *tree);
#define BT_AUTO_TREE BT_CLEANUP(bt_tree_deinit) struct bt_tree
