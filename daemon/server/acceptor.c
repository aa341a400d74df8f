#include "daemon/server/acceptor.h"

#include "daemon/server/connection.h"
#include "daemon/server/log.h"

#include <errno.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_WAKE_UP = 16,
    PAUSE_MILLISECONDS = 200
};

struct bt_acceptor {
    struct bt_server *server;
    int socket;
    SSL_CTX *tls;
    uv_poll_t poll;
    uv_timer_t pause;
    int open_handles;
};

static void on_caller(uv_poll_t *poll, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    struct bt_acceptor *acceptor = timer->data;
    uv_poll_start(&acceptor->poll, UV_READABLE, on_caller);
}

static void on_caller(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct bt_acceptor *acceptor = poll->data;
    for (int i = 0; i < ACCEPTS_PER_WAKE_UP; i++) {
        struct sockaddr_storage address = {0};
        socklen_t size = sizeof address;
        int socket = accept4(acceptor->socket, (struct sockaddr *)&address, &size,
                             SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            bt_connection_accept(acceptor->server, socket, &address, acceptor->tls);
            continue;
        }
        /* Out of descriptors, the caller stays in the queue and would wake the loop for ever. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            bt_log_refusal("cannot accept a connection: %s", uv_strerror(-errno));
            uv_poll_stop(poll);
            uv_timer_start(&acceptor->pause, on_pause_over, PAUSE_MILLISECONDS, 0);
        }
        return;
    }
}

struct bt_acceptor *bt_acceptor_open(struct bt_server *server, int socket, SSL_CTX *tls)
{
    struct bt_acceptor *acceptor = bt_new(struct bt_acceptor);
    *acceptor =
        (struct bt_acceptor){.server = server, .socket = socket, .tls = tls, .open_handles = 2};
    if (uv_poll_init_socket(server->loop, &acceptor->poll, socket) != 0)
        bt_out_of_memory();
    uv_timer_init(server->loop, &acceptor->pause);
    acceptor->poll.data = acceptor->pause.data = acceptor;
    uv_poll_start(&acceptor->poll, UV_READABLE, on_caller);
    return acceptor;
}

static void on_closed(uv_handle_t *handle)
{
    struct bt_acceptor *acceptor = handle->data;
    if (--acceptor->open_handles == 0)
        free(acceptor);
}

void bt_acceptor_close(struct bt_acceptor *acceptor)
{
    uv_close((uv_handle_t *)&acceptor->poll, on_closed);
    uv_close((uv_handle_t *)&acceptor->pause, on_closed);
    /* A child that waits before its exec holds a copy, which must not go on taking callers. */
    shutdown(acceptor->socket, SHUT_RDWR);
    close(acceptor->socket);
    SSL_CTX_free(acceptor->tls);
}
