/* Live reports for the connections that watch. The recorder makes them only while one does. */
#pragma once

#include "daemon/server/connection.h"

/* Takes the report over, and sends it to those that have room for it. */
void bt_watching_report(struct bt_server *server, struct bt_live_report *report);

/* Both do nothing for a connection that does not watch. */
void bt_watching_continue(struct bt_connection *connection);
void bt_watching_stop(struct bt_connection *connection);
