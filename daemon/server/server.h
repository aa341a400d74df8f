/* The monitor at work: it owns the recorder, the triggers and the launcher, and serves them and the
 * store to analyzers. Everything here happens on the loop, in a process that holds bt_local_lock.
 */
#pragma once

#include "daemon/store/store.h"
#include "daemon/triggers/triggers.h"

struct bt_server;

struct bt_server_options {
    /* [ADDRESS][:PORT]. With NULL, `usual_listen` is tried, else the one that `backtrail listen`
     * left, and the monitor starts even when that port cannot be had. */
    const char *listen;
    const char *usual_listen;
    /* Stops by itself when it has nothing to record, no client and no listening address. */
    bool is_on_demand;
    struct bt_trigger_options triggers;
};

/* The store must outlive the server. After a failure, too, the loop must be run to its end. */
struct bt_server *bt_server_create(uv_loop_t *loop, struct bt_store *store,
                                   const struct bt_server_options *options, struct bt_error *error);

/* Takes no more work. The loop ends once the saves under way are on disk. A client or idleness may
 * have stopped the server already. `reason` is for the log. */
void bt_server_stop(struct bt_server *server, const char *reason);

/* For a server on demand and the SIGTERM of a service manager or a logout, which the programs get
 * as well: stops once the recordings are over, or after some seconds. */
void bt_server_stop_behind_programs(struct bt_server *server);

/* After the loop has ended: sends the last replies and hangs up. Run the loop once more. */
void bt_server_close(struct bt_server *server);

/* Logs that the monitor is ready, and where. */
void bt_server_log_start(const struct bt_server *server);
