/* `backtrail processes`, `end` and `restart`. */
#include "analyzer/cli/grid.h"
#include "analyzer/cli/json.h"
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/client/processes.h"
#include "common/base/units.h"

static void write_json(const struct bt_process_listing *listing)
{
    struct bt_json json = {0};
    bt_json_begin_array(&json, NULL);
    bt_array_for_each(process, &listing->processes) {
        bt_json_begin_object(&json, NULL);
        bt_json_integer(&json, "pid", process->pid);
        bt_json_text(&json, "program", process->name);
        bt_json_text(&json, "command", process->command);
        bt_json_integer(&json, "started_ns", process->started);
        bt_json_integer(&json, "cpu_ns", process->cpu_time);
        bt_json_integer(&json, "memory", process->memory);
        bt_json_boolean(&json, "recorded", process->is_recorded);
        bt_json_end_object(&json);
    }
    bt_json_end_array(&json);
}

static void print_table(const struct bt_process_listing *listing)
{
    static const struct bt_grid_column columns[] = {
        {.title = "PID", .is_number = true},
        {.title = "Program"},
        {.title = "CPU time", .is_number = true, .drop_rank = 1},
        {.title = "Memory", .is_number = true, .drop_rank = 2},
        {.title = "State", .style = BT_STYLE_YELLOW},
        {.title = "Command", .least_width = 20},
    };
    BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
    bt_array_for_each(process, &listing->processes) {
        bt_grid_add(&grid, "%d", (int)process->pid);
        bt_grid_add_text(&grid, process->name);
        bt_grid_add_text(&grid, bt_show_duration((double)process->cpu_time).text);
        bt_grid_add_text(&grid, bt_show_size((uint64_t)process->memory).text);
        bt_grid_add_text(&grid, process->is_recorded ? "recorded" : "");
        bt_grid_add_text(&grid, process->command);
    }
    bt_grid_print(&grid);
}

static bool list_processes(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    BT_CLEANUP(bt_process_listing_deinit) struct bt_process_listing listing = {0};
    if (!client || !bt_client_list_processes(client, &listing, error))
        return false;
    (bt_option_given(call, "json") ? write_json : print_table)(&listing);
    if (listing.left_out)
        bt_warn("%s older processes are not listed", bt_show_count(listing.left_out).text);
    return true;
}

const struct bt_command bt_processes_command = {
    .name = "processes",
    .summary = "list the processes that can be attached to, newest first",
    .details = "On a target this needs the control grant.",
    .example = "backtrail processes --target 192.0.2.7",
    .options = {bt_target_options, bt_json_options},
    .run = list_processes,
};

static struct bt_client *connect_about(const struct bt_call *call, int *pid, struct bt_error *error)
{
    return bt_read_pid(call->operands.items[0], pid, error) ? bt_connect_for_call(call, error)
                                                            : NULL;
}

static bool end(struct bt_call *call, struct bt_error *error)
{
    int pid;
    BT_AUTO_CLIENT *client = connect_about(call, &pid, error);
    return client && bt_client_end(client, pid, 0, bt_option_given(call, "force"), error);
}

static const struct bt_option end_options[] = {
    {"force", NULL, "send SIGKILL, not SIGTERM", 'f', NULL},
    {0},
};

const struct bt_command bt_end_command = {
    .name = "end",
    .operands = "PID",
    .summary = "end a launched program",
    .details = "Signals its process group. What the recording holds is dropped, so trigger first "
               "to keep it.",
    .example = "backtrail end --target 192.0.2.7 4242",
    .options = {bt_target_options, end_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = end,
};

static bool restart(struct bt_call *call, struct bt_error *error)
{
    int pid;
    BT_AUTO_CLIENT *client = connect_about(call, &pid, error);
    BT_CLEANUP(bt_started_deinit) struct bt_started started = {0};
    if (!client || !bt_client_restart(client, pid, 0, &started, error))
        return false;
    bt_say_started(&started);
    bt_print_line("%d", started.recording.pid);
    return true;
}

const struct bt_command bt_restart_command = {
    .name = "restart",
    .operands = "PID",
    .summary = "launch a program again, as it was launched before",
    .details = "Ends it first if it still runs, by force after 5 seconds. Prints the new pid.",
    .example = "backtrail restart --target 192.0.2.7 4242",
    .options = {bt_target_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = restart,
};
