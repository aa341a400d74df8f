#include "daemon/server/recordings.h"

#include "daemon/server/launches.h"
#include "daemon/server/log.h"
#include "daemon/server/requests.h"

#include <unistd.h>

Bt__Wire__Recording bt_wire_from_recording(const struct bt_recording_status *status,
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
        rows[i].message = bt_wire_from_recording(&recordings.items[i], &rows[i].hotkey);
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

/* Stopping */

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
