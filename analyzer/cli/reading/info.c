/* `backtrail info`: what a capture holds. */
#include "analyzer/cli/input.h"
#include "analyzer/cli/reading/cells.h"
#include "analyzer/cli/reading/commands.h"
#include "analyzer/model/overview.h"

#include <inttypes.h>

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
    bt_json_begin_array(json, "threads");
    bt_array_for_each(times, &overview->threads) {
        const struct bt_thread *thread = bt_thread_at(capture, times->thread);
        bt_json_begin_object(json, NULL);
        bt_json_integer(json, "pid", thread->pid);
        bt_json_integer(json, "tid", thread->tid);
        bt_json_text(json, "name", bt_string_at(capture, thread->name));
        bt_json_text(json, "process", bt_string_at(capture, thread->process));
        bt_json_count(json, "running_ns", (uint64_t)times->running, times->has_states);
        bt_json_count(json, "preempted_ns", (uint64_t)times->preempted, times->has_states);
        bt_json_count(json, "blocked_ns", (uint64_t)times->blocked, times->has_states);
        bt_json_boolean(json, "estimated", times->is_estimated);
        bt_json_count(json, "context_switches", times->switches, true);
        bt_json_count(json, "samples", times->samples, true);
        bt_json_count(json, "zones", times->zones, true);
        bt_json_end_object(json);
    }
    bt_json_end_array(json);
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
    static const struct bt_grid_column columns[] = {
        {"TID", .is_number = true},
        {"Thread", .least_width = 15},
        {"Process", .least_width = 10, .drop_rank = 1},
        {"Running", .is_number = true},
        {"Preempted", .is_number = true},
        {"Blocked", .is_number = true},
        {"Switches", .is_number = true, .drop_rank = 2},
        {"Samples", .is_number = true},
        {"Zones", .is_number = true},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bool has_estimates = false, has_processes = false;
    bt_array_for_each(times, &overview->threads)
        has_processes |= bt_thread_at(capture, times->thread)->pid !=
                         bt_thread_at(capture, overview->threads.items[0].thread)->pid;
    for (size_t i = 0; i < overview->threads.count && i < limit; i++) {
        const struct bt_thread_times *times = &overview->threads.items[i];
        const struct bt_thread *thread = bt_thread_at(capture, times->thread);
        bt_grid_add(&grid, "%" PRId64, thread->tid);
        bt_grid_add_text(&grid, bt_string_at(capture, thread->name));
        bt_grid_add_text(&grid, has_processes ? bt_string_at(capture, thread->process) : "");
        bt_cells_add_duration(&grid, (double)times->running);
        bt_cells_add_duration(&grid, (double)times->preempted);
        bt_cells_add_duration(&grid, (double)times->blocked);
        bt_cells_add_count(&grid, times->switches);
        bt_cells_add_count(&grid, times->samples);
        bt_cells_add_count(&grid, times->zones);
        has_estimates |= times->is_estimated;
    }
    putchar('\n');
    bt_grid_print(&grid);
    bt_print_omitted(overview->threads.count, limit);
    if (has_estimates)
        puts("These times are estimates: context switches could not be recorded.");
}

static bool run_info(struct bt_call *call, struct bt_error *error)
{
    size_t limit;
    BT_AUTO_INPUT input = {0};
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
