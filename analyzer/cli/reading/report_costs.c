/* The table of functions, files, lines or binaries. */
#include "analyzer/cli/reading/report.h"

#define TEXT_COLUMN(ratio)                                                                         \
    {                                                                                              \
        (ratio), .layout.drop_rank = (ratio) < &bt_ratio_columns[BT_RATIO_CACHE_MPKI] ? 0 : 7      \
    }
#define MEMBER(ratio) (ratio)

static void print_costs(const struct bt_report *report, enum bt_grouping grouping,
                        const bt_costs *costs)
{
    static const char *const titles[] = {"Function", "File", "Function", "Binary"};
    const struct bt_profile *profile = report->profile;
    bool names_paths = grouping == BT_BY_FILE || grouping == BT_BY_BINARY;
    const struct bt_text_column columns[] = {
        {.column = &bt_self_column},
        {&bt_self_column, .is_percentage = true},
        {.column = &bt_total_column},
        {&bt_total_column, {.drop_rank = 2}, .is_percentage = true},
        {(double)profile->samples != profile->total ? &bt_samples_column : NULL,
         .layout = {bt_report_counts_waits(profile) ? "Waits" : NULL, .drop_rank = 6}},
        BT_EACH_RATIO(TEXT_COLUMN),
        {.column = &bt_calls_column},
        {.column = profile->call_source == BT_CALLS_FROM_ARCS ? &bt_per_call_column : NULL},
        {.column = &bt_block_runs_column},
        {&bt_minimum_column, .layout.drop_rank = 3},
        {.column = &bt_median_column},
        {&bt_p99_column, .layout.drop_rank = 1},
        {.column = &bt_maximum_column},
        {grouping == BT_BY_LINE ? &bt_location_column : NULL,
         .layout = {"Line", .least_width = 20, .keeps_end = true}},
        {&bt_name_column,
         .layout = {titles[grouping], .least_width = 28, .keeps_end = names_paths}},
        {grouping == BT_BY_FUNCTION ? &bt_location_column : NULL,
         .layout = {.least_width = 16, .keeps_end = true, .drop_rank = 5, .style = BT_STYLE_DIM}},
        {&bt_binary_column, .layout = {.least_width = 12, .drop_rank = 4, .style = BT_STYLE_DIM}},
    };
    struct bt_text_table table = {report->scale, columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < costs->count && i < report->limit; i++) {
        struct bt_cost cost = costs->items[i];
        if (names_paths && !*cost.file)
            cost.binary = ""; /* it is the row's name */
        bt_text_table_add(&table, &cost, "");
    }
    bt_text_table_finish(&table, costs->count, report->limit);
}

void bt_report_costs(const struct bt_report *report, enum bt_grouping grouping,
                     const bt_costs *costs)
{
    static const struct bt_report_column *const members[] = {
        &bt_name_column,           &bt_binary_column,          &bt_location_column,
        &bt_self_column,           &bt_total_column,           &bt_samples_column,
        &bt_calls_column,          &bt_inlined_column,         &bt_inferred_column,
        &bt_inferred_total_column, &bt_recursive_calls_column, &bt_block_runs_column,
        &bt_minimum_column,        &bt_median_column,          &bt_p99_column,
        &bt_maximum_column,        BT_EACH_RATIO(MEMBER),      NULL};
    if (!report->json) {
        print_costs(report, grouping, costs);
        return;
    }
    bt_json_begin_array(report->json, "functions");
    for (size_t i = 0; i < costs->count && i < report->limit; i++)
        bt_json_row(report->json, &report->scale, members, &costs->items[i]);
    bt_json_end_array(report->json);
}
