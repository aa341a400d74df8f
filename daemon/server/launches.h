/* The launched programs, as a status tells of them. */
#pragma once

#include "daemon/server/state.h"

/* The messages, with the memory that they borrow from. */
struct bt_launch_report {
    BT_ARRAY(Bt__Wire__Launched *) messages;
    bt_launches launches;
    struct bt_launch_row *rows;
};

/* A server that has launched nothing tells of the programs of the monitor before it. */
void bt_launch_report_init(struct bt_launch_report *report, const struct bt_server *server);
void bt_launch_report_deinit(struct bt_launch_report *report);

/* For a server that is about to stop: leaves those that have ended to be read later. */
void bt_remember_launches(const struct bt_server *server);
