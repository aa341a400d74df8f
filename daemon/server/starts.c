/* The requests that start a recording, and those that end and restart a launched program. */
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/capture/naming.h"
#include "common/launch/agent_environment.h"
#include "daemon/server/log.h"
#include "daemon/server/recordings.h"
#include "daemon/server/requests.h"

#include <unistd.h>

/* The reply to a start waits for the recorder, then for the hotkey, to say whether that works. */
struct pending_start {
    struct bt_ticket ticket;
    Bt__Wire__Request__BodyCase kind; /* run, launch or attach */
    struct bt_recording_request request;
    struct bt_recording_options options;
    bt_texts arguments, environment, notes;
    struct bt_recording_status status;
    bool is_whole_run; /* a launch that is spooled, to `path` among the captures */
    char *path;
};

static struct pending_start *new_start(struct bt_ticket ticket, Bt__Wire__Request__BodyCase kind)
{
    struct pending_start *start = bt_new(struct pending_start);
    *start = (struct pending_start){bt_ticket_hold(ticket), .kind = kind};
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
    free(start->path);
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
    Bt__Wire__Recording recording = bt_wire_from_recording(&start->status, hotkey);
    Bt__Wire__Started started = BT__WIRE__STARTED__INIT;
    started.recording = &recording;
    started.notes = bt_wire_list(&start->notes);
    started.n_notes = start->notes.count;
    started.last_option = bt_wire_last_option();
    started.capture = bt_wire_bytes(start->path ? bt_path_name(start->path) : NULL);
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
        start_recording(new_start(ticket, request->body_case), pid, request->attach->options);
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
    if (run->pid <= 0 || (run->pid != connection->pid && !is_child_of(run->pid, connection->pid))) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND,
                         "the monitor cannot see the program, which is in another pid namespace; "
                         "start the container under `backtrail run`, or give it a HOME of its own");
        return;
    }
    struct pending_start *start = new_start(ticket, request->body_case);
    bt_wire_add_texts(&start->arguments, run->arguments, run->n_arguments);
    connection->runs_program = true;
    connection->output_path = run->output_path.len ? bt_wire_text(run->output_path) : NULL;
    connection->awaits_disk = connection->output_path != NULL;
    start->request.output_path = connection->output_path;
    start_recording(start, run->pid, run->options);
}

/* It is named now, so that a client that loses its connection can still find it. The pid keeps it
 * apart from any other capture of that second. */
static char *whole_run_path(const struct pending_start *start)
{
    struct bt_info info = {.program = start->arguments.items[0],
                           .created = bt_clock_read(CLOCK_REALTIME)};
    BT_AUTO_FREE char *stem = bt_name_stem(&info);
    return bt_format("%s/%s-pid%d" BT_CAPTURE_SUFFIX,
                     bt_store_folder(start->ticket.connection->server->store), stem,
                     start->request.pid);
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
    BT_AUTO_BUFFER packed = {0};
    bt_array_resize(&packed, bt__wire__launch__get_packed_size(order));
    bt__wire__launch__pack(order, packed.items);
    start->request.pid = bt_launcher_hold(server->launcher, &start->arguments, &start->environment,
                                          folder, &packed, error);
    if (start->is_whole_run)
        start->request.output_path = start->path = whole_run_path(start);
    return start->request.pid > 0 &&
           bt_recorder_start(server->recorder, &start->request, on_started, start, error);
}

void bt_handle_launch(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct pending_start *start = new_start(ticket, BT__WIRE__REQUEST__BODY_LAUNCH);
    start->is_whole_run = request->body_case == BT__WIRE__REQUEST__BODY_RECORD;
    struct bt_error error;
    if (!launch(start, start->is_whole_run ? request->record : request->launch, &error))
        refuse_start(start, &error);
}

void bt_handle_end(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    const Bt__Wire__End *end = request->end;
    struct bt_error error;
    if (!bt_launcher_end(ticket.connection->server->launcher, end->pid, end->started, end->force,
                         &error)) {
        bt_reply_error(ticket, &error);
        return;
    }
    bt_log("ending pid %d for %s", end->pid, ticket.connection->label);
    bt_reply_done(ticket);
}

static void on_cleared(void *context, const bt_buffer *order, const struct bt_error *failure)
{
    struct pending_start *start = context;
    if (failure) {
        bt_reply_error(start->ticket, failure);
        free_start(start);
        return;
    }
    struct bt_error error;
    Bt__Wire__Launch *again =
        bt_allocated(bt__wire__launch__unpack(NULL, order->count, order->items));
    if (!launch(start, again, &error))
        refuse_start(start, &error);
    bt__wire__launch__free_unpacked(again, NULL);
}

void bt_handle_restart(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    const Bt__Wire__Restart *restart = request->restart;
    struct pending_start *start = new_start(ticket, BT__WIRE__REQUEST__BODY_LAUNCH);
    struct bt_error error;
    if (bt_launcher_clear(ticket.connection->server->launcher, restart->pid, restart->started,
                          on_cleared, start, &error))
        bt_log("restarting pid %d for %s", restart->pid, ticket.connection->label);
    else
        on_cleared(start, NULL, &error);
}
