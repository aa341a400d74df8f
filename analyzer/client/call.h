/* Inside the client: its state, and the exchange of a request for replies. */
#pragma once

#include "analyzer/client/recordings.h"
#include "common/link/address.h"
#include "common/link/channel.h"
#include "common/link/identity.h"
#include "common/link/wire.h"

#include <stdatomic.h>

/* How long a monitor may be silent. */
#define BT_CLIENT_PATIENCE (8 * BT_SECOND)

typedef BT_ARRAY(Bt__Wire__Reply *) bt_replies;

struct bt_client {
    char *target; /* NULL for this machine */
    uv_loop_t loop;
    uv_async_t interruption;
    uv_timer_t timer;
    atomic_bool is_cancelled;
    atomic_bool is_woken;
    bool has_started_monitor;

    /* Of the present connection. */
    struct bt_channel *channel; /* NULL when there is none */
    struct bt_error breakage;   /* why there is none */
    bool is_secured;
    Bt__Wire__Grant grant;
    uint32_t last_request;                    /* as the monitor's welcome has it */
    uint8_t fingerprint[BT_FINGERPRINT_SIZE]; /* the target's; zeros for this machine */
    int monitor_pid;

    uint64_t last_id;
    uint64_t awaited_id;
    bt_replies replies; /* to the awaited request */
    bt_replies events;
    bt_replies reports; /* the `live` events */
    size_t report_bytes;

    uint64_t bytes_heard;
    int64_t heard_at;
    int64_t pinged_at; /* 0 when something was heard since */
};

/* Replaces the connection by one on this socket, and waits for the TLS handshake. */
bool bt_client_secure(struct bt_client *client, int socket, SSL_CTX *tls, struct bt_error *error);
/* What was received before stays to be read. */
void bt_client_hang_up(struct bt_client *client, const struct bt_error *reason);

/* Runs the loop until something happens, or at most until `deadline`. Fails once cancelled. */
bool bt_client_turn(struct bt_client *client, int64_t deadline, struct bt_error *error);

/* The same for a caller that waits on the peer: pings it, and hangs up on one that stays silent. */
bool bt_client_listen_to_peer(struct bt_client *client, int64_t deadline, struct bt_error *error);

/* Waits at most `timeout` ns for the queue of events to have one, or for bt_client_wake. */
bool bt_client_await(struct bt_client *client, const bt_replies *queue, int64_t timeout,
                     struct bt_error *error);

/* BT_REQUEST(LIST, .list = &list) */
#define BT_REQUEST(kind, ...)                                                                      \
    ((Bt__Wire__Request){.body_case = BT__WIRE__REQUEST__BODY_##kind, __VA_ARGS__})
#define BT_NOTHING (&(Bt__Wire__Empty)BT__WIRE__EMPTY__INIT)

void bt_reply_free_pointer(Bt__Wire__Reply **reply);
#define BT_AUTO_REPLY BT_CLEANUP(bt_reply_free_pointer) Bt__Wire__Reply

/* Sends a request, of which only the body is needed, and gives its first reply. */
Bt__Wire__Reply *bt_client_call(struct bt_client *client, Bt__Wire__Request request,
                                Bt__Wire__Reply__BodyCase expected, struct bt_error *error);

/* The next reply to the last request. A failure, and a reply of another kind, give NULL. */
Bt__Wire__Reply *bt_client_receive(struct bt_client *client, Bt__Wire__Reply__BodyCase expected,
                                   struct bt_error *error);

/* For a request that is answered by `done`. */
bool bt_client_order(struct bt_client *client, Bt__Wire__Request request, struct bt_error *error);

/* For one that is answered by `started`, whose notes then tell which `options` were ignored. */
bool bt_client_call_to_start(struct bt_client *client, Bt__Wire__Request request,
                             const Bt__Wire__Options *options, struct bt_started *started,
                             struct bt_error *error);

/* For a peer that breaks the protocol. Hangs up, and returns false. */
bool bt_client_reject(struct bt_client *client, const char *what_it_sent, struct bt_error *error);

/* Like bt_fail, with one of the client's own codes. */
#define bt_fail_as(error, problem, ...)                                                            \
    (bt_error_set(error, __VA_ARGS__), (error)->code = (problem), bt_failure())

struct bt_save bt_save_from_wire(const Bt__Wire__Save *message);
