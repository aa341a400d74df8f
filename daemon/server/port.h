/* The monitor's network port, and the address that is remembered for it. */
#pragma once

#include "common/link/address.h"

struct bt_server;

struct bt_port {
    struct bt_acceptor *acceptor;    /* NULL while it is closed */
    struct bt_shown_address address; /* numeric, with the real port; empty while it is closed */
    char problem[1024];              /* why the remembered address could not be opened */
};

/* Listens on [ADDRESS][:PORT] in place of the present address, which stays when this fails. Without
 * an ADDRESS that is every address of the machine; port 0 picks a free one. */
bool bt_port_open(struct bt_server *server, const char *text, struct bt_error *error);
void bt_port_close(struct bt_server *server);

/* Has later monitors listen on `text`, at the port that is open now. With NULL, they will not. */
bool bt_port_remember(const struct bt_server *server, const char *text, struct bt_error *error);

/* Only notes a failure: the monitor is of use on this machine without its port. */
void bt_port_open_usual(struct bt_server *server, const char *setting);

/* Logs where the monitor listens, or why it does not. */
void bt_port_log(const struct bt_server *server);
