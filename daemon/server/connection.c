#include "daemon/server/connection.h"

#include "common/base/recording_options.h"
#include "common/link/local.h"
#include "daemon/server/log.h"
#include "daemon/server/requests.h"
#include "daemon/server/transfer.h"
#include "daemon/server/watching.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    STRANGER_LIMIT = 256,
    STRANGER_MESSAGE_LIMIT = 1024,
    STRANGER_MILLISECONDS = 10000,
    DISMISSAL_MILLISECONDS = 2000,
    EVENT_BACKLOG_LIMIT = 2 << 20,
};

static void release(struct bt_connection *connection)
{
    if (--connection->references > 0)
        return;
    free(connection->name);
    free(connection->label);
    free(connection->output_path);
    free(connection);
}

static void on_deadline_closed(uv_handle_t *handle)
{
    release(handle->data);
}

void bt_connection_close(struct bt_connection *connection)
{
    struct bt_server *server = connection->server;
    if (!connection->channel)
        return;
    bt_transfer_abandon(connection);
    bt_watching_stop(connection);
    bt_channel_close(connection->channel);
    connection->channel = NULL;
    uv_close((uv_handle_t *)&connection->deadline, on_deadline_closed);
    for (size_t i = 0; i < server->connections.count; i++)
        if (server->connections.items[i] == connection)
            bt_array_remove(&server->connections, i, 1);

    if (connection->program && !connection->has_reported_end && server->recorder)
        bt_recorder_program_ended(server->recorder, connection->program, -1, NULL, NULL);
    bt_server_check_idle(server);
}

static void on_deadline(uv_timer_t *timer)
{
    struct bt_connection *connection = timer->data;
    if (connection->is_dismissed)
        bt_connection_close(connection);
    else
        bt_connection_dismiss(connection, 0, BT__WIRE__CAUSE__LIMIT,
                              "the connection was not set up within %d seconds",
                              STRANGER_MILLISECONDS / 1000);
}

void bt_connection_dismiss(struct bt_connection *connection, uint64_t id, Bt__Wire__Cause cause,
                           const char *format, ...)
{
    if (!connection->channel || connection->is_dismissed)
        return;
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *message = bt_format_list(format, arguments);
    va_end(arguments);
    bt_log_refusal("refused %s: %s", connection->label, message);

    bt_transfer_abandon(connection);
    bt_watching_stop(connection);
    bt_reply_failure((struct bt_ticket){connection, id}, cause, "%s", message);
    bt_channel_finish(connection->channel);
    connection->is_dismissed = true;
    connection->is_subscribed = false;
    connection->grant = BT__WIRE__GRANT__NONE;
    uv_timer_start(&connection->deadline, on_deadline, DISMISSAL_MILLISECONDS, 0);
}

void bt_connection_admit(struct bt_connection *connection, Bt__Wire__Grant grant)
{
    connection->grant = grant;
    uv_timer_stop(&connection->deadline);
    bt_channel_set_message_limit(connection->channel, BT_MESSAGE_LIMIT);
}

void bt_connection_wind_down(struct bt_connection *connection)
{
    /* A client that has not been welcomed yet starts another monitor. */
    if (connection->grant == BT__WIRE__GRANT__NONE) {
        bt_connection_close(connection);
        return;
    }
    bt_transfer_abandon(connection);
    bt_channel_let_loop_end(connection->channel);
    uv_unref((uv_handle_t *)&connection->deadline);
}

static void on_secured(void *context)
{
    struct bt_connection *connection = context;
    if (!connection->is_local &&
        !bt_identity_of_peer(bt_channel_tls(connection->channel), connection->fingerprint))
        bt_connection_dismiss(connection, 0, BT__WIRE__CAUSE__NOT_PAIRED, "it showed no key");
}

static void on_message(void *context, const uint8_t *bytes, size_t size)
{
    bt_requests_handle(context, bytes, size);
}

static void on_room(void *context)
{
    /* First, since a transfer takes all the room that there is. */
    bt_watching_continue(context);
    bt_transfer_continue(context);
}

static void on_broken(void *context, const struct bt_error *error)
{
    struct bt_connection *connection = context;
    if (error->code == EMSGSIZE && !connection->is_dismissed) {
        bt_connection_dismiss(connection, 0, BT__WIRE__CAUSE__LIMIT, "%s", error->message);
        return;
    }
    if (error->code == EPROTO)
        bt_log_refusal("refused %s: %s", connection->label, error->message);
    else if (!connection->is_local && !connection->is_dismissed && connection->version == 0 &&
             SSL_is_init_finished(bt_channel_tls(connection->channel)))
        bt_log_refusal("%s left without a hello, as an analyzer does that is not paired",
                       connection->label);
    bt_connection_close(connection);
}

static bool is_stranger(const struct bt_connection *connection)
{
    return !connection->is_local && connection->grant == BT__WIRE__GRANT__NONE;
}

/* Turning the newcomer away would let idle sockets lock everybody out. So the oldest stranger goes,
 * and by choice one from the newcomer's own address: a flood then displaces only itself. */
static void make_room_for_stranger(struct bt_server *server, const struct bt_address *address)
{
    struct bt_connection *oldest = NULL, *oldest_of_address = NULL;
    size_t count = 0;
    for (size_t i = server->connections.count; i-- > 0;) {
        struct bt_connection *connection = server->connections.items[i];
        if (!is_stranger(connection))
            continue;
        count++;
        oldest = connection;
        if (strcmp(connection->address.host, address->host) == 0)
            oldest_of_address = connection;
    }
    if (count < STRANGER_LIMIT)
        return;
    struct bt_connection *leaving = oldest_of_address ? oldest_of_address : oldest;
    bt_connection_dismiss(leaving, 0, BT__WIRE__CAUSE__LIMIT,
                          "more than %d connections are being set up at once", STRANGER_LIMIT);
    bt_connection_close(leaving);
}

/* The kernel drops a peer that has been dead or has read nothing for half a minute. Little unsent
 * data may wait in it, so that a reply is not stuck behind megabytes of a file. */
static void tune_for_network(int socket)
{
    static const struct {
        int level, name, value;
    } settings[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {IPPROTO_TCP, TCP_NOTSENT_LOWAT, 128 << 10},
        {SOL_SOCKET, SO_KEEPALIVE, 1},   {IPPROTO_TCP, TCP_KEEPIDLE, 15},
        {IPPROTO_TCP, TCP_KEEPINTVL, 5}, {IPPROTO_TCP, TCP_USER_TIMEOUT, 30000},
    };
    for (size_t i = 0; i < BT_COUNT_OF(settings); i++)
        setsockopt(socket, settings[i].level, settings[i].name, &settings[i].value, sizeof(int));
}

void bt_connection_accept(struct bt_server *server, int socket,
                          const struct sockaddr_storage *address, SSL_CTX *tls)
{
    bool is_local = address->ss_family == AF_UNIX;
    pid_t pid = 0;
    if (is_local && !bt_local_peer_is_us(socket, &pid)) {
        bt_log_refusal("refused process %d: it is another user's", pid);
        close(socket);
        return;
    }
    struct bt_connection *connection = bt_new(struct bt_connection);
    *connection = (struct bt_connection){.server = server,
                                         .references = 1,
                                         .is_local = is_local,
                                         .pid = pid,
                                         .address = bt_address_of(address)};
    connection->label =
        is_local ? bt_format("process %d", pid) : bt_copy_text(connection->address.host);
    uv_timer_init(server->loop, &connection->deadline);
    connection->deadline.data = connection;
    if (!is_local) {
        make_room_for_stranger(server, &connection->address);
        tune_for_network(socket);
        uv_timer_start(&connection->deadline, on_deadline, STRANGER_MILLISECONDS, 0);
    }
    struct bt_channel_listener listener = {on_secured, on_message, on_room, on_broken, connection};
    connection->channel =
        bt_channel_create(server->loop, socket, tls, STRANGER_MESSAGE_LIMIT, &listener);
    bt_array_push(&server->connections, connection);
}

void bt_connection_send_event(struct bt_connection *connection, Bt__Wire__Event *event)
{
    if (bt_channel_backlog(connection->channel) <= EVENT_BACKLOG_LIMIT) {
        BT_REPLY(((struct bt_ticket){connection, 0}), EVENT, .event = event);
        return;
    }
    bt_log_refusal("dropped %s: it does not read its events", connection->label);
    bt_connection_close(connection);
}

struct bt_ticket bt_ticket_hold(struct bt_ticket ticket)
{
    ticket.connection->references++;
    return ticket;
}

void bt_ticket_release(struct bt_ticket ticket)
{
    release(ticket.connection);
}

void bt_reply(struct bt_ticket ticket, Bt__Wire__Reply reply)
{
    reply.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&bt__wire__reply__descriptor);
    reply.id = ticket.id;
    if (ticket.connection->channel)
        bt_channel_send(ticket.connection->channel, &reply.base);
}

void bt_reply_done(struct bt_ticket ticket)
{
    Bt__Wire__Empty empty = BT__WIRE__EMPTY__INIT;
    BT_REPLY(ticket, DONE, .done = &empty);
}

void bt_reply_failure(struct bt_ticket ticket, Bt__Wire__Cause cause, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    BT_AUTO_FREE char *message = bt_format_list(format, arguments);
    va_end(arguments);
    Bt__Wire__Failure failure = BT__WIRE__FAILURE__INIT;
    failure.cause = cause;
    failure.message = bt_wire_bytes(message);
    BT_REPLY(ticket, FAILURE, .failure = &failure);
}

void bt_reply_stopping(struct bt_ticket ticket)
{
    bt_reply_failure(ticket, BT__WIRE__CAUSE__STOPPING, "the monitor is shutting down");
}

void bt_reply_error(struct bt_ticket ticket, const struct bt_error *error)
{
    bool is_missing = error->code == ENOENT || error->code == ESRCH;
    bt_reply_failure(ticket,
                     is_missing                     ? BT__WIRE__CAUSE__NOT_FOUND
                     : error->code == BT_BAD_OPTION ? BT__WIRE__CAUSE__BAD_OPTION
                                                    : BT__WIRE__CAUSE__OTHER,
                     "%s", error->message);
}
