/* Network addresses as users type them: `192.0.2.7`, `board.local:7400`, `::1`, `[::1]:7400`. */
#pragma once

#include "common/base/error.h"

#include <sys/socket.h>

#define BT_DEFAULT_PORT 7311

struct bt_address {
    char host[256]; /* in lower case; empty when it was left out */
    int port;
};

/* Reads [ADDRESS][:PORT]. Looks nothing up. */
bool bt_address_parse(const char *text, struct bt_address *address, struct bt_error *error);

/* The numeric address of a socket's end. An IPv4 peer of an IPv6 socket is given as IPv4. */
struct bt_address bt_address_of(const struct sockaddr_storage *socket_address);

struct bt_shown_address {
    char text[272];
};

/* With its port. */
struct bt_shown_address bt_address_show(const struct bt_address *address);
/* As a user would type it: without the port when that is the default. */
struct bt_shown_address bt_address_show_short(const struct bt_address *address);
