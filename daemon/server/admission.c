#include "daemon/server/admission.h"

#include "daemon/server/log.h"
#include "daemon/server/requests.h"
#include "daemon/server/trust.h"

enum {
    NAME_LIMIT = 100,
    REMOTE_CLIENT_LIMIT = 256,
    WRONG_CODES_PER_MINUTE = 5
};

/* This machine's clients have no limit, so that no peer can lock the user out. */
static bool admit(struct bt_ticket ticket, Bt__Wire__Grant grant)
{
    struct bt_connection *connection = ticket.connection;
    size_t others = 0;
    bt_array_for_each(other, &connection->server->connections)
        others += *other != connection && !(*other)->is_local && (*other)->grant;
    if (!connection->is_local && others >= REMOTE_CLIENT_LIMIT) {
        bt_connection_dismiss(connection, ticket.id, BT__WIRE__CAUSE__LIMIT,
                              "the monitor has %d connections, which is its limit; try again later",
                              REMOTE_CLIENT_LIMIT);
        return false;
    }
    bt_connection_admit(connection, grant);
    return true;
}

static Bt__Wire__Welcome welcome_for(const struct bt_connection *connection)
{
    Bt__Wire__Welcome welcome = BT__WIRE__WELCOME__INIT;
    welcome.version = connection->version;
    welcome.grant = connection->grant;
    if (connection->grant != BT__WIRE__GRANT__NONE) {
        welcome.software = bt_wire_bytes(BT_SOFTWARE);
        welcome.name = bt_wire_bytes(connection->server->name);
        const ProtobufCMessageDescriptor *requests = &bt__wire__request__descriptor;
        welcome.last_request = requests->fields[requests->n_fields - 1].id;
    }
    return welcome;
}

/* The cause names this machine's files, so a stranger is only told where to look. */
static void dismiss_for_trust_store(struct bt_ticket ticket, const struct bt_error *error)
{
    bt_log_refusal("%s", error->message);
    bt_connection_dismiss(ticket.connection, ticket.id, BT__WIRE__CAUSE__OTHER,
                          "the target cannot use its list of analyzers; see the monitor's log");
}

void bt_handle_hello(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    const Bt__Wire__Hello *hello = request->hello;
    uint32_t version = BT_MIN(hello->newest_version, BT_PROTOCOL_NEWEST);
    if (version < BT_MAX(hello->oldest_version, BT_PROTOCOL_OLDEST)) {
        BT_AUTO_FREE char *software = bt_wire_printable(hello->software, NAME_LIMIT);
        bt_connection_dismiss(connection, ticket.id, BT__WIRE__CAUSE__VERSION,
                              "the monitor (" BT_SOFTWARE
                              ") speaks protocol versions %d to %d, and "
                              "the analyzer (%s) %u to %u; update the older one",
                              BT_PROTOCOL_OLDEST, BT_PROTOCOL_NEWEST, software,
                              hello->oldest_version, hello->newest_version);
        return;
    }
    connection->version = version;
    connection->name = bt_wire_printable(hello->name, NAME_LIMIT);

    Bt__Wire__Grant grant = BT__WIRE__GRANT__LOCAL;
    if (!connection->is_local) {
        free(connection->label);
        connection->label =
            bt_format("%s, key %s, named %s", connection->address.host,
                      bt_fingerprint_show(connection->fingerprint).text, connection->name);
        struct bt_error error;
        if (!bt_trust_grant_of(connection->fingerprint, &grant, &error)) {
            dismiss_for_trust_store(ticket, &error);
            return;
        }
    }
    if (grant == BT__WIRE__GRANT__NONE)
        bt_log_refusal("%s is not paired, and may only try to pair", connection->label);
    else if (!admit(ticket, grant))
        return;
    Bt__Wire__Welcome welcome = welcome_for(connection);
    BT_REPLY(ticket, WELCOME, .welcome = &welcome);
}

static bool has_guessed_too_often(const struct bt_connection *connection)
{
    const struct bt_pairing_failures *failures = &connection->server->pairing_failures;
    size_t count = 0;
    for (size_t i = 0; i < BT_MIN(failures->count, BT_COUNT_OF(failures->ring)); i++)
        count += bt_now() - failures->ring[i].time < 60 * BT_SECOND &&
                 strcmp(failures->ring[i].address.host, connection->address.host) == 0;
    return count >= WRONG_CODES_PER_MINUTE;
}

static void refuse_code(struct bt_ticket ticket)
{
    struct bt_pairing_failures *failures = &ticket.connection->server->pairing_failures;
    size_t slot = failures->count++ % BT_COUNT_OF(failures->ring);
    failures->ring[slot].address = ticket.connection->address;
    failures->ring[slot].time = bt_now();
    bt_connection_dismiss(ticket.connection, ticket.id, BT__WIRE__CAUSE__WRONG_CODE,
                          "the pairing code is wrong, used or expired; check it, or get a new one "
                          "with `backtrail invite` on the target");
}

/* Pairing again may lower a key's grant, which must hold for its other connections too. */
static void update_grants(const struct bt_connection *paired)
{
    bt_array_for_each(other, &paired->server->connections) {
        if (!(*other)->is_local && (*other)->grant != BT__WIRE__GRANT__NONE &&
            memcmp((*other)->fingerprint, paired->fingerprint, BT_FINGERPRINT_SIZE) == 0)
            (*other)->grant = paired->grant;
    }
}

void bt_handle_pair(struct bt_ticket ticket, const Bt__Wire__Request *request)
{
    struct bt_connection *connection = ticket.connection;
    if (connection->is_local) {
        bt_reply_failure(ticket, BT__WIRE__CAUSE__DENIED, "this machine needs no pairing");
        return;
    }
    if (has_guessed_too_often(connection)) {
        bt_connection_dismiss(connection, ticket.id, BT__WIRE__CAUSE__LIMIT,
                              "too many wrong pairing codes came from this address; try again in "
                              "a minute");
        return;
    }

    SSL *tls = bt_channel_tls(connection->channel);
    struct bt_error error;
    struct bt_invitation invitation;
    if (!bt_trust_find_invitation(tls, request->pair->mac, &invitation, &error)) {
        dismiss_for_trust_store(ticket, &error);
        return;
    }
    uint8_t proof[BT_PROOF_SIZE];
    if (invitation.grant == BT__WIRE__GRANT__NONE ||
        !bt_code_prove(&invitation.code, tls, BT_ROLE_TARGET, proof)) {
        refuse_code(ticket);
        return;
    }
    if (!admit(ticket, invitation.grant))
        return;
    if (!bt_trust_redeem(&invitation, connection->fingerprint, connection->name,
                         connection->address.host, &error)) {
        dismiss_for_trust_store(ticket, &error);
        return;
    }
    update_grants(connection);
    bt_log("paired with %s, %s", connection->label,
           invitation.grant == BT__WIRE__GRANT__CONTROL ? "with control" : "as a viewer");

    Bt__Wire__Welcome welcome = welcome_for(connection);
    Bt__Wire__Paired paired = BT__WIRE__PAIRED__INIT;
    paired.mac = (ProtobufCBinaryData){sizeof proof, proof};
    paired.welcome = &welcome;
    BT_REPLY(ticket, PAIRED, .paired = &paired);
}
