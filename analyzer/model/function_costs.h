/* The table by function in a fifth of the memory of costs.h, for a caller that takes its rows one
 * at a time. Its rows have no ratios, and it is not for a profile whose calls come from arcs. */
#pragma once

#include "analyzer/model/costs.h"
#include "analyzer/model/durations.h"

struct bt_function_costs {
    const struct bt_capture *capture;
    bt_ids functions; /* those that occur; the caller may remove some */
    struct bt_function_sum *sums;
    struct bt_zone_durations durations; /* the caller's to initialise, if it wants them */
};

void bt_function_costs_init(struct bt_function_costs *costs, const struct bt_profile *profile);
void bt_function_costs_deinit(struct bt_function_costs *costs);
#define BT_AUTO_FUNCTION_COSTS BT_CLEANUP(bt_function_costs_deinit) struct bt_function_costs

/* Puts `functions` in the order of bt_costs_compute. */
void bt_function_costs_sort(struct bt_function_costs *costs);

struct bt_cost bt_function_cost(const struct bt_function_costs *costs, uint32_t function);
