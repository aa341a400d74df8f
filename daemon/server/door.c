#include "daemon/server/door.h"

#include "daemon/server/connection.h"
#include "daemon/server/log.h"

#include <errno.h>
#include <unistd.h>

enum {
    ACCEPTS_PER_WAKE_UP = 16,
    PAUSE_MILLISECONDS = 200
};

struct bt_door {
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
    struct bt_door *door = timer->data;
    uv_poll_start(&door->poll, UV_READABLE, on_caller);
}

static void on_caller(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    struct bt_door *door = poll->data;
    for (int i = 0; i < ACCEPTS_PER_WAKE_UP; i++) {
        struct sockaddr_storage address = {0};
        socklen_t size = sizeof address;
        int socket =
            accept4(door->socket, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            bt_connection_accept(door->server, socket, &address, door->tls);
            continue;
        }
        /* Out of descriptors, the caller stays in the queue and would wake the loop for ever. */
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            bt_log_refusal("cannot accept a connection: %s", uv_strerror(-errno));
            uv_poll_stop(poll);
            uv_timer_start(&door->pause, on_pause_over, PAUSE_MILLISECONDS, 0);
        }
        return;
    }
}

struct bt_door *bt_door_open(struct bt_server *server, int socket, SSL_CTX *tls)
{
    struct bt_door *door = bt_new(struct bt_door);
    *door = (struct bt_door){.server = server, .socket = socket, .tls = tls, .open_handles = 2};
    if (uv_poll_init_socket(server->loop, &door->poll, socket) != 0)
        bt_out_of_memory();
    uv_timer_init(server->loop, &door->pause);
    door->poll.data = door->pause.data = door;
    uv_poll_start(&door->poll, UV_READABLE, on_caller);
    return door;
}

static void on_closed(uv_handle_t *handle)
{
    struct bt_door *door = handle->data;
    if (--door->open_handles == 0)
        free(door);
}

void bt_door_close(struct bt_door *door)
{
    uv_close((uv_handle_t *)&door->poll, on_closed);
    uv_close((uv_handle_t *)&door->pause, on_closed);
    /* A child that waits before its exec holds a copy, which must not go on taking callers. */
    shutdown(door->socket, SHUT_RDWR);
    close(door->socket);
    SSL_CTX_free(door->tls);
}
