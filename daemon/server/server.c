#include "common/launch/ending.h"
#include "common/launch/last_launches.h"
#include "common/link/local.h"
#include "daemon/server/acceptor.h"
#include "daemon/server/connection.h"
#include "daemon/server/launches.h"
#include "daemon/server/log.h"
#include "daemon/server/watching.h"
#include "daemon/store/watch.h"

#include <unistd.h>

#define PATIENCE_WITH_PROGRAMS (5 * BT_SECOND)

enum {
    /* How long a monitor that was started on demand waits for the client that started it. */
    FIRST_CLIENT_MILLISECONDS = 10000,
    /* The recorder does not say when it has tidied up after its last recording. */
    IDLE_RETRY_MILLISECONDS = 100,
};

bool bt_server_is_recording(struct bt_server *server)
{
    bt_recording_statuses recordings = {0};
    bt_recorder_list(server->recorder, &recordings);
    bool is_recording = recordings.count > 0;
    bt_array_deinit(&recordings);
    return is_recording;
}

static void on_idle_timer(uv_timer_t *timer)
{
    struct bt_server *server = timer->data;
    if (server->leaves_by) {
        if (bt_server_is_recording(server) && bt_now() < server->leaves_by)
            uv_timer_start(timer, on_idle_timer, IDLE_RETRY_MILLISECONDS, 0);
        else
            bt_server_stop(server, "got SIGTERM");
        return;
    }
    if (server->connections.count > 0 || server->port.acceptor || bt_server_is_recording(server))
        return;
    if (bt_recorder_is_idle(server->recorder))
        bt_server_stop(server, "there is nothing to record and no client");
    else
        uv_timer_start(timer, on_idle_timer, IDLE_RETRY_MILLISECONDS, 0);
}

void bt_server_check_idle(struct bt_server *server)
{
    if (server->is_on_demand && !server->is_stopping)
        uv_timer_start(&server->idle_timer, on_idle_timer, 0, 0);
}

void bt_server_stop_behind_programs(struct bt_server *server)
{
    if (!server->leaves_by)
        server->leaves_by = bt_now() + PATIENCE_WITH_PROGRAMS;
    bt_server_check_idle(server);
}

/* `pid` brings in the client that runs that program. */
static void broadcast(struct bt_server *server, Bt__Wire__Event *event, pid_t pid)
{
    /* Backwards, since a client that has fallen too far behind is dropped from the list. */
    for (size_t i = server->connections.count; i-- > 0;) {
        struct bt_connection *connection = server->connections.items[i];
        if (connection->is_subscribed || (pid && connection->program == pid))
            bt_connection_send_event(connection, event);
    }
}

void bt_server_announce(struct bt_server *server, Bt__Wire__Event__BodyCase kind)
{
    Bt__Wire__Empty empty = BT__WIRE__EMPTY__INIT;
    Bt__Wire__Event event = BT__WIRE__EVENT__INIT;
    event.body_case = kind;
    event.captures_changed = &empty; /* a union: any of the empty events */
    broadcast(server, &event, 0);
}

Bt__Wire__Save bt_wire_from_saved(const struct bt_saved *saved)
{
    Bt__Wire__Save save = BT__WIRE__SAVE__INIT;
    save.pid = saved->pid;
    save.program = bt_wire_bytes(saved->program);
    save.trigger = bt_wire_bytes(saved->trigger);
    save.name = bt_wire_bytes(saved->name);
    save.failure = bt_wire_bytes(saved->error ? saved->error->message : NULL);
    save.moment = saved->moment;
    if (saved->warnings) {
        save.warnings = bt_wire_list(saved->warnings);
        save.n_warnings = saved->warnings->count;
    }
    return save;
}

static void on_saved(void *context, const struct bt_saved *saved)
{
    struct bt_server *server = context;
    if (saved->error)
        bt_log("cannot save %s (pid %d): %s", saved->program, saved->pid, saved->error->message);
    else
        bt_log("saved %s (%s)", saved->name, saved->trigger);
    if (server->triggers)
        bt_triggers_announce(server->triggers, saved);

    Bt__Wire__Save save = bt_wire_from_saved(saved);
    Bt__Wire__Event event = BT__WIRE__EVENT__INIT;
    event.body_case = BT__WIRE__EVENT__BODY_SAVE;
    event.save = &save;
    broadcast(server, &event, saved->pid);
    free(save.warnings);
}

static void on_finished(void *context, const struct bt_recording_status *status)
{
    struct bt_server *server = context;
    if (status->trigger_warning[0])
        bt_log("%s (pid %d): %s", status->program, status->pid, status->trigger_warning);
    bt_log("no longer recording %s (pid %d)", status->program, status->pid);
    if (server->triggers)
        bt_triggers_remove(server->triggers, status->pid);
    bt_server_announce(server, BT__WIRE__EVENT__BODY_RECORDINGS_CHANGED);
    bt_server_check_idle(server);
}

static void on_reported(void *context, struct bt_live_report *report)
{
    bt_watching_report(context, report);
}

static void on_launch_ended(void *context, const struct bt_launched *launched)
{
    struct bt_server *server = context;
    bt_log("%s (pid %d) %s", launched->program, launched->pid,
           bt_show_ending(launched->wait_status).text);
    bt_recorder_program_ended(server->recorder, launched->pid, launched->wait_status, NULL, NULL);
    bt_server_announce(server, BT__WIRE__EVENT__BODY_RECORDINGS_CHANGED);
}

static void on_store_changed(void *context)
{
    bt_server_announce(context, BT__WIRE__EVENT__BODY_CAPTURES_CHANGED);
}

static bool open_sockets(struct bt_server *server, const struct bt_server_options *options,
                         struct bt_error *error)
{
    if (options->listen && !bt_port_open(server, options->listen, error))
        return false;
    if (!options->listen)
        bt_port_open_usual(server, options->usual_listen);

    BT_AUTO_CLOSE int socket = bt_local_listen(error);
    SSL_CTX *tls = socket < 0 ? NULL : bt_identity_for_this_machine(BT_ROLE_TARGET, error);
    if (!tls)
        return false;
    server->local_acceptor = bt_acceptor_open(server, socket, tls);
    socket = -1;
    return true;
}

static bool start(struct bt_server *server, const struct bt_server_options *options,
                  struct bt_error *error)
{
    struct bt_recorder_listener listener = {on_saved, on_finished, on_reported, server};
    server->recorder = bt_recorder_create(server->loop, server->store, &listener, error);
    if (!server->recorder)
        return false;
    server->triggers =
        bt_triggers_create(server->loop, server->recorder, &options->triggers, error);
    if (!server->triggers)
        return false;
    server->launcher = bt_launcher_create(server->loop, on_launch_ended, server);
    server->watch = bt_store_watch_start(server->loop, server->store, on_store_changed, server);
    return open_sockets(server, options, error);
}

static void stop_parts(struct bt_server *server)
{
    server->is_stopping = true;
    uv_timer_stop(&server->idle_timer);
    bt_port_close(server);
    if (server->local_acceptor)
        bt_acceptor_close(server->local_acceptor);
    server->local_acceptor = NULL;
    if (server->watch)
        bt_store_watch_close(server->watch);
    server->watch = NULL;
    if (server->launcher)
        bt_launcher_close(server->launcher);
    server->launcher = NULL;
    if (server->triggers)
        bt_triggers_close(server->triggers);
    server->triggers = NULL;
    if (server->recorder)
        bt_recorder_close(server->recorder);
    server->recorder = NULL;
}

struct bt_server *bt_server_create(uv_loop_t *loop, struct bt_store *store,
                                   const struct bt_server_options *options, struct bt_error *error)
{
    struct bt_server *server = bt_new(struct bt_server);
    server->loop = loop;
    server->store = store;
    server->name = bt_wire_own_name();
    server->last_launches = bt_last_launches_load();
    server->is_on_demand = options->is_on_demand;
    uv_timer_init(loop, &server->idle_timer);
    server->idle_timer.data = server;
    if (!start(server, options, error)) {
        stop_parts(server);
        bt_server_close(server);
        return NULL;
    }
    if (server->is_on_demand)
        uv_timer_start(&server->idle_timer, on_idle_timer, FIRST_CLIENT_MILLISECONDS, 0);
    return server;
}

void bt_server_stop(struct bt_server *server, const char *reason)
{
    if (server->is_stopping)
        return;
    bt_log("stopping: %s", reason);
    bt_remember_launches(server);
    stop_parts(server);
    for (size_t i = server->connections.count; i-- > 0;)
        bt_connection_wind_down(server->connections.items[i]);
}

static void on_closed(uv_handle_t *handle)
{
    struct bt_server *server = handle->data;
    bt_array_deinit(&server->connections);
    bt__wire__status__free_unpacked(server->last_launches, NULL);
    free(server->name);
    free(server);
}

void bt_server_close(struct bt_server *server)
{
    while (server->connections.count > 0)
        bt_connection_close(bt_array_last(&server->connections));
    uv_close((uv_handle_t *)&server->idle_timer, on_closed);
}

void bt_server_log_start(const struct bt_server *server)
{
    bt_log("backtrail-monitor " BT_VERSION " (pid %d) keeps captures in %s", getpid(),
           bt_store_folder(server->store));
    bt_port_log(server);
}
