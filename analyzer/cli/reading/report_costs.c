/* The table of functions, or of any other grouping. */
#include "analyzer/cli/reading/report.h"

#define TEXT_COLUMN(ratio)                                                                         \
    {                                                                                              \
        (ratio), .layout.drop_rank = (ratio) < &bt_ratio_columns[BT_RATIO_CACHE_MPKI] ? 0 : 7      \
    }
#define MEMBER(ratio) (ratio)

static void print_costs(const struct bt_report *report, enum bt_grouping grouping,
                        const struct bt_report_rows *rows)
{
    static const char *const titles[] = {"Function", "File", "Function", "Binary", "Function"};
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
        {.column = &bt_offset_column},
        {grouping == BT_BY_LINE ? &bt_location_column : NULL,
         .layout = {"Line", .least_width = 20, .keeps_end = true}},
        {&bt_name_column,
         .layout = {titles[grouping], .least_width = 28, .keeps_end = names_paths}},
        {grouping == BT_BY_FUNCTION || grouping == BT_BY_ADDRESS ? &bt_location_column : NULL,
         .layout = {.least_width = 16, .keeps_end = true, .drop_rank = 5, .style = BT_STYLE_DIM}},
        {&bt_binary_column, .layout = {.least_width = 12, .drop_rank = 4, .style = BT_STYLE_DIM}},
    };
    struct bt_text_table table = {report->scale, columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < bt_report_row_count(rows) && i < report->limit; i++) {
        struct bt_cost cost = bt_report_row(rows, i);
        if (names_paths && !*cost.file)
            cost.binary = ""; /* it is the row's name */
        bt_text_table_add(&table, &cost, "");
    }
    bt_text_table_finish(&table, bt_report_row_count(rows), report->limit);
}

static void print_owners(const struct bt_report *report, enum bt_grouping grouping,
                         const struct bt_report_rows *rows)
{
    const struct bt_profile *profile = report->profile;
    const struct bt_text_column columns[] = {
        {.column = &bt_total_column},
        {&bt_total_column, .is_percentage = true},
        {(double)profile->samples != profile->total ? &bt_samples_column : NULL,
         .layout = {bt_report_counts_waits(profile) ? "Waits" : NULL, .drop_rank = 6}},
        BT_EACH_RATIO(TEXT_COLUMN),
        {.column = &bt_calls_column},
        {&bt_owner_pid_column, .layout.drop_rank = grouping == BT_BY_THREAD},
        {.column = &bt_owner_tid_column},
        {&bt_name_column,
         .layout = {grouping == BT_BY_THREAD ? "Thread" : "Process", .least_width = 15}},
        {report->has_whole_commands ? &bt_whole_command_column : &bt_brief_command_column,
         .layout.least_width = report->has_whole_commands ? 0 : 48},
    };
    struct bt_text_table table = {report->scale, columns, .column_count = BT_COUNT_OF(columns)};
    bool is_shortened = false;
    for (size_t i = 0; i < bt_report_row_count(rows) && i < report->limit; i++) {
        const struct bt_cost *cost = &rows->costs.items[i];
        bt_text_table_add(&table, cost, "");
        is_shortened |= cost->command && strcmp(cost->command, cost->brief_command) != 0;
    }
    bt_text_table_finish(&table, bt_report_row_count(rows), report->limit);
    if (is_shortened && !report->has_whole_commands)
        puts("Long command lines show what tells them apart; --whole-commands prints all of each.");
}

void bt_report_costs(const struct bt_report *report, enum bt_grouping grouping,
                     const struct bt_report_rows *rows)
{
    static const struct bt_report_column *const members[] = {
        &bt_name_column,           &bt_binary_column,          &bt_location_column,
        &bt_self_column,           &bt_total_column,           &bt_samples_column,
        &bt_calls_column,          &bt_inlined_column,         &bt_inferred_column,
        &bt_inferred_total_column, &bt_recursive_calls_column, &bt_block_runs_column,
        &bt_minimum_column,        &bt_median_column,          &bt_p99_column,
        &bt_maximum_column,        BT_EACH_RATIO(MEMBER),      NULL};
    static const struct bt_report_column *const of_addresses[] = {&bt_offset_column, NULL};
    static const struct bt_report_column *const of_owners[] = {&bt_owner_pid_column,
                                                               &bt_owner_tid_column,
                                                               &bt_command_column,
                                                               &bt_command_cut_column,
                                                               &bt_forked_column,
                                                               &bt_former_command_column,
                                                               NULL};
    bool is_by_owner = bt_grouping_is_by_owner(grouping);
    if (!report->json) {
        (is_by_owner ? print_owners : print_costs)(report, grouping, rows);
        return;
    }
    bt_json_begin_array(report->json, "functions");
    for (size_t i = 0; i < bt_report_row_count(rows) && i < report->limit; i++) {
        struct bt_cost cost = bt_report_row(rows, i);
        bt_json_begin_object(report->json, NULL);
        bt_json_columns(report->json, &report->scale, members, &cost);
        if (is_by_owner || grouping == BT_BY_ADDRESS)
            bt_json_columns(report->json, &report->scale, is_by_owner ? of_owners : of_addresses,
                            &cost);
        bt_json_end_object(report->json);
    }
    bt_json_end_array(report->json);
}
