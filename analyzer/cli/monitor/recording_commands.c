/* `backtrail launch`, `attach`, `detach` and `shutdown`. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/launching.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/administration.h"

static bool launch(struct bt_call *call, struct bt_error *error)
{
    BT_CLEANUP(bt_launching_deinit) struct bt_launching launching;
    if (!bt_launching_init(&launching, call, error) ||
        !bt_launching_start(&launching, false, error))
        return false;
    bt_print_line("%d", launching.started.recording.pid);
    return true;
}

const struct bt_command bt_launch_command = {
    .name = "launch",
    .operands = "-- PROGRAM [ARGS...]",
    .summary = "have a monitor start and record a program",
    .details = "Prints the pid and returns. The program runs on the user's desktop, and `backtrail "
               "status` shows how it ended and the last of its errors. On a target this needs the "
               "control grant.",
    .example = "backtrail launch --target 192.0.2.7 --cwd games --env LEVEL=3 -- ./game",
    .options = {bt_target_options, bt_launch_options, bt_sampling_options, bt_ring_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .takes_program = true,
    .run = launch,
};

static bool attach(struct bt_call *call, struct bt_error *error)
{
    BT_AUTO_OPTIONS options;
    int pid;
    if (!bt_read_recording_options(call, &options, error) ||
        !bt_read_pid(call->operands.items[0], &pid, error))
        return false;
    if (bt_option_given(call, "time") || bt_option_given(call, "frame-at"))
        return bt_fail_usage(error, "--time and --frame-at need the agent, which a running process "
                                    "cannot be given; start it with backtrail run");
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    BT_CLEANUP(bt_started_deinit) struct bt_started started = {0};
    if (!client || !bt_client_attach(client, pid, &options, &started, error))
        return false;
    bt_say_started(&started);
    return true;
}

const struct bt_command bt_attach_command = {
    .name = "attach",
    .operands = "PID",
    .summary = "start recording a running process",
    .details = "Returns at once; the monitor records until the process ends or `backtrail detach`.",
    .example = "backtrail attach --window 10s $(pidof game)",
    .options = {bt_target_options, bt_sampling_options, bt_ring_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = attach,
};

static bool detach(struct bt_call *call, struct bt_error *error)
{
    int pid;
    if (!bt_read_pid(call->operands.items[0], &pid, error))
        return false;
    BT_AUTO_CLIENT *client = bt_connect_for_call(call, error);
    return client && bt_client_detach(client, pid, error);
}

const struct bt_command bt_detach_command = {
    .name = "detach",
    .operands = "PID",
    .summary = "stop recording a process, which runs on",
    .details = "What the recording holds is dropped, so trigger first to keep it.",
    .example = "backtrail detach 4242",
    .options = {bt_target_options},
    .least_operands = 1,
    .most_operands = 1,
    .run = detach,
};

static bool shut_down(struct bt_call *call, struct bt_error *error)
{
    (void)call;
    BT_AUTO_CLIENT *client = bt_client_create(NULL);
    if (bt_client_connect_if_running(client, error))
        return bt_client_shut_down(client, error);
    if (error->code != BT_CLIENT_UNREACHABLE)
        return false;
    bt_say("no monitor is running");
    return true;
}

const struct bt_command bt_shutdown_command = {
    .name = "shutdown",
    .summary = "stop this machine's monitor",
    .details = "Saves that are under way are completed, and recorded programs run on.",
    .example = "backtrail shutdown",
    .run = shut_down,
};
