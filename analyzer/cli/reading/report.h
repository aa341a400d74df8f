/* The views of `backtrail report`. Each prints its part under the heading that report.c gave. */
#pragma once

#include "analyzer/cli/reading/table.h"
#include "analyzer/model/costs.h"

struct bt_report {
    const struct bt_profile *profile;
    struct bt_scale scale;
    struct bt_json *json; /* an open object; NULL for a table */
    bool has_whole_commands;
    size_t limit;
};

void bt_report_costs(const struct bt_report *report, enum bt_grouping grouping,
                     const bt_costs *costs);
/* Leaves out the nodes that hold less than that percentage of the profile. */
void bt_report_tree(const struct bt_report *report, enum bt_direction direction,
                    double least_percent);
void bt_report_callers(const struct bt_report *report, uint32_t function);

/* Whether the profile's `samples` are waits. */
static inline bool bt_report_counts_waits(const struct bt_profile *profile)
{
    return bt_metric_row(profile->capture, profile->selection.metric)->role == BT_METRIC_WAIT;
}
