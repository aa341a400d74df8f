/* The table of functions, files, lines or binaries. */
#include "analyzer/cli/reading/report.h"
#include "common/base/paths.h"

static void write_cost(struct bt_json *json, const struct bt_profile *profile,
                       const struct bt_cost *cost)
{
    BT_AUTO_FREE char *location = bt_cost_location(cost);
    bt_json_begin_object(json, NULL);
    bt_json_function(json, cost->name, cost->binary);
    bt_json_text(json, "location", location);
    bt_json_weight(json, "self", profile, cost->self);
    bt_json_weight(json, "total", profile, cost->total);
    bt_json_count(json, "samples", cost->samples, true);
    bt_json_count(json, "calls", cost->calls, cost->has_calls);
    if (cost->flags & BT_LOCATION_INLINED)
        bt_json_boolean(json, "inlined", true);
    if (cost->flags & BT_LOCATION_INFERRED)
        bt_json_boolean(json, "inferred", true);
    if (cost->recursive_calls)
        bt_json_count(json, "recursive_calls", cost->recursive_calls, true);
    if (cost->block_runs)
        bt_json_count(json, "block_runs", cost->block_runs, true);
    if (cost->durations.count) {
        bt_json_integer(json, "min_ns", cost->durations.minimum);
        bt_json_integer(json, "median_ns", cost->durations.median);
        bt_json_integer(json, "p99_ns", cost->durations.p99);
        bt_json_integer(json, "max_ns", cost->durations.maximum);
    }
    bt_json_end_object(json);
}

static void add_counts(struct bt_grid *grid, const struct bt_profile *profile,
                       const struct bt_cost *cost)
{
    bt_cells_add_count(grid, (double)profile->samples != profile->total ? cost->samples : 0);
    if (cost->recursive_calls)
        bt_grid_add(grid, "%s+%s", bt_show_count(cost->calls).text,
                    bt_show_count(cost->recursive_calls).text);
    else
        bt_cells_add_count(grid, cost->calls);
    bool has_mean = cost->calls && profile->call_source == BT_CALLS_FROM_ARCS;
    bt_cells_add_duration(grid, has_mean ? cost->total / (double)cost->calls : 0);
    bt_cells_add_count(grid, cost->block_runs);

    const struct bt_spread *spread = &cost->durations;
    int64_t durations[] = {spread->minimum, spread->median, spread->p99, spread->maximum};
    for (size_t i = 0; i < BT_COUNT_OF(durations); i++)
        bt_grid_add_text(grid, spread->count ? bt_show_duration((double)durations[i]).text : "");
}

static void add_names(struct bt_grid *grid, enum bt_grouping grouping, const struct bt_cost *cost)
{
    bool names_function = grouping == BT_BY_FUNCTION || grouping == BT_BY_LINE;
    BT_AUTO_FREE char *location = bt_cost_location(cost);
    bt_grid_add_text(grid, grouping == BT_BY_LINE ? bt_path_name(location) : "");
    bt_cells_add_name(grid, "", cost->name, cost->flags);
    bt_grid_add_text(grid, grouping == BT_BY_FUNCTION ? bt_path_name(location) : "");
    bt_grid_add_text(grid, names_function || *cost->file ? bt_path_name(cost->binary) : "");
}

static void print_costs(const struct bt_report *report, enum bt_grouping grouping,
                        const bt_costs *costs)
{
    static const char *const titles[] = {"Function", "File", "Function", "Binary"};
    const struct bt_profile *profile = report->profile;
    const struct bt_grid_column columns[] = {
        {"Self", .is_number = true},
        {"%", .is_number = true},
        {"Total", .is_number = true},
        {"%", .is_number = true, .drop_rank = 2},
        {bt_report_counts_waits(profile) ? "Waits" : "Samples", .is_number = true, .drop_rank = 6},
        {"Calls", .is_number = true},
        {"Per call", .is_number = true},
        {"Block runs", .is_number = true},
        {"Min", .is_number = true, .drop_rank = 3},
        {"Median", .is_number = true},
        {"99%", .is_number = true, .drop_rank = 1},
        {"Max", .is_number = true},
        {"Line", .least_width = 20, .keeps_end = true},
        {titles[grouping], .least_width = 28,
         .keeps_end = grouping == BT_BY_FILE || grouping == BT_BY_BINARY},
        {"Location", .least_width = 16, .keeps_end = true, .drop_rank = 5, .style = BT_STYLE_DIM},
        {"Binary", .least_width = 12, .drop_rank = 4, .style = BT_STYLE_DIM},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    uint32_t flags = 0;
    for (size_t i = 0; i < costs->count && i < report->limit; i++) {
        const struct bt_cost *cost = &costs->items[i];
        bt_cells_add_weight(&grid, profile, cost->self);
        bt_cells_add_weight(&grid, profile, cost->total);
        add_counts(&grid, profile, cost);
        add_names(&grid, grouping, cost);
        flags |= cost->flags;
    }
    bt_grid_print(&grid);
    bt_print_omitted(costs->count, report->limit);
    bt_print_legend(flags);
}

void bt_report_costs(const struct bt_report *report, enum bt_grouping grouping,
                     const bt_costs *costs)
{
    if (!report->json) {
        print_costs(report, grouping, costs);
        return;
    }
    bt_json_begin_array(report->json, "functions");
    for (size_t i = 0; i < costs->count && i < report->limit; i++)
        write_cost(report->json, report->profile, &costs->items[i]);
    bt_json_end_array(report->json);
}
