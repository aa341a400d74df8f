/* The views of `backtrail report`. Each prints its part under the heading that report.c gave. */
#pragma once

#include "analyzer/cli/reading/table.h"
#include "analyzer/model/function_costs.h"

struct bt_report {
    const struct bt_profile *profile;
    struct bt_scale scale;
    struct bt_json *json; /* an open object; NULL for a table */
    bool has_whole_commands;
    size_t limit;
};

/* A table's rows are in one of the two: in the smaller where that will do. */
struct bt_report_rows {
    bt_costs costs;
    struct bt_function_costs by_function;
};

static inline size_t bt_report_row_count(const struct bt_report_rows *rows)
{
    return rows->costs.count + rows->by_function.functions.count;
}

static inline struct bt_cost bt_report_row(const struct bt_report_rows *rows, size_t index)
{
    return index < rows->costs.count
               ? rows->costs.items[index]
               : bt_function_cost(&rows->by_function, rows->by_function.functions.items[index]);
}

void bt_report_costs(const struct bt_report *report, enum bt_grouping grouping,
                     const struct bt_report_rows *rows);
/* Leaves out the nodes that hold less than that percentage of the profile. */
void bt_report_tree(const struct bt_report *report, enum bt_direction direction,
                    double least_percent);
void bt_report_callers(const struct bt_report *report, uint32_t function);

/* Whether the profile's `samples` are waits. */
static inline bool bt_report_counts_waits(const struct bt_profile *profile)
{
    return bt_metric_row(profile->capture, profile->selection.metric)->role == BT_METRIC_WAIT;
}
