/* `backtrail run` and `backtrail record`: a program of our own, under this machine's monitor. */
#include "analyzer/cli/monitor/commands.h"
#include "analyzer/cli/monitor/launching.h"
#include "analyzer/cli/monitor/options.h"
#include "analyzer/cli/monitor/program.h"
#include "analyzer/cli/monitor/salvage.h"
#include "analyzer/cli/terminal.h"
#include "analyzer/client/administration.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/reader.h"
#include "common/launch/agent_environment.h"
#include "common/launch/agent_variables.h"
#include "common/launch/child.h"
#include "common/launch/ending.h"
#include "common/launch/environment.h"
#include "common/launch/service.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_LOOK_AT_TIMING (2 * BT_SECOND)

struct run {
    struct bt_client *client;
    struct bt_recording_options options;
    bt_texts arguments;
    const char *output;  /* for `record`, as it was typed; else NULL */
    char *output_target; /* the same for the monitor, which has another folder and other streams */

    pid_t pid;
    int wait_status;
    bt_texts reported; /* the names, failures and warnings that were said */
    size_t saved_count;
    struct bt_error
        failure; /* the last one of a save or of the monitor; else its message is empty */
};

static void run_deinit(struct run *run)
{
    if (run->client && run->output)
        bt_client_leave_no_monitor(run->client);
    bt_client_destroy(run->client);
    bt_recording_options_deinit(&run->options);
    free(run->output_target);
    bt_texts_deinit(&run->arguments);
    bt_texts_deinit(&run->reported);
}

static void summarise(const char *path)
{
    BT_AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    BT_CLEANUP(bt_info_deinit) struct bt_info info;
    bt_info_init(&info);
    struct bt_file_heading heading;
    struct stat status;
    struct bt_error error;
    if (fd < 0 || fstat(fd, &status) != 0 || !bt_capture_peek(fd, &heading, &info, &error)) {
        bt_say("saved %s", path);
        return;
    }
    BT_AUTO_FREE char *word = bt_text_shell_word(path);
    bt_say("saved %s of %s to %s (%s, %s sampler); read it with `backtrail report %s`",
           bt_show_duration((double)(info.end - info.start)).text, info.program, path,
           bt_show_size((uint64_t)status.st_size).text, info.sampler, word);
}

static bool is_new(struct run *run, const char *text)
{
    if (bt_texts_contain(&run->reported, text))
        return false;
    bt_texts_add(&run->reported, text);
    return true;
}

/* A save at the program's end comes both as an event and in the reply. */
static void report_save(struct run *run, const struct bt_save *save, bool is_event)
{
    if (!is_new(run, save->name[0] ? save->name : save->failure) && !is_event)
        return;
    if (!save->name[0]) {
        bt_error_set(&run->failure, "%s", save->failure);
        if (!run->output)
            bt_say("no capture was saved: %s", save->failure);
        return;
    }

    run->saved_count++;
    bt_array_for_each(warning, &save->warnings) {
        if (is_new(run, *warning))
            bt_warn("%s", *warning);
    }
    if (run->output) {
        summarise(run->output);
        return;
    }
    struct bt_error error;
    BT_AUTO_FREE char *folder = bt_path_captures(&error);
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder ? folder : "", save->name);
    bt_say("saved %s (%s)", access(path, F_OK) == 0 ? path : save->name, save->trigger);
}

/* False when the monitor is gone. */
static bool report_event(struct run *run, int64_t timeout, bool *was_there)
{
    struct bt_client_event event;
    struct bt_error error;
    if (!bt_client_wait(run->client, timeout, &event, &error))
        return false;
    if (event.kind == BT_CLIENT_SAVE)
        report_save(run, &event.save, true);
    bt_save_deinit(&event.save);
    *was_there = event.kind != BT_CLIENT_NO_EVENT;
    return true;
}

/* For the process `pid`, which has yet to make its exec. */
static bool begin_recording(struct run *run, pid_t pid, const bt_texts *notes,
                            struct bt_error *error)
{
    BT_CLEANUP(bt_started_deinit) struct bt_started started;
    if (!bt_client_run(run->client, pid, &run->arguments, &run->options, run->output_target,
                       &started, error))
        return false;
    run->pid = pid;
    /* Before anything is said, since a script may answer that with a signal. */
    if (pid != getpid())
        bt_program_adopt(pid, run->client);
    bt_array_for_each(note, notes)
        bt_texts_add(&started.notes, *note);
    bt_say_started(&started);
    bt_array_for_each(note, &started.notes)
        bt_texts_add(&run->reported, *note);
    return true;
}

static bool start_child(struct run *run, const struct bt_child_request *request,
                        const bt_texts *notes, struct bt_error *error)
{
    struct bt_child child;
    if (!bt_child_hold(&child, request, error))
        return false;
    if (!begin_recording(run, child.pid, notes, error)) {
        bt_child_abandon(&child);
        return false;
    }
    if (bt_child_release(&child, error))
        return true;
    bt_program_forget();
    return false;
}

/* A service manager takes notifications from the pid that it started, signals it, and names it in
 * the variables for sockets and watchdogs. So a service does not return from here: it takes this
 * process over. That ends the connection, and the monitor follows it alone. */
static bool start(struct run *run, struct bt_error *error)
{
    BT_CLEANUP(bt_texts_deinit) bt_texts environment = {0};
    BT_CLEANUP(bt_texts_deinit) bt_texts notes = {0};
    pid_t monitor = bt_client_monitor_pid(run->client);
    bt_environment_add_own(&environment);
    bt_agent_environment_apply(&environment, monitor, &run->options, &notes);
    struct bt_child_request request = {
        .arguments = &run->arguments, .environment = &environment, .tracer = monitor};
    if (run->output || !bt_service_is_this_process()) {
        if (start_child(run, &request, &notes, error))
            return true;
    } else if (begin_recording(run, getpid(), &notes, error)) {
        bt_environment_set(&environment, BT_VARIABLE_SERVICE, "1");
        bt_child_become(&request, error);
    }

    BT_CLEANUP(bt_saves_deinit) bt_saves saves = {0};
    if (run->pid)
        bt_client_report_end(run->client, run->pid, -1, true, &saves, &(struct bt_error){0});
    return false;
}

/* `error` holds why it was not recorded. Returns when the fault is with the command line or the
 * program. */
static void run_unrecorded(const struct run *run, const struct bt_call *call,
                           struct bt_error *error)
{
    /* The monitor checks the names of events, which may also come from the settings. */
    if (run->pid || error->code == BT_WRONG_USAGE ||
        (error->code == BT_BAD_OPTION && bt_option_given(call, "event")))
        return;
    struct bt_error reason = *error;
    struct bt_child_request request = {.arguments = &run->arguments};
    if (!bt_child_check(&request, error))
        return;
    bt_warn("%s runs unrecorded: %s", bt_path_name(run->arguments.items[0]), reason.message);
    bt_child_become(&request, error);
}

/* Only a fault of the command line's keeps `run` from going on. */
static bool read_options(struct run *run, const struct bt_call *call, struct bt_error *error)
{
    if (bt_read_recording_options(call, &run->options, error))
        return true;
    if (run->output || error->code == BT_WRONG_USAGE)
        return false;
    struct bt_error of_settings = *error;
    bt_recording_options_deinit(&run->options);
    bt_recording_options_init(&run->options);
    if (!bt_apply_recording_options(call, &run->options, error))
        return false;
    BT_AUTO_FREE char *home = bt_path_home(&(struct bt_error){0});
    if (home)
        bt_warn("the settings are left out: %s", of_settings.message);
    return true;
}

static void salvage(struct run *run, pid_t monitor)
{
    BT_AUTO_FREE char *partial =
        run->output ? bt_salvage_record(run->output_target, monitor, run->pid) : NULL;
    if (partial)
        bt_error_advise(&run->failure, "the start of the run is in %s", partial);
}

static void warn_of_idle_triggers(struct run *run)
{
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status = {0};
    if (run->options.trigger_frame || run->options.trigger_zone.name[0] ||
        run->options.trigger_busy)
        bt_client_status(run->client, &status, &(struct bt_error){0});
    bt_array_for_each(recording, &status.recordings) {
        const char *warning = recording->trigger_warning;
        if (recording->pid == run->pid && *warning && is_new(run, warning))
            bt_warn("%s", warning);
    }
}

static bool has_timing(const struct run *run)
{
    return run->options.timed_functions.count || run->options.frame_functions.count;
}

/* While the program runs, a library that it has yet to load may change what there is to say. */
static void warn_of_timing(struct run *run, const char *opening)
{
    BT_CLEANUP(bt_monitor_status_deinit) struct bt_monitor_status status = {0};
    if (has_timing(run))
        bt_client_status(run->client, &status, &(struct bt_error){0});
    bt_array_for_each(recording, &status.recordings) {
        bt_array_for_each(warning, &recording->timing_warnings) {
            BT_AUTO_FREE char *text = bt_format("%s%s", opening, *warning);
            if (recording->pid == run->pid && is_new(run, text))
                bt_warn("%s", text);
        }
    }
}

static void follow(struct run *run)
{
    pid_t monitor = bt_client_monitor_pid(run->client);
    bool was_there;
    int64_t started = bt_now(), next_look = has_timing(run) ? FIRST_LOOK_AT_TIMING : BT_FOR_EVER;
    while (!bt_program_has_ended(false, &run->wait_status)) {
        int64_t age = bt_now() - started;
        if (age >= next_look) {
            warn_of_timing(run, "so far, ");
            next_look = age * 4;
        }
        if (report_event(run, has_timing(run) ? next_look - age : BT_FOR_EVER, &was_there))
            continue;
        bt_warn("the monitor has gone, so %s runs on unrecorded",
                bt_path_name(run->arguments.items[0]));
        bt_error_set(&run->failure, "the monitor went away before the program ended");
        bt_program_has_ended(true, &run->wait_status);
        if (!run->saved_count)
            salvage(run, monitor);
        return;
    }

    warn_of_idle_triggers(run);
    warn_of_timing(run, "");
    BT_CLEANUP(bt_saves_deinit) bt_saves saves;
    struct bt_error error;
    if (!bt_client_report_end(run->client, run->pid, run->wait_status, false, &saves, &error)) {
        run->failure = error;
        if (!run->output)
            bt_warn("%s", error.message);
    }
    /* Twice, since the wake-up from the program's end may still be pending. */
    for (int empty = 0; empty < 2 && report_event(run, 0, &was_there);)
        empty += !was_there;
    bt_array_for_each(save, &saves)
        report_save(run, save, false);
}

static bool conclude(const struct run *run, struct bt_error *error)
{
    const char *program = bt_path_name(run->arguments.items[0]);
    struct bt_shown ending = bt_show_ending(run->wait_status);
    if (run->saved_count > 0)
        return true;
    if (run->output)
        return bt_fail(error, "%s %s, but %s was not saved: %s", program, ending.text, run->output,
                       run->failure.message[0] ? run->failure.message
                                               : "the recording was stopped");
    bt_say(
        "%s %s, and nothing was saved%s", program, ending.text,
        run->failure.message[0] || run->options.save_on_exit
            ? ""
            : "; --save-on-exit keeps a program's last seconds, and `backtrail record` all of it");
    return true;
}

static bool supervise(const struct bt_call *call, const char *output, int *wait_status,
                      struct bt_error *error)
{
    BT_CLEANUP(run_deinit) struct run run = {.output = output};
    bt_read_program(call, &run.arguments);
    if (!read_options(&run, call, error))
        return false;
    if (output && !(run.output_target = bt_path_to_replace(output, error)))
        return false;
    run.client = bt_client_create(NULL);
    if (!bt_client_connect(run.client, error) || !start(&run, error)) {
        if (!output)
            run_unrecorded(&run, call, error);
        return false;
    }
    follow(&run);
    *wait_status = run.wait_status;
    return conclude(&run, error);
}

static bool run_program(struct bt_call *call, const char *output, struct bt_error *error)
{
    int wait_status;
    if (!supervise(call, output, &wait_status, error))
        return false;
    call->exit_status = bt_program_end_alike(wait_status);
    return true;
}

static bool run_command(struct bt_call *call, struct bt_error *error)
{
    return run_program(call, NULL, error);
}

static bool record_command(struct bt_call *call, struct bt_error *error)
{
    const char *output = bt_option_text(call, "output");
    if (!output || !output[0] || strcmp(output, "-") == 0)
        return bt_fail_usage(error, "name the file to save to, as in -o run.trail");
    static const char *const needless[] = {"window", "after", "trigger-frame", "trigger-zone",
                                           "trigger-busy"};
    for (size_t i = 0; i < BT_COUNT_OF(needless); i++)
        if (bt_option_given(call, needless[i]))
            bt_warn("--%s does nothing here, since the whole run is saved", needless[i]);
    if (bt_option_given(call, "target"))
        return bt_record_on_target(call, output, error);
    if (bt_option_given(call, "cwd") || bt_option_given(call, "env"))
        return bt_fail_usage(error, "--cwd and --env go with --target");
    return run_program(call, output, error);
}

const struct bt_command bt_run_command = {
    .name = "run",
    .operands = "-- PROGRAM [ARGS...]",
    .summary = "run a program under the flight recorder",
    .details = "The last seconds of the program and its children are kept in memory. Ctrl+Shift+T, "
               "`backtrail trigger` or a crash saves them as a capture. The program keeps its "
               "terminal, signals and exit status, and as a service its pid. When it cannot be "
               "recorded, it runs with a warning.",
    .example = "backtrail run -- ./game --level 3\n"
               "backtrail run --trigger-frame 33ms --window 10s -- ./game",
    .options = {bt_sampling_options, bt_ring_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .takes_program = true,
    .run = run_command,
};

static const struct bt_option record_options[] = {
    {"output", "FILE", "the capture to write, replacing what is there", 'o', NULL},
    {0},
};

const struct bt_command bt_record_command = {
    .name = "record",
    .operands = "-o FILE -- PROGRAM [ARGS...]",
    .summary = "run a program, and save the whole run to a file",
    .details = "The program keeps its terminal, signals and exit status; Ctrl+C ends it and still "
               "saves. The exit status is 1 when the file could not be saved. With --target, which "
               "needs the control grant, the program runs there as under `launch`, and the file is "
               "fetched when it ends.",
    .example = "backtrail record -o encode.trail -- x264 -o out.mkv in.y4m\n"
               "backtrail record --target 192.0.2.7 -o board.trail -- ./encoder in.y4m",
    .options = {record_options, bt_target_options, bt_launch_options, bt_sampling_options,
                bt_ring_options},
    .least_operands = 1,
    .most_operands = BT_ANY_NUMBER,
    .takes_program = true,
    .run = record_command,
};
