/* From nothing to a connection with a grant: dialling, checking the key, the hello, and pairing. */
#include "analyzer/client/call.h"
#include "analyzer/client/known_targets.h"
#include "analyzer/client/monitor_process.h"
#include "common/link/local.h"
#include "common/link/pairing.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define LONGEST_PAUSE (250 * BT_MILLISECOND)
/* The time of last use only orders a list, so it is not worth a write at every connection. */
#define USE_PRECISION (60 * BT_SECOND)

static Bt__Wire__Reply *say_hello(struct bt_client *client, struct bt_error *error)
{
    BT_AUTO_FREE char *name = bt_wire_own_name();
    Bt__Wire__Hello hello = BT__WIRE__HELLO__INIT;
    hello.oldest_version = BT_PROTOCOL_OLDEST;
    hello.newest_version = BT_PROTOCOL_NEWEST;
    hello.software = bt_wire_bytes(BT_SOFTWARE);
    hello.name = bt_wire_bytes(name);
    Bt__Wire__Reply *reply = bt_client_call(client, BT_REQUEST(HELLO, .hello = &hello),
                                            BT__WIRE__REPLY__BODY_WELCOME, error);
    client->last_request = reply ? reply->welcome->last_request : 0;
    if (!reply || (reply->welcome->version >= BT_PROTOCOL_OLDEST &&
                   reply->welcome->version <= BT_PROTOCOL_NEWEST))
        return reply;
    (void)bt_fail_as(error, BT_CLIENT_VERSION,
                     "the monitor chose protocol version %u, and this analyzer (" BT_SOFTWARE
                     ") speaks %d to %d; update the older one",
                     reply->welcome->version, BT_PROTOCOL_OLDEST, BT_PROTOCOL_NEWEST);
    bt_reply_free_pointer(&reply);
    return NULL;
}

/* This machine */

static bool try_this_machine(struct bt_client *client, struct bt_error *error)
{
    BT_AUTO_CLOSE int socket = bt_local_connect(error);
    SSL_CTX *tls = socket < 0 ? NULL : bt_identity_for_this_machine(BT_ROLE_ANALYZER, error);
    if (!tls)
        return false;
    bt_local_peer_is_us(socket, &client->monitor_pid);
    bool is_secured = bt_client_secure(client, socket, tls, error);
    socket = -1;
    SSL_CTX_free(tls);
    BT_AUTO_REPLY *reply = is_secured ? say_hello(client, error) : NULL;
    if (reply)
        client->grant = reply->welcome->grant;
    return reply != NULL;
}

/* None listens, or the one that did was just leaving. */
static bool is_absence(const struct bt_error *error)
{
    return error->code == ECONNREFUSED || error->code == ECONNRESET ||
           error->code == BT_CLIENT_LOST;
}

static bool connect_here(struct bt_client *client, bool may_start, struct bt_error *error)
{
    int64_t deadline = bt_now() + BT_CLIENT_PATIENCE, pause = 0;
    client->has_started_monitor = false;
    while (!try_this_machine(client, error)) {
        if (!is_absence(error) && error->code != EAGAIN)
            return false;
        if (!may_start && is_absence(error))
            return bt_fail_as(error, BT_CLIENT_UNREACHABLE,
                              "no monitor is running; `backtrail run` starts one");
        if (bt_now() > deadline) {
            BT_AUTO_FREE char *log = bt_local_path("log", false, error);
            return bt_fail_as(error, BT_CLIENT_STALLED,
                              "this machine's monitor is still starting or stopping, perhaps on a "
                              "slow disk; its log is %s",
                              log);
        }
        bool needs_start = is_absence(error);
        for (int64_t until = bt_now() + pause; bt_now() < until;)
            if (!bt_client_turn(client, until, error))
                return false;
        pause = BT_MIN(pause * 2 + 5 * BT_MILLISECOND, LONGEST_PAUSE);
        if (needs_start && !bt_monitor_process_start(error))
            return false;
        client->has_started_monitor |= needs_start;
    }
    return true;
}

/* The network */

struct lookup {
    uv_getaddrinfo_t request;
    bool is_done;
    bool is_abandoned;
    int status;
};

static void on_looked_up(uv_getaddrinfo_t *request, int status, struct addrinfo *places)
{
    struct lookup *lookup = request->data;
    lookup->is_done = true;
    lookup->status = status;
    if (lookup->is_abandoned) {
        uv_freeaddrinfo(places);
        free(lookup);
    }
}

/* A name is looked up on the thread pool, so that the wait can be cancelled. */
static struct addrinfo *look_up(struct bt_client *client, const struct bt_address *address,
                                struct bt_error *error)
{
    BT_AUTO_FREE char *port = bt_format("%d", address->port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICHOST},
                    *places = NULL;
    if (getaddrinfo(address->host, port, &hints, &places) == 0)
        return places;

    hints.ai_flags = 0;
    struct lookup *lookup = bt_new(struct lookup);
    lookup->request.data = lookup;
    lookup->status =
        uv_getaddrinfo(&client->loop, &lookup->request, on_looked_up, address->host, port, &hints);
    while (lookup->status == 0 && !lookup->is_done) {
        if (!bt_client_turn(client, BT_FOR_EVER, error) && !lookup->is_done) {
            lookup->is_abandoned = true;
            return NULL;
        }
    }
    places = lookup->status == 0 ? lookup->request.addrinfo : NULL;
    if (!places)
        (void)bt_fail_as(error, BT_CLIENT_UNREACHABLE,
                         "cannot find the host %s: %s; check the name, or use its IP address",
                         address->host, uv_strerror(lookup->status));
    free(lookup);
    return places;
}

static bool dial_place(struct bt_client *client, const struct addrinfo *place, SSL_CTX *tls,
                       struct bt_error *error)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), yes = 1;
    if (fd < 0 || (connect(fd, place->ai_addr, place->ai_addrlen) != 0 && errno != EINPROGRESS)) {
        int cause = errno;
        bt_close_pointer(&fd);
        return bt_fail_as(error, cause, "%s", uv_strerror(-cause));
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
    return bt_client_secure(client, fd, tls, error);
}

static bool dial(struct bt_client *client, struct bt_error *error)
{
    struct bt_address address;
    if (!bt_address_parse(client->target, &address, error))
        return false;
    if (!address.host[0])
        return bt_fail(error, "the target's address lacks a host, as in 192.0.2.7:%d",
                       address.port);
    SSL_CTX *tls = bt_identity_for_network(BT_ROLE_ANALYZER, error);
    struct addrinfo *places = tls ? look_up(client, &address, error) : NULL;
    bool is_dialled = false;
    for (const struct addrinfo *place = places; place && !is_dialled && !client->is_cancelled;
         place = place->ai_next)
        is_dialled = dial_place(client, place, tls, error);
    SSL_CTX_free(tls);
    if (!places)
        return false;
    uv_freeaddrinfo(places);

    if (client->is_cancelled)
        return bt_fail_as(error, ECANCELED, "cancelled");
    if (is_dialled)
        return bt_identity_of_peer(bt_channel_tls(client->channel), client->fingerprint) ||
               bt_client_reject(client, "no key", error);
    bt_error_prefix(error, "cannot reach %s", bt_address_show(&address).text);
    bt_error_advise(error, "is backtrail-monitor running there with --listen?");
    error->code = BT_CLIENT_UNREACHABLE;
    return false;
}

/* Sets `*known` to the entry that vouches for the key that was shown, if any. A known key is good
 * at a new address too, since boards get theirs by DHCP. */
static bool check_key(const struct bt_client *client, const bt_known_targets *targets,
                      const struct bt_known_target **known, struct bt_error *error)
{
    *known = NULL;
    bt_array_for_each(target, targets) {
        bool has_key = memcmp(target->fingerprint, client->fingerprint, BT_FINGERPRINT_SIZE) == 0;
        bool has_address = strcmp(target->address, client->target) == 0;
        if (has_address && !has_key)
            return bt_fail_as(error, BT_CLIENT_KEY_CHANGED,
                              "the key of %s has changed from %s to %s, so this may be another "
                              "machine; if you know why, run `backtrail revoke %s` and pair again",
                              client->target, bt_fingerprint_show(target->fingerprint).text,
                              bt_fingerprint_show(client->fingerprint).text, client->target);
        if (has_key && (has_address || !*known))
            *known = target;
    }
    return true;
}

static bool remember(const struct bt_client *client, const Bt__Wire__Welcome *welcome,
                     int64_t paired, struct bt_error *error)
{
    BT_AUTO_FREE char *name = bt_wire_printable(welcome->name, 100);
    struct bt_known_target target = {.address = client->target,
                                     .name = name,
                                     .paired = paired,
                                     .last_used = bt_clock_read(CLOCK_REALTIME)};
    memcpy(target.fingerprint, client->fingerprint, BT_FINGERPRINT_SIZE);
    return bt_known_targets_put(&target, error);
}

static bool fail_unpaired(const struct bt_client *client, const char *how, struct bt_error *error)
{
    return bt_fail_as(error, BT_CLIENT_NOT_PAIRED,
                      "this analyzer is not paired with %s%s; run `backtrail invite` there, then "
                      "`backtrail pair %s` here",
                      client->target, how, client->target);
}

static bool log_in(struct bt_client *client, const bt_known_targets *targets,
                   const struct bt_known_target *known, struct bt_error *error)
{
    if (!known)
        return fail_unpaired(client, "", error);
    BT_AUTO_REPLY *reply = say_hello(client, error);
    if (!reply)
        return false;
    if (reply->welcome->grant == BT__WIRE__GRANT__NONE)
        return fail_unpaired(client, " any more: it has revoked or lost this key", error);
    client->grant = reply->welcome->grant;

    struct bt_error ignored;
    if (known != targets->items || strcmp(known->address, client->target) != 0 ||
        bt_clock_read(CLOCK_REALTIME) - USE_PRECISION > known->last_used)
        remember(client, reply->welcome, known->paired, &ignored);
    return true;
}

static bool pair(struct bt_client *client, const struct bt_code *code, struct bt_error *error)
{
    /* Both proofs are made now, since the session is gone should the target hang up after its own.
     */
    SSL *tls = bt_channel_tls(client->channel);
    uint8_t ours[BT_PROOF_SIZE], theirs[BT_PROOF_SIZE];
    if (!bt_code_prove(code, tls, BT_ROLE_ANALYZER, ours) ||
        !bt_code_prove(code, tls, BT_ROLE_TARGET, theirs))
        return bt_fail(error, "OpenSSL cannot compute the pairing proof");
    BT_AUTO_REPLY *welcome = say_hello(client, error);
    if (!welcome)
        return false;

    Bt__Wire__Proof proof = BT__WIRE__PROOF__INIT;
    proof.mac = (ProtobufCBinaryData){sizeof ours, ours};
    BT_AUTO_REPLY *reply = bt_client_call(client, BT_REQUEST(PAIR, .pair = &proof),
                                          BT__WIRE__REPLY__BODY_PAIRED, error);
    if (!reply)
        return false;
    const Bt__Wire__Paired *paired = reply->paired;
    if (paired->mac.len != sizeof theirs || !paired->welcome ||
        CRYPTO_memcmp(paired->mac.data, theirs, sizeof theirs) != 0)
        return bt_fail_as(error, BT_CLIENT_WRONG_CODE,
                          "%s does not know the pairing code, so it is not the target that made it",
                          client->target);
    client->grant = paired->welcome->grant;
    client->last_request = paired->welcome->last_request;
    return remember(client, paired->welcome, bt_clock_read(CLOCK_REALTIME), error);
}

/* With a code, pairs. */
static bool connect_there(struct bt_client *client, const struct bt_code *code,
                          struct bt_error *error)
{
    BT_CLEANUP(bt_known_targets_deinit) bt_known_targets targets = {0};
    const struct bt_known_target *known;
    return bt_known_targets_load(&targets, error) && dial(client, error) &&
           check_key(client, &targets, &known, error) &&
           (code ? pair(client, code, error) : log_in(client, &targets, known, error));
}

/* No request may go out on a connection that was only half made. */
static bool settle(struct bt_client *client, bool is_connected, const struct bt_error *error)
{
    if (!is_connected)
        bt_client_hang_up(client, error);
    return is_connected;
}

static bool connect_anywhere(struct bt_client *client, bool may_start, struct bt_error *error)
{
    return settle(client,
                  client->target ? connect_there(client, NULL, error)
                                 : connect_here(client, may_start, error),
                  error);
}

bool bt_client_connect(struct bt_client *client, struct bt_error *error)
{
    return connect_anywhere(client, true, error);
}

bool bt_client_connect_if_running(struct bt_client *client, struct bt_error *error)
{
    return connect_anywhere(client, false, error);
}

bool bt_client_pair(struct bt_client *client, const char *code, struct bt_error *error)
{
    struct bt_code parsed;
    if (!client->target)
        return bt_fail(error, "this machine needs no pairing");
    if (!bt_code_parse(code, &parsed, error)) {
        error->code = BT_CLIENT_WRONG_CODE;
        return false;
    }
    return settle(client, connect_there(client, &parsed, error), error);
}
