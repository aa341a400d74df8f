#include "analyzer/client/administration.h"

#include "analyzer/client/call.h"

bool bt_client_listen(struct bt_client *client, const char *address, struct bt_error *error)
{
    Bt__Wire__Listen listen = BT__WIRE__LISTEN__INIT;
    listen.address = bt_wire_bytes(address);
    listen.off = !address;
    return bt_client_order(client, BT_REQUEST(LISTEN, .listen = &listen), error);
}

char *bt_client_invite(struct bt_client *client, bool may_control, int64_t lifetime,
                       struct bt_error *error)
{
    Bt__Wire__Invite invite = BT__WIRE__INVITE__INIT;
    invite.grant = may_control ? BT__WIRE__GRANT__CONTROL : BT__WIRE__GRANT__VIEW;
    invite.lifetime = lifetime;
    BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(INVITE, .invite = &invite),
                                          BT__WIRE__REPLY__BODY_INVITATION, error);
    return reply ? bt_wire_text(reply->invitation->code) : NULL;
}

void bt_trusted_analyzers_deinit(bt_trusted_analyzers *analyzers)
{
    bt_array_for_each(analyzer, analyzers) {
        free(analyzer->name);
        free(analyzer->address);
    }
    bt_array_deinit(analyzers);
}

bool bt_client_peers(struct bt_client *client, bt_trusted_analyzers *analyzers,
                     struct bt_error *error)
{
    BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(PEERS, .peers = BT_NOTHING),
                                          BT__WIRE__REPLY__BODY_PEERS, error);
    for (size_t i = 0; reply && i < reply->peers->n_peers; i++) {
        const Bt__Wire__Peer *peer = reply->peers->peers[i];
        if (peer->fingerprint.len != BT_FINGERPRINT_SIZE)
            return bt_client_reject(client, "a fingerprint that is no SHA-256", error);
        struct bt_trusted_analyzer analyzer = {
            .name = bt_wire_text(peer->name),
            .address = bt_wire_text(peer->address),
            .may_control = peer->grant == BT__WIRE__GRANT__CONTROL,
            .paired = peer->paired,
        };
        memcpy(analyzer.fingerprint, peer->fingerprint.data, BT_FINGERPRINT_SIZE);
        bt_array_push(analyzers, analyzer);
    }
    return reply != NULL;
}

bool bt_client_revoke(struct bt_client *client, const uint8_t fingerprint[32],
                      struct bt_error *error)
{
    Bt__Wire__Key key = BT__WIRE__KEY__INIT;
    key.fingerprint = (ProtobufCBinaryData){BT_FINGERPRINT_SIZE, (uint8_t *)fingerprint};
    return bt_client_order(client, BT_REQUEST(REVOKE, .revoke = &key), error);
}

static bool shut_down(struct bt_client *client, bool only_if_unused, struct bt_error *error)
{
    Bt__Wire__Shutdown shutdown = BT__WIRE__SHUTDOWN__INIT;
    shutdown.only_if_unused = only_if_unused;
    shutdown.ignore_remembered_port = client->has_started_monitor;
    /* A monitor that is going already counts as lost. */
    if (!bt_client_order(client, BT_REQUEST(SHUTDOWN, .shutdown = &shutdown), error) &&
        (error->code != BT_CLIENT_LOST || !client->channel))
        return false;
    while (bt_client_listen_to_peer(client, BT_FOR_EVER, error))
        continue;
    return error->code == BT_CLIENT_LOST;
}

bool bt_client_shut_down(struct bt_client *client, struct bt_error *error)
{
    return shut_down(client, false, error);
}

void bt_client_leave_no_monitor(struct bt_client *client)
{
    struct bt_error still_in_use;
    shut_down(client, true, &still_in_use);
}
