/* A listening socket, whose callers become the server's connections. */
#pragma once

#include <openssl/ssl.h>

struct bt_acceptor;
struct bt_server;

/* Takes over the non-blocking socket and the TLS context. */
struct bt_acceptor *bt_acceptor_open(struct bt_server *server, int socket, SSL_CTX *tls);

/* The connections that came through it stay. */
void bt_acceptor_close(struct bt_acceptor *acceptor);
