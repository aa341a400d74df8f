/* One function's callers and callees, from stacks or from a gmon.out's arcs. */
#pragma once

#include "analyzer/model/profile.h"

struct bt_edge {
    uint32_t function;
    double weight;  /* of the stacks that hold this call; each counts once */
    uint64_t calls; /* unless the profile's `call_source` is BT_CALLS_UNKNOWN */
};

typedef BT_ARRAY(struct bt_edge) bt_edges;

struct bt_callers {
    double self;
    double total;
    bt_edges callers; /* by weight descending */
    bt_edges callees;
};

void bt_callers_init(struct bt_callers *result, const struct bt_profile *profile,
                     uint32_t function);
void bt_callers_deinit(struct bt_callers *result);
