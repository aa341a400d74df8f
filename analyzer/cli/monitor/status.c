/* `backtrail status`. */
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "common/base/units.h"

#include <sys/wait.h>

static void write_recording(struct bt_json *json, const struct bt_listed_recording *recording)
{
    bt_json_begin_object(json, NULL);
    bt_json_integer(json, "pid", recording->pid);
    bt_json_text(json, "program", recording->program);
    bt_json_integer(json, "held_ns", recording->held);
    bt_json_text(json, "sampler", recording->sampler);
    bt_json_integer(json, "rate", recording->rate);
    bt_json_integer(json, "memory", (int64_t)recording->memory);
    bt_json_integer(json, "captures", (int64_t)recording->captures);
    bt_json_boolean(json, "whole_run", recording->is_spooling);
    bt_json_text_or_null(json, "hotkey", recording->hotkey_backend);
    bt_json_text_or_null(json, "hotkey_advice", recording->hotkey);
    bt_json_text_or_null(json, "trigger_warning", recording->trigger_warning);
    bt_json_begin_array(json, "timing_warnings");
    bt_array_for_each(warning, &recording->timing_warnings)
        bt_json_text(json, NULL, *warning);
    bt_json_end_array(json);
    bt_json_end_object(json);
}

static void write_launch(struct bt_json *json, const struct bt_listed_launch *launch)
{
    bt_json_begin_object(json, NULL);
    bt_json_integer(json, "pid", launch->pid);
    bt_json_text(json, "program", launch->program);
    bt_json_text_or_null(json, "ending", launch->ending);
    if (launch->ending[0] && WIFEXITED(launch->wait_status))
        bt_json_integer(json, "exit_status", WEXITSTATUS(launch->wait_status));
    else
        bt_json_null(json, "exit_status");
    bt_json_text(json, "errors", launch->errors);
    bt_json_end_object(json);
}

static void write_json(const struct bt_monitor_status *status)
{
    struct bt_json json = {0};
    bt_json_begin_object(&json, NULL);
    if (status->pid)
        bt_json_integer(&json, "pid", status->pid);
    else
        bt_json_null(&json, "pid");
    bt_json_text_or_null(&json, "listening", status->listening);
    bt_json_begin_array(&json, "recordings");
    bt_array_for_each(recording, &status->recordings)
        write_recording(&json, recording);
    bt_json_end_array(&json);
    bt_json_begin_array(&json, "launched");
    bt_array_for_each(launch, &status->launches)
        write_launch(&json, launch);
    bt_json_end_array(&json);
    bt_json_end_object(&json);
}

static void print_recordings(const struct bt_monitor_status *status)
{
    static const struct bt_grid_column columns[] = {
        {.title = "PID", .is_number = true},
        {.title = "Program", .least_width = 12},
        {.title = "Held", .is_number = true},
        {.title = "Memory", .is_number = true, .drop_rank = 2},
        {.title = "Sampler", .drop_rank = 1},
        {.title = "Captures", .is_number = true, .drop_rank = 3},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    BT_CLEANUP(bt_texts_deinit) bt_texts advice = {0};
    bt_array_for_each(recording, &status->recordings) {
        bt_grid_add(&grid, "%d", recording->pid);
        bt_grid_add_text(&grid, recording->program);
        bt_grid_add_text(&grid, bt_show_duration((double)recording->held).text);
        bt_grid_add_text(&grid, bt_show_size(recording->memory).text);
        bt_grid_add(&grid, "%s, %s Hz", recording->sampler,
                    bt_show_count((uint64_t)recording->rate).text);
        bt_grid_add_text(&grid, recording->is_spooling ? "whole run"
                                                       : bt_show_count(recording->captures).text);
        if (recording->hotkey[0] && !bt_texts_contain(&advice, recording->hotkey))
            bt_texts_add(&advice, recording->hotkey);
    }
    if (status->recordings.count == 0)
        bt_print_line("Nothing is being recorded.");
    bt_array_for_each(sentence, &advice)
        bt_print_line("Hotkey: %s", *sentence);
    if (status->recordings.count > 0)
        putchar('\n');
    bt_grid_print(&grid);
    bt_array_for_each(recording, &status->recordings) {
        if (recording->trigger_warning[0])
            bt_print_line("%s (pid %d): %s", recording->program, recording->pid,
                          recording->trigger_warning);
        bt_array_for_each(warning, &recording->timing_warnings)
            bt_print_line("%s (pid %d): %s", recording->program, recording->pid, *warning);
    }
}

static void print_launch(const struct bt_listed_launch *launch)
{
    bt_print_line("Launched %s (pid %d) %s%s", launch->program, launch->pid,
                  launch->ending[0] ? launch->ending : "is running",
                  launch->errors[0] ? "; the last of its errors:" : "");
    for (const char *line = launch->errors; *line;) {
        size_t length = strcspn(line, "\r\n");
        bt_print_line("    %.*s", (int)length, line);
        line += length + strspn(line + length, "\r\n");
    }
}

static void print_text(const struct bt_monitor_status *status)
{
    bt_print_line("Monitor: pid %d", status->pid);
    if (status->listening[0])
        bt_print_line("Network: listening on %s", status->listening);
    else
        bt_print_line("Network: %s",
                      status->listening_problem[0] ? status->listening_problem : "off");
    print_recordings(status);
    if (status->launches.count > 0)
        putchar('\n');
    bt_array_for_each(launch, &status->launches)
        print_launch(launch);
}

static void show_last_launches(const struct bt_call *call)
{
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status;
    if (!bt_last_monitor_status(&status))
        return;
    if (bt_option_given(call, "json")) {
        write_json(&status);
        return;
    }
    bt_array_for_each(launch, &status.launches)
        print_launch(launch);
    fflush(stdout);
}

static bool show_status(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_CLIENT *client = bt_client_for_call(call, error);
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status = {0};
    if (!client)
        return false;
    if (!bt_client_connect_if_running(client, error) || !bt_client_status(client, &status, error)) {
        if (!bt_client_target(client) && error->code != BT_CLIENT_STALLED)
            show_last_launches(call);
        return false;
    }
    if (bt_option_given(call, "json"))
        write_json(&status);
    else
        print_text(&status);
    return true;
}

const struct bt_command bt_status_command = {
    .name = "status",
    .summary = "show what a monitor is recording",
    .details = "Also shows which hotkey works, and how launched programs ended. Never starts a "
               "monitor, and fails if none answers.",
    .example = "backtrail status --target 192.0.2.7",
    .options = {bt_target_options, bt_json_options},
    .run = show_status,
};
