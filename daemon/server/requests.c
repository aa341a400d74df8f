#include "daemon/server/requests.h"

#include "daemon/server/log.h"
#include "daemon/store/stalls.h"

/* Each may come back as a page of the listing, so this also bounds a connection's memory. */
enum {
    OWED_REPLY_LIMIT = 8
};

/* The path that holds up what this peer waits for, or NULL. A monitor's exit waits for all. */
static char *find_stall(const struct bt_connection *connection)
{
    if (connection->server->is_stopping && connection->is_local)
        return bt_stalled_path(NULL, bt_now());
    if (!connection->awaits_disk || connection->references == 1)
        return NULL;
    const char *folder = bt_store_folder(connection->server->store);
    return bt_stalled_path(connection->output_path ? connection->output_path : folder, bt_now());
}

/* A peer waits for as long as its pings are answered, so they are not while its work is stuck. */
static void handle_ping(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    BT_AUTO_FREE char *path = find_stall(ticket.connection);
    if (path)
        bt_connection_dismiss(ticket.connection, 0, BT__WIRE__CAUSE__STALLED,
                              "the monitor is stuck on the disk of %s, and will go on when that "
                              "answers again",
                              path);
    else
        bt_reply_done(ticket);
}

static void handle_subscribe(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    ticket.connection->is_subscribed = true;
    bt_reply_done(ticket);
}

struct request_kind {
    bt_handler *handle;
    const char *deed; /* for messages */
    Bt__Wire__Grant grant;
    bool awaits_disk;
};

#define ROW(kind, handler, least_grant, ...)                                                       \
    [BT__WIRE__REQUEST__BODY_##                                                                    \
        kind] = {handler, .grant = BT__WIRE__GRANT__##least_grant, .deed = __VA_ARGS__}

static const struct request_kind rows[] = {
    ROW(HELLO, bt_handle_hello, NONE, "say hello"),
    ROW(PAIR, bt_handle_pair, NONE, "pair"),
    ROW(PING, handle_ping, VIEW, "ping"),
    ROW(STATUS, bt_handle_status, VIEW, "ask for the status"),
    ROW(LIST, bt_handle_list, VIEW, "list", .awaits_disk = true),
    ROW(FETCH, bt_handle_fetch, VIEW, "fetch", .awaits_disk = true),
    ROW(TRIGGER, bt_handle_trigger, VIEW, "trigger", .awaits_disk = true),
    ROW(SUBSCRIBE, handle_subscribe, VIEW, "subscribe"),
    ROW(WATCH, bt_handle_watch, VIEW, "watch"),
    ROW(SAVE_MOMENT, bt_handle_save_moment, VIEW, "save a moment", .awaits_disk = true),
    ROW(LAUNCH, bt_handle_launch, CONTROL, "launch"),
    ROW(RECORD, bt_handle_launch, CONTROL, "record a run", .awaits_disk = true),
    ROW(ATTACH, bt_handle_attach, CONTROL, "attach"),
    ROW(DETACH, bt_handle_detach, CONTROL, "detach"),
    ROW(REMOVE, bt_handle_remove, CONTROL, "delete", .awaits_disk = true),
    ROW(KEEP, bt_handle_keep, CONTROL, "mark a capture", .awaits_disk = true),
    ROW(NOTE, bt_handle_note, CONTROL, "give a capture a note", .awaits_disk = true),
    ROW(PROCESSES, bt_handle_processes, CONTROL, "list the processes"),
    ROW(END, bt_handle_end, CONTROL, "end a program"),
    ROW(RESTART, bt_handle_restart, CONTROL, "restart a program"),
    ROW(RUN, bt_handle_run, LOCAL, "run"),
    ROW(ENDED, bt_handle_ended, LOCAL, "report a program's end", .awaits_disk = true),
    ROW(LISTEN, bt_handle_listen, LOCAL, "open or close the port"),
    ROW(INVITE, bt_handle_invite, LOCAL, "invite"),
    ROW(PEERS, bt_handle_peers, LOCAL, "list the peers"),
    ROW(REVOKE, bt_handle_revoke, LOCAL, "revoke"),
    ROW(SHUTDOWN, bt_handle_shutdown, LOCAL, "shut the monitor down"),
};

static void deny(struct bt_ticket ticket, const struct request_kind *row)
{
    bt_log_refusal("refused %s: it may not %s", ticket.connection->label, row->deed);
    if (row->grant == BT__WIRE__GRANT__LOCAL)
        bt_reply_failure(ticket, BT__WIRE__CAUSE__DENIED,
                         "denied: only the target's own user may %s, on the target itself",
                         row->deed);
    else
        bt_reply_failure(ticket, BT__WIRE__CAUSE__DENIED,
                         "denied: this analyzer was paired as a viewer, and may not %s; pair again "
                         "with a code from `backtrail invite --allow-control`",
                         row->deed);
}

static void dispatch(struct bt_connection *connection, const Bt__Wire__Request *request)
{
    struct bt_ticket ticket = {connection, request->id};
    size_t kind = request->body_case;
    const struct request_kind *row =
        kind < BT_COUNT_OF(rows) && rows[kind].handle ? &rows[kind] : NULL;
    bool is_ping = kind == BT__WIRE__REQUEST__BODY_PING;
    if (row && !is_ping)
        connection->awaits_disk = row->awaits_disk;

    if ((connection->version == 0) != (kind == BT__WIRE__REQUEST__BODY_HELLO))
        bt_connection_dismiss(connection, ticket.id, BT__WIRE__CAUSE__MALFORMED,
                              "a hello must come first, and only once");
    else if (connection->grant == BT__WIRE__GRANT__NONE &&
             (!row || row->grant != BT__WIRE__GRANT__NONE))
        bt_connection_dismiss(connection, ticket.id, BT__WIRE__CAUSE__NOT_PAIRED,
                              "this analyzer is not paired with the target");
    else if (!row)
        bt_reply_failure(ticket, BT__WIRE__CAUSE__VERSION,
                         "the monitor (" BT_SOFTWARE ") does not know this request; update it");
    else if (connection->grant < row->grant)
        deny(ticket, row);
    else if (connection->server->is_stopping && !is_ping)
        bt_reply_stopping(ticket);
    else if (connection->references > OWED_REPLY_LIMIT && !is_ping)
        bt_reply_failure(ticket, BT__WIRE__CAUSE__LIMIT,
                         "%d requests are under way on this connection; wait for their replies",
                         OWED_REPLY_LIMIT);
    else
        row->handle(ticket, request);
}

void bt_requests_handle(struct bt_connection *connection, const uint8_t *bytes, size_t size)
{
    Bt__Wire__Request *request = bt__wire__request__unpack(NULL, size, bytes);
    if (request && request->id != 0)
        dispatch(connection, request);
    else
        bt_connection_dismiss(connection, 0, BT__WIRE__CAUSE__MALFORMED,
                              "a message is not a request with an id");
    bt__wire__request__free_unpacked(request, NULL);
}
