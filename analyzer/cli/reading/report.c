/* `backtrail report`: chooses a view from the options, and heads it. */
#include "analyzer/cli/reading/report.h"

#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/function_choice.h"
#include "analyzer/model/folding.h"
#include "analyzer/model/gpu/spans.h"
#include "analyzer/model/unnamed.h"

#define USUAL_LEAST_PERCENT 0.5

static const struct bt_option report_options[] = {
    {.name = "by", .value = "GROUP", .help = "what a row is", .choices = bt_grouping_names},
    {.name = "lines", .help = "the hot lines: the same as --by line"},
    {.name = "filter",
     .value = "TEXT",
     .help = "only the rows whose name, file or command contains TEXT"},
    {.name = "whole-commands", .help = "by thread or process: do not shorten command lines"},
    {.name = "tree", .help = "the call tree, from the roots down"},
    {.name = "bottom-up", .help = "the call tree, from where the cost fell up to its callers"},
    {.name = "min-percent", .value = "PERCENT", .help = "prune a tree below this share (0.5)"},
    {.name = "callers", .value = "FUNCTION", .help = "who calls FUNCTION, and what it calls"},
    {.name = "hitch", .value = "N", .help = "frame N less a typical frame, in wall time"},
    {.name = "zone", .value = "NAME", .help = "with --hitch: N is an instance of this zone"},
    {.name = "busy", .help = "with --hitch: N is a busy stretch of an event loop"},
    {0},
};

static bool check_views(const struct bt_call *call, struct bt_error *error)
{
    /* Options that share a number go together. */
    static const struct {
        const char *name;
        int view;
    } views[] = {
        {"by", 1},        {"lines", 1},       {"filter", 1},  {"tree", 2},
        {"bottom-up", 2}, {"min-percent", 2}, {"callers", 3},
    };
    size_t first = SIZE_MAX;
    for (size_t i = 0; i < BT_COUNT_OF(views); i++) {
        if (!bt_option_given(call, views[i].name))
            continue;
        first = BT_MIN(first, i);
        if (views[first].view != views[i].view)
            return bt_fail_usage(error, "--%s and --%s do not go together", views[first].name,
                                 views[i].name);
    }
    if (first != SIZE_MAX && strcmp(views[first].name, "min-percent") == 0)
        return bt_fail_usage(error, "--min-percent goes with --tree or --bottom-up");
    if (bt_option_given(call, "lines") && bt_option_choice(call, "by", BT_BY_LINE) != BT_BY_LINE)
        return bt_fail_usage(error, "--lines and --by do not go together");
    if (bt_option_given(call, "whole-commands") &&
        !bt_grouping_is_by_owner((enum bt_grouping)bt_option_choice(call, "by", BT_BY_FUNCTION)))
        return bt_fail_usage(error, "--whole-commands goes with --by thread or --by process");
    if (bt_option_given(call, "zone") && !bt_option_given(call, "hitch"))
        return bt_fail_usage(error, "--zone goes with --hitch");
    if (bt_option_given(call, "busy") &&
        (!bt_option_given(call, "hitch") || bt_option_given(call, "zone")))
        return bt_fail_usage(error, "--busy goes with --hitch, and not with --zone");
    if (bt_option_given(call, "hitch") &&
        (bt_option_given(call, "from") || bt_option_given(call, "to")))
        return bt_fail_usage(error,
                             "--hitch is a range already, so --from and --to do not go with it");
    return true;
}

static bool matches(const struct bt_cost *cost, const char *text)
{
    return strcasestr(cost->name, text) || strcasestr(cost->file, text) ||
           (cost->command && strcasestr(cost->command, text));
}

static void filter_rows(struct bt_report_rows *rows, const char *text)
{
    size_t kept = 0;
    bt_array_for_each(cost, &rows->costs) {
        if (matches(cost, text))
            rows->costs.items[kept++] = *cost;
    }
    rows->costs.count = kept;
    bt_ids *functions = &rows->by_function.functions;
    kept = 0;
    bt_array_for_each(function, functions) {
        struct bt_cost cost = bt_function_cost(&rows->by_function, *function);
        if (matches(&cost, text))
            functions->items[kept++] = *function;
    }
    functions->count = kept;
}

static void rows_deinit(struct bt_report_rows *rows)
{
    bt_costs_deinit(&rows->costs);
    bt_function_costs_deinit(&rows->by_function);
}

static bool needs_whole_costs(const struct bt_profile *profile, enum bt_grouping grouping)
{
    bool has_ratios = false;
    for (enum bt_ratio_id id = 0; id < BT_RATIO_END; id++)
        has_ratios |= bt_ratio_applies(profile->capture, &profile->selection, id);
    return has_ratios || grouping != BT_BY_FUNCTION || profile->call_source == BT_CALLS_FROM_ARCS;
}

/* Adds what only a table shows. */
static bool finish_rows(struct bt_report_rows *rows, const struct bt_profile *profile,
                        enum bt_grouping grouping, struct bt_error *error)
{
    const struct bt_progress *timing = bt_terminal_progress("Timing zones");
    if (rows->by_function.capture) {
        bt_function_costs_sort(&rows->by_function);
        return bt_zone_durations_init(&rows->by_function.durations, profile, timing, error);
    }
    return (grouping != BT_BY_FUNCTION ||
            bt_costs_add_durations(profile, &rows->costs, timing, error)) &&
           bt_costs_add_ratios(profile, grouping, &rows->costs,
                               bt_terminal_progress("Adding up events"), error);
}

static void print_heading(const struct bt_profile *profile)
{
    const struct bt_capture *capture = profile->capture;
    const struct bt_selection *selection = &profile->selection;
    const char *name = bt_metric_name(capture, selection->metric);
    BT_AUTO_BUFFER line = {0};
    bt_buffer_add_format(&line, "%s: %s", name,
                         bt_metric_show(capture, selection->metric, profile->total).text);
    if (profile->samples && (double)profile->samples != profile->total &&
        selection->metric != BT_WALL_METRIC)
        bt_buffer_add_format(
            &line, " in %s",
            bt_show_counted(profile->samples, bt_report_counts_waits(profile) ? "wait" : "sample")
                .text);
    struct bt_range extent = bt_selection_extent(selection, capture);
    if (extent.from > capture->info.start || extent.to < capture->info.end)
        bt_buffer_add_format(
            &line, ", from %s",
            bt_show_range(extent.from - capture->info.start, extent.to - capture->info.start).text);
    else if (!capture->info.untimed)
        bt_buffer_add_format(&line, ", over %s",
                             bt_show_duration((double)(extent.to - extent.from)).text);
    if (selection->threads.count)
        bt_buffer_add_format(&line, ", on %s",
                             bt_show_counted(selection->threads.count, "thread").text);
    if (selection->typical.count)
        bt_buffer_add_format(&line, ", less the mean of %s around it",
                             bt_show_counted(selection->typical.count, "ordinary one").text);
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, capture, selection);
    BT_AUTO_FREE char *folded = bt_folding_describe(&folding);
    bt_print_line("%s%s%s", bt_buffer_text(&line), *folded ? "; " : "", folded);
    if (profile->call_source == BT_CALLS_FROM_ARCS)
        puts("Totals are estimates: they take every call of a function to cost the same.");
    if (bt_selection_has_upper_bounds(selection, capture))
        puts("These are upper bounds: " BT_WHY_UPPER_BOUNDS ".");
    putchar('\n');
}

static void begin_json(const struct bt_report *report)
{
    struct bt_json *json = report->json;
    const struct bt_profile *profile = report->profile;
    uint32_t metric = profile->selection.metric;
    bt_json_begin_object(json, NULL);
    bt_json_text(json, "metric", metric ? bt_metric_name(profile->capture, metric) : "cpu");
    bt_json_text(json, "unit", metric ? bt_metric_unit(profile->capture, metric) : "ns");
    bt_json_weight(json, "total", &report->scale, profile->total);
    if (bt_selection_has_upper_bounds(&profile->selection, profile->capture))
        bt_json_boolean(json, "upper_bounds", true);
}

static bool print_report(const struct bt_call *call, struct bt_report *report, double least_percent,
                         struct bt_error *error)
{
    const struct bt_profile *profile = report->profile;
    const char *callee = bt_option_text(call, "callers"), *filter = bt_option_text(call, "filter");
    bool is_bottom_up = bt_option_given(call, "bottom-up");
    bool is_tree = is_bottom_up || bt_option_given(call, "tree");
    enum bt_grouping grouping = (enum bt_grouping)bt_option_choice(
        call, "by", bt_option_given(call, "lines") ? BT_BY_LINE : BT_BY_FUNCTION);

    report->scale = bt_scale_of(profile);
    report->has_whole_commands = bt_option_given(call, "whole-commands");
    uint32_t function = 0;
    BT_CLEANUP(rows_deinit) struct bt_report_rows rows = {0};
    if (callee || needs_whole_costs(profile, grouping))
        bt_costs_compute(profile, grouping, &rows.costs);
    else
        bt_function_costs_init(&rows.by_function, profile);
    if (callee && !bt_choose_function(profile->capture, &rows.costs, callee, &function, error))
        return false;
    if (filter)
        filter_rows(&rows, filter);
    if (!callee && !is_tree && !finish_rows(&rows, profile, grouping, error))
        return false;

    if (report->json) {
        begin_json(report);
    } else if (bt_report_row_count(&rows)) {
        print_heading(profile);
    } else {
        bt_print_line(filter ? "Nothing matches the filter."
                             : "Nothing was recorded in the selection.");
        return true;
    }
    if (callee)
        bt_report_callers(report, function);
    else if (is_tree)
        bt_report_tree(report, is_bottom_up ? BT_BOTTOM_UP : BT_TOP_DOWN, least_percent);
    else
        bt_report_costs(report, grouping, &rows);
    if (report->json)
        bt_json_end_object(report->json);
    return true;
}

static bool run_report(struct bt_call *call, struct bt_error *error)
{
    struct bt_json json = {0};
    BT_AUTO_INPUT input = {0};
    BT_AUTO_PROFILE profile = {0};
    struct bt_report report = {&profile, .json = bt_option_given(call, "json") ? &json : NULL};
    double least_percent = report.json ? 0 : USUAL_LEAST_PERCENT;
    int64_t hitch = 0;
    bool is_printed = check_views(call, error) &&
                      bt_option_integer(call, "hitch", 1, INT64_MAX, &hitch, error) &&
                      bt_read_limit(call, &report.limit, error) &&
                      bt_option_percent(call, "min-percent", &least_percent, error) &&
                      bt_input_open(&input, call, call->operands.items[0], error) &&
                      (!hitch || bt_input_select_hitch(&input, call, hitch, error)) &&
                      bt_profile_init(&profile, input.capture, &input.selection,
                                      bt_terminal_progress("Adding up"), error) &&
                      print_report(call, &report, least_percent, error);
    if (is_printed && !report.json)
        bt_input_advise_on_names(&input, bt_most_unnamed_binary(&profile));
    return is_printed;
}

const struct bt_command bt_report_command = {
    .name = "report",
    .operands = "FILE",
    .summary = "show where the time went: by function, line or call tree",
    .details = "Self is the cost of a function's own code, and Total includes what it calls. FILE "
               "is a capture, or a file in any format that 'backtrail import' reads.",
    .example = "backtrail report game.trail\n"
               "backtrail report game.trail --tree --from 12.4s --to 12.6s --thread render\n"
               "backtrail report game.trail --metric wait --callers pthread_mutex_lock\n"
               "backtrail report game.trail --tree --hitch 412\n"
               "backtrail report game.trail --tree --hide-inlined --collapse '/usr/lib/*'\n"
               "backtrail report build.trail --by process\n"
               "backtrail report gmon.out --binary ./encoder",
    .options = {report_options, bt_limit_options, bt_selection_options, bt_collapse_options,
                bt_file_options, bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_report,
};
