/* The requests that start, stop, trigger and describe recordings. */
#include "common/base/file.h"
#include "common/launch/agent_environment.h"
#include "daemon/server/launches.h"
#include "daemon/server/log.h"
#include "daemon/server/requests.h"

#include <unistd.h>

/* Borrows from both. */
static Bt__Wire__Recording message_for(const struct bt_recording_status *status,
                                       const struct bt_hotkey_status *hotkey)
{
    Bt__Wire__Recording recording = BT__WIRE__RECORDING__INIT;
    recording.pid = status->pid;
    recording.program = bt_wire_bytes(status->program);
    recording.held = status->held;
    recording.sampler = bt_wire_bytes(status->sampler);
    recording.rate = status->rate;
    recording.memory = status->memory;
    recording.captures = status->captures;
    recording.is_spooling = status->is_spooling;
    if (!status->is_spooling) {
        recording.hotkey = bt_wire_bytes(hotkey->advice);
        recording.hotkey_backend = bt_wire_bytes(hotkey->backend);
    }
    return recording;
}

/* A message with the memory that it borrows from. */
struct recording_row {
    Bt__Wire__Recording message;
    struct bt_hotkey_status hotkey;
};

static void reply_with_status(struct bt_ticket ticket)
{
    struct bt_server *server = ticket.connection->server;
    Bt__Wire__Status status = BT__WIRE__STATUS__INIT;
    status.pid = getpid();
    status.listening = bt_wire_bytes(server->port.address.text);
    status.listening_problem = bt_wire_bytes(server->port.problem);

    bt_recording_statuses recordings = {0};
    bt_recorder_list(server->recorder, &recordings);
    BT_AUTO_FREE struct recording_row *rows = bt_allocate(recordings.count, sizeof *rows);
    status.recordings = bt_allocate(recordings.count, sizeof *status.recordings);
    status.n_recordings = recordings.count;
    for (size_t i = 0; i < recordings.count; i++) {
        bt_triggers_status(server->triggers, recordings.items[i].pid, &rows[i].hotkey);
        rows[i].message = message_for(&recordings.items[i], &rows[i].hotkey);
        rows[i].message.trigger_warning = bt_wire_bytes(recordings.items[i].trigger_warning);
        rows[i].message.timing_warnings = bt_wire_bytes(recordings.items[i].timing_warnings);
        status.recordings[i] = &rows[i].message;
    }

    BT_CLEANUP(bt_launch_report_deinit) struct bt_launch_report launches;
    bt_launch_report_init(&launches, server);
    status.launched = launches.messages.items;
    status.n_launched = launches.messages.count;

    BT_REPLY(ticket, STATUS, .status = &status);
    free(status.recordings);
    bt_array_deinit(&recordings);
}

static void *hold_on_heap(struct bt_ticket ticket)
{
    bt_ticket_hold(ticket);
    return bt_copy_bytes(&ticket, sizeof ticket);
}

static void on_caught_up(void *context, const struct bt_saved *results, size_t count)
{
    (void)results, (void)count;
    BT_AUTO_FREE struct bt_ticket *ticket = context;
    reply_with_status(*ticket);
    bt_ticket_release(*ticket);
}

/* The list may be a pass behind. That will not do for saying that a trigger has seen nothing, which
 * `run` asks just as its program has ended. */
void bt_handle_status(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    struct bt_recorder *recorder = ticket.connection->server->recorder;
    bt_recording_statuses recordings = {0};
    bt_recorder_list(recorder, &recordings);
    bool has_warning = false;
    bt_array_for_each(recording, &recordings)
        has_warning |= recording->trigger_warning[0] || recording->timing_warnings[0];
    bt_array_deinit(&recordings);
    if (has_warning)
        bt_recorder_catch_up(recorder, on_caught_up, hold_on_heap(ticket));
    else
        reply_with_status(ticket);
}

/* Saving */

static void reply_with_saves(struct bt_ticket ticket, const struct bt_saved *results, size_t count)
{
    BT_AUTO_FREE Bt__Wire__Save *messages = bt_allocate(count, sizeof *messages);
    BT_AUTO_FREE Bt__Wire__Save **pointers = bt_allocate(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        messages[i] = bt_wire_from_saved(&results[i]);
        pointers[i] = &messages[i];
    }
    Bt__Wire__Saves saves = BT__WIRE__SAVES__INIT;
    saves.saves = pointers;
    saves.n_saves = count;
    BT_REPLY(ticket, SAVES, .saves = &saves);
    for (size_t i = 0; i < count; i++)
        free(messages[i].warnings);
}

static void on_saves_done(void *context, const struct bt_saved *results, size_t count)
{
    BT_AUTO_FREE struct bt_ticket *ticket = context;
    reply_with_saves(*ticket, results, count);
    bt_ticket_release(*ticket);
}

/* With pid 0, any recording. */
static bool has_recording(struct bt_recorder *recorder, pid_t pid, bool is_spooling)
{
    bt_recording_statuses recordings = {0};
    bt_recorder_list(recorder, &recordings);
    bool found = false;
    bt_array_for_each(recording, &recordings)
        found |= recording->is_spooling == is_spooling && (pid == 0 || recording->pid == pid);
    bt_array_deinit(&recordings);
    return found;
}

/* Replies when there is none. With pid 0, any recording. */
static bool check_ring(struct bt_ticket ticket, pid_t pid)
{
    struct bt_recorder *recorder = ticket.connection->server->recorder;
    if (has_recording(recorder, pid, false))
        return true;
    if (has_recording(recorder, pid, true))
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "`backtrail record` saves once, at the end, and takes no trigger; start "
                         "the program with `backtrail run`");
    else if (!has_recording(recorder, 0, false))
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "nothing is being recorded; start a program with `backtrail run`, "
                         "`launch` or `attach`");
    else
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "no recording has the pid %d; `backtrail status` lists them", pid);
    return false;
}

void bt_handle_trigger(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_server *server = ticket.connection->server;
    const Bt__Wire__Trigger *trigger = request->trigger;
    const char *name = trigger->is_hotkey ? "hotkey" : trigger->is_button ? "button" : "rpc";
    if (!check_ring(ticket, trigger->pid))
        return;
    if (trigger->is_hotkey && !bt_triggers_claim_press(server->triggers))
        reply_with_saves(ticket, NULL, 0);
    else
        bt_recorder_trigger(server->recorder, trigger->pid, name, on_saves_done,
                            hold_on_heap(ticket));
}

static void on_moment_saved(void *context, const struct bt_saved *results, size_t count)
{
    BT_AUTO_FREE struct bt_ticket *ticket = context;
    if (count)
        reply_with_saves(*ticket, results, count);
    else
        bt_reply_failure(*ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "the recording does not hold that moment; a larger --window and --memory "
                         "keep more of its past");
    bt_ticket_release(*ticket);
}

void bt_handle_save_moment(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    const Bt__Wire__Moment *moment = request->save_moment;
    if (check_ring(ticket, moment->pid))
        bt_recorder_save_moment(ticket.connection->server->recorder, moment->pid, moment->time,
                                on_moment_saved, hold_on_heap(ticket));
}

void bt_handle_ended(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    const Bt__Wire__Ending *ending = request->ended;
    if (!connection->program || connection->program != ending->pid ||
        connection->has_reported_end) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "this connection runs no program with the pid %d", ending->pid);
        return;
    }
    connection->has_reported_end = true;
    struct bt_recorder *recorder = connection->server->recorder;
    if (ending->never_ran)
        bt_recorder_cancel(recorder, ending->pid, on_saves_done, hold_on_heap(ticket));
    else
        bt_recorder_program_ended(recorder, ending->pid, ending->wait_status, on_saves_done,
                                  hold_on_heap(ticket));
}

/* Starting and stopping */

/* The reply to a start waits for the recorder, then for the hotkey, to say whether that works. */
struct pending_start {
    struct bt_ticket ticket;
    Bt__Wire__Request__BodyCase kind; /* run, launch or attach */
    struct bt_recording_request request;
    struct bt_recording_options options;
    bt_texts arguments, environment, notes;
    struct bt_recording_status status;
};

static struct pending_start *new_start(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct pending_start *start = bt_new(struct pending_start);
    *start = (struct pending_start){bt_ticket_hold(ticket), .kind = request->body_case};
    bt_recording_options_init(&start->options);
    start->request.options = &start->options;
    start->request.is_held = start->kind != BT__WIRE__REQUEST__BODY_ATTACH;
    start->request.arguments = start->request.is_held ? &start->arguments : NULL;
    return start;
}

static void free_start(struct pending_start *start)
{
    bt_recording_options_deinit(&start->options);
    bt_texts_deinit(&start->arguments);
    bt_texts_deinit(&start->environment);
    bt_texts_deinit(&start->notes);
    bt_ticket_release(start->ticket);
    free(start);
}

static void refuse_start(struct pending_start *start, const struct bt_error *error)
{
    struct bt_connection *connection = start->ticket.connection;
    if (start->kind == BT__WIRE__REQUEST__BODY_RUN) {
        connection->runs_program = false;
        free(connection->output_path);
        connection->output_path = NULL;
    } else if (start->kind == BT__WIRE__REQUEST__BODY_LAUNCH) {
        if (connection->server->launcher)
            bt_launcher_abandon(connection->server->launcher, start->request.pid);
        bt_log("launched nothing for %s: %s", connection->label, error->message);
    }
    bt_reply_error(start->ticket, error);
    free_start(start);
}

static void reply_started(void *context, const struct bt_hotkey_status *hotkey)
{
    struct pending_start *start = context;
    Bt__Wire__Recording recording = message_for(&start->status, hotkey);
    Bt__Wire__Started started = BT__WIRE__STARTED__INIT;
    started.recording = &recording;
    started.notes = bt_wire_list(&start->notes);
    started.n_notes = start->notes.count;
    started.last_option = bt_wire_last_option();
    BT_REPLY(start->ticket, STARTED, .started = &started);
    free(started.notes);
    free_start(start);
}

/* Lets a launched program go, or leaves that to the client that runs it. */
static bool hand_over(const struct pending_start *start, struct bt_error *error)
{
    struct bt_connection *connection = start->ticket.connection;
    pid_t pid = start->request.pid;
    if (start->kind == BT__WIRE__REQUEST__BODY_RUN) {
        connection->program = pid;
        return connection->channel || bt_fail(error, "the client has gone");
    }
    if (start->kind == BT__WIRE__REQUEST__BODY_ATTACH)
        return true;
    if (!bt_launcher_release(connection->server->launcher, pid, error))
        return false;
    BT_AUTO_BUFFER line = {0};
    bt_array_for_each(argument, &start->arguments)
        bt_buffer_add_format(&line, " %s", *argument);
    bt_log("launched pid %d for %s:%.2000s", pid, connection->label, bt_buffer_text(&line));
    return true;
}

static void on_started(void *context, const struct bt_recording_status *status,
                       const bt_texts *notes, const struct bt_error *failure)
{
    struct pending_start *start = context;
    struct bt_server *server = start->ticket.connection->server;
    struct bt_error error;
    if (failure || !hand_over(start, &error)) {
        if (!failure)
            bt_recorder_cancel(server->recorder, status->pid, NULL, NULL);
        refuse_start(start, failure ? failure : &error);
        return;
    }
    start->status = *status;
    bt_array_for_each(note, notes)
        bt_texts_add(&start->notes, *note);
    bt_log("recording %s (pid %d) with the %s sampler for %s", status->program, status->pid,
           status->sampler, start->ticket.connection->label);
    bool is_launch = start->kind == BT__WIRE__REQUEST__BODY_LAUNCH;
    if (status->is_spooling)
        reply_started(start, &(struct bt_hotkey_status){0});
    else
        bt_triggers_add(server->triggers, status->pid, is_launch ? &start->environment : NULL,
                        reply_started, start);
    bt_server_announce(server, BT__WIRE__EVENT__BODY_RECORDINGS_CHANGED);
}

/* For a process that exists. */
static void start_recording(struct pending_start *start, pid_t pid, const Bt__Wire__Options *chosen)
{
    struct bt_error error;
    start->request.pid = pid;
    if (!bt_wire_to_options(chosen, &start->options, &error) ||
        !bt_recorder_start(start->ticket.connection->server->recorder, &start->request, on_started,
                           start, &error))
        refuse_start(start, &error);
}

void bt_handle_attach(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    pid_t pid = request->attach->pid;
    if (pid <= 0)
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND, "no process has the pid %d", pid);
    else
        start_recording(new_start(ticket, request), pid, request->attach->options);
}

/* In a container that shares the home folder, the client's pids are other processes' here. */
static bool is_child_of(pid_t pid, pid_t parent)
{
    char status[1024];
    BT_AUTO_FREE char *line = bt_format("\nPPid:\t%d\n", parent);
    return parent > 0 && bt_file_read_small(status, sizeof status, "/proc/%d/status", pid) &&
           strstr(status, line);
}

void bt_handle_run(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    const Bt__Wire__Run *run = request->run;
    struct bt_connection *connection = ticket.connection;
    if (connection->runs_program || run->n_arguments == 0 ||
        (run->output_path.len > 0 && run->output_path.data[0] != '/')) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__MALFORMED,
                         "a connection runs one program, with a name and an absolute output path");
        return;
    }
    if (!is_child_of(run->pid, connection->pid)) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "the monitor cannot see the program, which is in another pid namespace; "
                         "start the container under `backtrail run`, or give it a HOME of its own");
        return;
    }
    struct pending_start *start = new_start(ticket, request);
    bt_wire_add_texts(&start->arguments, run->arguments, run->n_arguments);
    connection->runs_program = true;
    connection->output_path = run->output_path.len ? bt_wire_text(run->output_path) : NULL;
    connection->awaits_disk = connection->output_path != NULL;
    start->request.output_path = connection->output_path;
    start_recording(start, run->pid, run->options);
}

static bool launch(struct pending_start *start, const Bt__Wire__Launch *order,
                   struct bt_error *error)
{
    struct bt_server *server = start->ticket.connection->server;
    BT_CLEANUP(bt_texts_deinit) bt_texts changes = {0};
    bt_wire_add_texts(&start->arguments, order->arguments, order->n_arguments);
    bt_wire_add_texts(&changes, order->environment, order->n_environment);
    BT_AUTO_FREE char *folder = bt_wire_text(order->folder);
    if (start->arguments.count == 0)
        return bt_fail(error, "name the program to launch");
    if (!bt_wire_to_options(order->options, &start->options, error) ||
        !bt_launch_environment(&changes, &start->environment, &start->notes, error))
        return false;
    bt_agent_environment_apply(&start->environment, getpid(), &start->options, &start->notes);
    start->request.pid =
        bt_launcher_hold(server->launcher, &start->arguments, &start->environment, folder, error);
    return start->request.pid > 0 &&
           bt_recorder_start(server->recorder, &start->request, on_started, start, error);
}

void bt_handle_launch(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct pending_start *start = new_start(ticket, request);
    struct bt_error error;
    if (!launch(start, request->launch, &error))
        refuse_start(start, &error);
}

static void on_detached(void *context, const struct bt_saved *results, size_t count)
{
    (void)results, (void)count;
    BT_AUTO_FREE struct bt_ticket *ticket = context;
    bt_reply_done(*ticket);
    bt_ticket_release(*ticket);
}

void bt_handle_detach(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_recorder *recorder = ticket.connection->server->recorder;
    pid_t pid = request->detach->pid;
    if (!pid || (!has_recording(recorder, pid, false) && !has_recording(recorder, pid, true))) {
        struct bt_error error;
        bt_error_set(&error, "process %d is not being recorded; backtrail status lists what is",
                     pid);
        bt_reply_error(ticket, &error);
        return;
    }
    bt_log("detached from pid %d for %s", pid, ticket.connection->label);
    bt_recorder_stop(recorder, pid, on_detached, hold_on_heap(ticket));
}
