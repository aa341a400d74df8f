/* A listening socket, whose callers become the server's connections. */
#pragma once

#include <openssl/ssl.h>

struct bt_door;
struct bt_server;

/* Takes over the non-blocking socket and the TLS context. */
struct bt_door *bt_door_open(struct bt_server *server, int socket, SSL_CTX *tls);

/* The connections that came through it stay. */
void bt_door_close(struct bt_door *door);
