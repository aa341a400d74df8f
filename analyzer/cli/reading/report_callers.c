/* One function, between its callers and its callees. */
#include "analyzer/cli/reading/report.h"
#include "analyzer/model/callers.h"

static struct bt_cost row_of(const struct bt_report *report, const struct bt_edge *edge)
{
    return bt_cost_of_function(report->profile->capture, edge->function, edge->weight, edge->calls);
}

static void write_edges(const struct bt_report *report, const char *key, const bt_edges *edges)
{
    static const struct bt_report_column *const members[] = {
        &bt_name_column, &bt_binary_column, &bt_total_column, &bt_calls_column, NULL};
    bt_json_begin_array(report->json, key);
    for (size_t i = 0; i < edges->count && i < report->limit; i++) {
        struct bt_cost row = row_of(report, &edges->items[i]);
        bt_json_row(report->json, &report->scale, members, &row);
    }
    bt_json_end_array(report->json);
}

static void print_edges(const struct bt_report *report, const char *title, const bt_edges *edges)
{
    const struct bt_text_column columns[] = {
        {.column = &bt_total_column},
        {&bt_total_column, .is_percentage = true},
        {.column = &bt_calls_column},
        {&bt_name_column, .layout = {title, .least_width = 28}},
        {&bt_binary_column, .layout = {.least_width = 12, .drop_rank = 1, .style = BT_STYLE_DIM}},
    };
    struct bt_text_table table = {report->scale, columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < edges->count && i < report->limit; i++) {
        struct bt_cost row = row_of(report, &edges->items[i]);
        bt_text_table_add(&table, &row, "");
    }
    putchar('\n');
    if (!edges->count)
        printf("%s: none were recorded\n", title);
    bt_text_table_finish(&table, edges->count, report->limit);
}

void bt_report_callers(const struct bt_report *report, uint32_t function)
{
    const struct bt_profile *profile = report->profile;
    const struct bt_capture *capture = profile->capture;
    BT_CLEANUP(bt_callers_deinit) struct bt_callers calls;
    bt_callers_init(&calls, profile, function);
    if (report->json) {
        static const struct bt_report_column *const names[] = {&bt_name_column, &bt_binary_column,
                                                               NULL};
        struct bt_cost row = bt_cost_of_function(capture, function, calls.total, 0);
        bt_json_columns(report->json, &report->scale, names, &row);
        bt_json_weight(report->json, "function_self", &report->scale, calls.self);
        bt_json_weight(report->json, "function_total", &report->scale, calls.total);
        write_edges(report, "callers", &calls.callers);
        write_edges(report, "callees", &calls.callees);
        return;
    }
    bt_print_line("%s: self %s, total %s", bt_function_name(capture, function),
                  bt_show_weight(&report->scale, calls.self).text,
                  bt_show_weight(&report->scale, calls.total).text);
    print_edges(report, "Callers", &calls.callers);
    print_edges(report, "Callees", &calls.callees);
}
