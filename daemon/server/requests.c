#include "daemon/server/requests.h"

#include "daemon/server/log.h"

/* Each may come back as a page of the listing, so this also bounds a connection's memory. */
enum {
    OWED_REPLY_LIMIT = 8
};

static void handle_ping(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    bt_reply_done(ticket);
}

static void handle_subscribe(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    ticket.connection->is_subscribed = true;
    bt_reply_done(ticket);
}

struct row {
    bt_handler *handle;
    Bt__Wire__Grant grant;
    const char *deed; /* for messages */
};

#define ROW(kind, handler, grant, deed)                                                            \
    [BT__WIRE__REQUEST__BODY_##kind] = {handler, BT__WIRE__GRANT__##grant, deed}

static const struct row rows[] = {
    ROW(HELLO, bt_handle_hello, NONE, "say hello"),
    ROW(PAIR, bt_handle_pair, NONE, "pair"),
    ROW(PING, handle_ping, VIEW, "ping"),
    ROW(STATUS, bt_handle_status, VIEW, "ask for the status"),
    ROW(LIST, bt_handle_list, VIEW, "list"),
    ROW(FETCH, bt_handle_fetch, VIEW, "fetch"),
    ROW(TRIGGER, bt_handle_trigger, VIEW, "trigger"),
    ROW(SUBSCRIBE, handle_subscribe, VIEW, "subscribe"),
    ROW(LAUNCH, bt_handle_launch, CONTROL, "launch"),
    ROW(ATTACH, bt_handle_attach, CONTROL, "attach"),
    ROW(DETACH, bt_handle_detach, CONTROL, "detach"),
    ROW(REMOVE, bt_handle_remove, CONTROL, "delete"),
    ROW(KEEP, bt_handle_keep, CONTROL, "mark a capture"),
    ROW(RUN, bt_handle_run, LOCAL, "run"),
    ROW(ENDED, bt_handle_ended, LOCAL, "report a program's end"),
    ROW(LISTEN, bt_handle_listen, LOCAL, "open or close the port"),
    ROW(INVITE, bt_handle_invite, LOCAL, "invite"),
    ROW(PEERS, bt_handle_peers, LOCAL, "list the peers"),
    ROW(REVOKE, bt_handle_revoke, LOCAL, "revoke"),
    ROW(SHUTDOWN, bt_handle_shutdown, LOCAL, "shut the monitor down"),
};

static void deny(struct bt_ticket ticket, const struct row *row)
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
    const struct row *row = kind < BT_COUNT_OF(rows) && rows[kind].handle ? &rows[kind] : NULL;
    bool is_ping = kind == BT__WIRE__REQUEST__BODY_PING;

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
        bt_reply_failure(ticket, BT__WIRE__CAUSE__STOPPING, "the monitor is shutting down");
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
