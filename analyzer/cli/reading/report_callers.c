/* One function, between its callers and its callees. */
#include "analyzer/cli/reading/report.h"
#include "analyzer/model/callers.h"
#include "common/base/paths.h"

static void write_edges(const struct bt_report *report, const char *key, const bt_edges *edges)
{
    const struct bt_profile *profile = report->profile;
    bt_json_begin_array(report->json, key);
    for (size_t i = 0; i < edges->count && i < report->limit; i++) {
        const struct bt_edge *edge = &edges->items[i];
        bt_json_begin_object(report->json, NULL);
        bt_json_function(report->json, bt_function_name(profile->capture, edge->function),
                         bt_function_binary(profile->capture, edge->function));
        bt_json_weight(report->json, "total", profile, edge->weight);
        bt_json_count(report->json, "calls", edge->calls, edge->calls);
        bt_json_end_object(report->json);
    }
    bt_json_end_array(report->json);
}

static void print_edges(const struct bt_report *report, const char *title, const bt_edges *edges)
{
    const struct bt_capture *capture = report->profile->capture;
    const struct bt_grid_column columns[] = {
        {"Total", .is_number = true},
        {"%", .is_number = true},
        {"Calls", .is_number = true},
        {title, .least_width = 28},
        {"Binary", .least_width = 12, .drop_rank = 1, .style = BT_STYLE_DIM},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < edges->count && i < report->limit; i++) {
        const struct bt_edge *edge = &edges->items[i];
        bt_cells_add_weight(&grid, report->profile, edge->weight);
        bt_cells_add_count(&grid, edge->calls);
        bt_grid_add_text(&grid, bt_function_name(capture, edge->function));
        bt_grid_add_text(&grid, bt_path_name(bt_function_binary(capture, edge->function)));
    }
    putchar('\n');
    if (!edges->count)
        printf("%s: none were recorded\n", title);
    bt_grid_print(&grid);
    bt_print_omitted(edges->count, report->limit);
}

void bt_report_callers(const struct bt_report *report, uint32_t function)
{
    const struct bt_profile *profile = report->profile;
    const struct bt_capture *capture = profile->capture;
    BT_CLEANUP(bt_callers_deinit) struct bt_callers calls;
    bt_callers_init(&calls, profile, function);
    if (report->json) {
        bt_json_function(report->json, bt_function_name(capture, function),
                         bt_function_binary(capture, function));
        bt_json_weight(report->json, "function_self", profile, calls.self);
        bt_json_weight(report->json, "function_total", profile, calls.total);
        write_edges(report, "callers", &calls.callers);
        write_edges(report, "callees", &calls.callees);
        return;
    }
    bt_print_line("%s: self %s, total %s", bt_function_name(capture, function),
                  bt_metric_show(capture, profile->selection.metric, calls.self).text,
                  bt_metric_show(capture, profile->selection.metric, calls.total).text);
    print_edges(report, "Callers", &calls.callers);
    print_edges(report, "Callees", &calls.callees);
}
