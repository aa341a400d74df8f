/* `backtrail info`: what a capture holds. */
#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/cli/reading/table.h"
#include "analyzer/model/overview.h"

static void write_texts(struct bt_json *json, const char *key, const bt_texts *texts)
{
    bt_json_begin_array(json, key);
    bt_array_for_each(text, texts)
        bt_json_text(json, NULL, *text);
    bt_json_end_array(json);
}

static void write_threads(struct bt_json *json, const struct bt_capture *capture,
                          const struct bt_overview *overview)
{
    static const struct bt_report_column *const members[] = {
        &bt_pid_column,      &bt_tid_column,
        &bt_thread_column,   &bt_process_column,
        &bt_running_column,  &bt_preempted_column,
        &bt_blocked_column,  &bt_estimated_column,
        &bt_switches_column, &bt_thread_samples_column,
        &bt_zones_column,    NULL};
    bt_json_begin_array(json, "threads");
    bt_array_for_each(times, &overview->threads)
        bt_json_row(json, &(struct bt_scale){.capture = capture}, members, times);
    bt_json_end_array(json);
}

static void write_gpu_work(struct bt_json *json, const struct bt_capture *capture,
                           const struct bt_overview *overview)
{
    bool is_timed = bt_gpu_metric(capture);
    const struct bt_spread *times = &overview->gpu_times;
    bt_json_count(json, "gpu_spans", overview->gpu.spans, true);
    bt_json_count(json, "lost_gpu_spans", overview->gpu.lost_spans, true);
    bt_json_count(json, "gpu_busy_ns", (uint64_t)overview->gpu.busy, is_timed);
    bt_json_count(json, "gpu_frame_median_ns", (uint64_t)times->median, times->count);
    bt_json_count(json, "gpu_frame_worst_ns", (uint64_t)times->maximum, times->count);
    if (overview->gpu.is_estimated)
        bt_json_boolean(json, "gpu_upper_bounds", true);
    if (!is_timed) {
        bt_json_text(json, "frames_bound", NULL);
        return;
    }
    bt_json_begin_object(json, "frames_bound");
    for (enum bt_bound bound = 0; bound < BT_BOUND_END; bound++)
        bt_json_count(json, bound ? bt_bound_names[bound] : "unknown",
                      overview->frames_bound[bound], true);
    bt_json_end_object(json);
}

static void write_json(const struct bt_capture *capture, const struct bt_overview *overview)
{
    const struct bt_info *info = &capture->info;
    const struct bt_spread *frames = &overview->frame_times;
    struct bt_json json = {0};
    bt_json_begin_object(&json, NULL);
    bt_json_integer(&json, "duration_ns", overview->duration);
    bt_json_count(&json, "samples", overview->samples, true);
    bt_json_count(&json, "lost_samples", overview->lost_samples, true);
    bt_json_count(&json, "context_switches", overview->context_switches, true);
    bt_json_count(&json, "zones", overview->zones, true);
    bt_json_count(&json, "lost_zones", overview->lost_zones, true);
    bt_json_count(&json, "frames", overview->frames, true);
    bt_json_count(&json, "frame_median_ns", (uint64_t)frames->median, frames->count);
    bt_json_count(&json, "frame_p99_ns", (uint64_t)frames->p99, frames->count);
    bt_json_count(&json, "frame_worst_ns", (uint64_t)frames->maximum, frames->count);
    write_gpu_work(&json, capture, overview);
    bt_json_text(&json, "sampler", info->sampler);
    bt_json_text(&json, "program", info->program);
    bt_json_count(&json, "pid", (uint64_t)info->pid, info->pid > 0);
    bt_json_text_or_null(&json, "host", info->host);
    bt_json_text_or_null(&json, "architecture", info->architecture);
    bt_json_text_or_null(&json, "trigger", info->trigger);
    bt_json_text_or_null(&json, "ending", info->ending);
    write_texts(&json, "arguments", &info->arguments);

    bt_ids metrics = {0};
    bt_metrics_list(capture, &metrics);
    bt_json_begin_array(&json, "metrics");
    bt_array_for_each(metric, &metrics)
        bt_json_text(&json, NULL, bt_metric_name(capture, *metric));
    bt_json_end_array(&json);
    bt_array_deinit(&metrics);

    write_texts(&json, "warnings", &overview->warnings);
    write_threads(&json, capture, overview);
    bt_json_end_object(&json);
}

static void print_facts(const struct bt_overview *overview)
{
    size_t column = 0;
    bt_array_for_each(fact, &overview->facts)
        column = BT_MAX(column, strlen(fact->label) + 2);
    bt_array_for_each(fact, &overview->facts) {
        printf("%s%-*s%s", bt_style(stdout, BT_STYLE_BOLD), (int)column, fact->label,
               bt_style(stdout, BT_STYLE_PLAIN));
        bt_print_wrapped(stdout, fact->value, column, bt_terminal_width());
    }
}

static void print_threads(const struct bt_capture *capture, const struct bt_overview *overview,
                          size_t limit)
{
    bool has_estimates = false, has_processes = false;
    bt_array_for_each(times, &overview->threads)
        has_processes |= bt_thread_at(capture, times->thread)->pid !=
                         bt_thread_at(capture, overview->threads.items[0].thread)->pid;
    const struct bt_text_column columns[] = {
        {.column = &bt_tid_column},
        {&bt_thread_column, .layout.least_width = 15},
        {has_processes ? &bt_process_column : NULL, .layout = {.least_width = 10, .drop_rank = 1}},
        {&bt_running_column, .hides_zero = true},
        {&bt_preempted_column, .hides_zero = true},
        {&bt_blocked_column, .hides_zero = true},
        {&bt_switches_column, .layout.drop_rank = 2},
        {.column = &bt_thread_samples_column},
        {.column = &bt_zones_column},
    };
    struct bt_text_table table = {
        {.capture = capture}, columns, .column_count = BT_COUNT_OF(columns)};
    for (size_t i = 0; i < overview->threads.count && i < limit; i++) {
        bt_text_table_add(&table, &overview->threads.items[i], "");
        has_estimates |= overview->threads.items[i].is_estimated;
    }
    putchar('\n');
    bt_text_table_finish(&table, overview->threads.count, limit);
    if (has_estimates)
        puts("These times are estimates: context switches could not be recorded.");
}

static bool run_info(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    BT_AUTO_INPUT input = {.checks_whole_file = true};
    BT_CLEANUP(bt_overview_deinit) struct bt_overview overview = {0};
    if (!bt_read_limit(call, &limit, error) ||
        !bt_input_open(&input, call, call->operands.items[0], error) ||
        !bt_overview_init(&overview, input.capture, &input.selection,
                          bt_terminal_progress("Counting"), error))
        return false;
    bt_terminal_clear_progress();
    if (bt_option_given(call, "metric"))
        bt_warn("--metric does nothing here, since the counts are of all metrics");
    if (bt_option_given(call, "json")) {
        write_json(input.capture, &overview);
        return true;
    }
    print_facts(&overview);
    if (overview.threads.count && !input.capture->info.untimed)
        print_threads(input.capture, &overview, limit);
    return true;
}

const struct bt_command bt_info_command = {
    .name = "info",
    .operands = "FILE",
    .summary = "say what a capture holds: its program, threads, frames and gaps",
    .details = "FILE is a capture, or a file in any format that 'backtrail import' reads.",
    .example = "backtrail info game.trail",
    .options = {bt_limit_options, bt_selection_options, bt_file_options, bt_json_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = run_info,
};
