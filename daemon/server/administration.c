/* The requests that only this machine's user may make about the monitor itself. */
#include "daemon/server/log.h"
#include "daemon/server/requests.h"
#include "daemon/server/trust.h"
#include "proto/trust.pb-c.h"

#include <fcntl.h>

#define USUAL_LIFETIME (600 * BT_SECOND)
#define LONGEST_LIFETIME (BT_SECOND * 24 * 3600)

/* With NULL, every remote peer. */
static void dismiss_peers(struct bt_server *server, const uint8_t *fingerprint,
                          Bt__Wire__Cause cause, const char *reason)
{
    bt_array_for_each(connection, &server->connections) {
        if (!(*connection)->is_local &&
            (!fingerprint ||
             memcmp((*connection)->fingerprint, fingerprint, BT_FINGERPRINT_SIZE) == 0))
            bt_connection_dismiss(*connection, 0, cause, "%s", reason);
    }
}

void bt_handle_listen(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_server *server = ticket.connection->server;
    BT_AUTO_FREE char *address =
        request->listen->off ? NULL : bt_wire_text(request->listen->address);
    struct bt_error error;
    if (!address) {
        bt_port_close(server);
        dismiss_peers(server, NULL, BT__WIRE__CAUSE__STOPPING, "the target has closed its port");
    } else if (!bt_port_open(server, address, &error)) {
        bt_reply_error(ticket, &error);
        return;
    }
    server->was_told_to_listen = address != NULL;
    bt_port_log(server);
    if (bt_port_remember(server, address, &error))
        bt_reply_done(ticket);
    else
        bt_reply_failure(ticket, BT__WIRE__CAUSE__OTHER,
                         "the port is %s, but only until the monitor stops: %s",
                         address ? "open" : "closed", error.message);
}

void bt_handle_invite(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_invitation invitation = {.grant = request->invite->grant};
    int64_t lifetime = request->invite->lifetime ? request->invite->lifetime : USUAL_LIFETIME;
    bool may_control = invitation.grant == BT__WIRE__GRANT__CONTROL;
    if ((!may_control && invitation.grant != BT__WIRE__GRANT__VIEW) || lifetime < 0 ||
        lifetime > LONGEST_LIFETIME) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__LIMIT,
                         "an invitation grants viewing or control, and lasts at most 24h");
        return;
    }
    struct bt_error error;
    if (!bt_trust_invite(&invitation, lifetime, &error)) {
        bt_reply_error(ticket, &error);
        return;
    }
    bt_log("made a pairing code for %s", may_control ? "control" : "a viewer");
    BT_AUTO_FREE char *code = bt_code_show(&invitation.code);
    Bt__Wire__Invitation reply = BT__WIRE__INVITATION__INIT;
    reply.code = bt_wire_bytes(code);
    BT_REPLY(ticket, INVITATION, .invitation = &reply);
}

typedef BT_ARRAY(Bt__Wire__Peer *) peer_list;

static ProtobufCBinaryData copy_of(ProtobufCBinaryData bytes)
{
    return (ProtobufCBinaryData){bytes.len, bt_copy_bytes(bytes.data, bytes.len)};
}

static void add_peer(void *context, ProtobufCBinaryData key, const void *record)
{
    const Bt__Trust__Analyzer *analyzer = record;
    Bt__Wire__Peer *peer = bt_new(Bt__Wire__Peer);
    bt__wire__peer__init(peer);
    peer->fingerprint = copy_of(key);
    peer->name = copy_of(analyzer->name);
    peer->address = copy_of(analyzer->address);
    peer->grant = analyzer->may_control ? BT__WIRE__GRANT__CONTROL : BT__WIRE__GRANT__VIEW;
    peer->paired = analyzer->paired;
    bt_array_push((peer_list *)context, peer);
}

void bt_handle_peers(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    (void)request;
    peer_list list = {0};
    struct bt_error error;
    if (bt_records_read(&bt_trusted_analyzers, BT_EVERY_KEY, add_peer, &list, &error)) {
        Bt__Wire__Peers peers = BT__WIRE__PEERS__INIT;
        peers.peers = list.items;
        peers.n_peers = list.count;
        BT_REPLY(ticket, PEERS, .peers = &peers);
    } else {
        bt_reply_error(ticket, &error);
    }
    bt_array_for_each(peer, &list)
        protobuf_c_message_free_unpacked(&(*peer)->base, NULL);
    bt_array_deinit(&list);
}

void bt_handle_revoke(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    ProtobufCBinaryData key = request->revoke->fingerprint;
    if (key.len != BT_FINGERPRINT_SIZE) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__NOT_FOUND, "a fingerprint has %d bytes",
                         BT_FINGERPRINT_SIZE);
        return;
    }
    struct bt_error error;
    if (!bt_records_remove(&bt_trusted_analyzers, key, &error)) {
        bt_reply_error(ticket, &error);
        return;
    }
    bt_log("revoked the key %s", bt_fingerprint_show(key.data).text);
    dismiss_peers(ticket.connection->server, key.data, BT__WIRE__CAUSE__NOT_PAIRED,
                  "the target has revoked this analyzer, which is no longer paired");
    bt_reply_done(ticket);
}

static bool is_unused(struct bt_server *server, bool ignore_remembered_port)
{
    bool listens =
        ignore_remembered_port ? server->was_told_to_listen : server->port.acceptor != NULL;
    return server->is_on_demand && !listens && !bt_server_is_recording(server) &&
           server->connections.count == 1;
}

void bt_handle_shutdown(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    if (request->shutdown->only_if_unused &&
        !is_unused(connection->server, request->shutdown->ignore_remembered_port)) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__DENIED, "the monitor is still in use");
        return;
    }
    /* This copy is never closed, so the client sees the end of the stream as the process ends. */
    fcntl(bt_channel_socket(connection->channel), F_DUPFD_CLOEXEC, 0);
    bt_reply_done(ticket);
    BT_AUTO_FREE char *reason = bt_format("%s asked for it", connection->label);
    bt_server_stop(connection->server, reason);
}
