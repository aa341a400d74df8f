/* The table of requests: who may send each, and what handles it. A request without a row is
 * refused.
 *
 * A handler replies, at once or by holding the ticket. The request is freed when it returns.
 */
#pragma once

#include "daemon/server/connection.h"

void bt_requests_handle(struct bt_connection *connection, const uint8_t *bytes, size_t size);

typedef void bt_handler(struct bt_ticket ticket, const Bt__Wire__Request *request);

/* admission.c */
bt_handler bt_handle_hello, bt_handle_pair;
/* captures.c */
bt_handler bt_handle_list, bt_handle_remove, bt_handle_keep, bt_handle_note;
/* transfer.c */
bt_handler bt_handle_fetch;
/* recordings.c */
bt_handler bt_handle_status, bt_handle_trigger, bt_handle_save_moment, bt_handle_detach,
    bt_handle_ended;
/* starts.c */
bt_handler bt_handle_launch, bt_handle_attach, bt_handle_run, bt_handle_end, bt_handle_restart;
/* processes.c */
bt_handler bt_handle_processes;
/* watching.c */
bt_handler bt_handle_watch;
/* administration.c */
bt_handler bt_handle_listen, bt_handle_invite, bt_handle_peers, bt_handle_revoke,
    bt_handle_shutdown;
