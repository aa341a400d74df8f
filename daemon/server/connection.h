/* One analyzer's connection, and the replies to its requests. */
#pragma once

#include "common/link/channel.h"
#include "common/link/identity.h"
#include "daemon/server/state.h"

struct bt_connection {
    struct bt_server *server;
    struct bt_channel *channel; /* NULL once it is closed */
    uv_timer_t deadline;        /* until it has a grant, and again once it is dismissed */
    int references;             /* the deadline's, and one for each reply that is owed */

    bool is_local;
    pid_t pid;                 /* of a local peer */
    struct bt_address address; /* of a remote peer */
    uint8_t fingerprint[BT_FINGERPRINT_SIZE];
    char *name;  /* what it calls itself; printable */
    char *label; /* for the log: who and from where */

    uint32_t version; /* 0 before the hello */
    Bt__Wire__Grant grant;
    bool is_dismissed;
    bool is_subscribed;
    bool runs_program; /* or has asked to */
    pid_t program;     /* that one, once it is recorded; else 0 */
    bool has_reported_end;
    char *output_path; /* where that program is spooled to, or NULL */
    bool awaits_disk;  /* its last request, pings aside, is one that does */
    struct bt_transfer *transfer;
    struct bt_viewer *viewer; /* NULL unless it watches */
};

/* Takes over the socket. */
void bt_connection_accept(struct bt_server *server, int socket,
                          const struct sockaddr_storage *address, SSL_CTX *tls);

/* Both of these may be called again, and leave the memory valid until the loop next turns. */
void bt_connection_close(struct bt_connection *connection);
/* Takes the grant away, logs the refusal, and hangs up after a last failure for request `id`. */
void bt_connection_dismiss(struct bt_connection *connection, uint64_t id, Bt__Wire__Cause cause,
                           const char *format, ...) BT_PRINTF(4, 5);

/* Lifts the limits that hold for a stranger. */
void bt_connection_admit(struct bt_connection *connection, Bt__Wire__Grant grant);

/* For a server that stops: owed replies are still sent, but the loop does not wait for the peer. */
void bt_connection_wind_down(struct bt_connection *connection);

/* Closes the connection instead when its peer has fallen too far behind. */
void bt_connection_send_event(struct bt_connection *connection, Bt__Wire__Event *event);

/* Says where the replies to one request go. They are dropped when the peer has gone. */
struct bt_ticket {
    struct bt_connection *connection;
    uint64_t id;
};

/* A ticket is valid while its request is being handled, and between these two calls. */
struct bt_ticket bt_ticket_hold(struct bt_ticket ticket);
void bt_ticket_release(struct bt_ticket ticket);

/* BT_REPLY(ticket, STATUS, .status = &status) */
#define BT_REPLY(ticket, kind, ...)                                                                \
    bt_reply(ticket, (Bt__Wire__Reply){.body_case = BT__WIRE__REPLY__BODY_##kind, __VA_ARGS__})

/* Needs only the body of `reply`. */
void bt_reply(struct bt_ticket ticket, Bt__Wire__Reply reply);
void bt_reply_done(struct bt_ticket ticket);
void bt_reply_failure(struct bt_ticket ticket, Bt__Wire__Cause cause, const char *format, ...)
    BT_PRINTF(3, 4);
void bt_reply_stopping(struct bt_ticket ticket);
void bt_reply_error(struct bt_ticket ticket, const struct bt_error *error);
