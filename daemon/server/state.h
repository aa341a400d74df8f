/* What the files of the server share. */
#pragma once

#include "common/link/wire.h"
#include "daemon/launch/launcher.h"
#include "daemon/server/admission.h"
#include "daemon/server/journal.h"
#include "daemon/server/port.h"
#include "daemon/server/server.h"

struct bt_server {
    uv_loop_t *loop;
    struct bt_store *store;
    char *name; /* "user@host" */

    /* These are NULL once the server is stopping. */
    struct bt_recorder *recorder;
    struct bt_triggers *triggers;
    struct bt_launcher *launcher;
    struct bt_store_watch *watch;
    struct bt_acceptor *local_acceptor;

    struct bt_port port;
    bool was_told_to_listen;
    BT_ARRAY(struct bt_connection *) connections; /* the open ones, oldest first */
    struct bt_pairing_failures pairing_failures;
    struct bt_journal journal;

    Bt__Wire__Status *last_launches; /* an earlier monitor's, or NULL */
    uv_timer_t idle_timer;
    int64_t leaves_by; /* 0 unless it only waits for its recordings to end */
    bool is_on_demand;
    bool is_stopping;
};

bool bt_server_is_recording(struct bt_server *server);

/* To be called when the server may have become idle. */
void bt_server_check_idle(struct bt_server *server);

/* Tells the subscribers of an event that has no contents. */
void bt_server_announce(struct bt_server *server, Bt__Wire__Event__BodyCase kind);

/* The message borrows from `saved`; the caller frees its `warnings`. */
Bt__Wire__Save bt_wire_from_saved(const struct bt_saved *saved);
