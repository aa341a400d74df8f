#include "daemon/sources/agent_socket.h"

#include "common/launch/agent_variables.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MOST_WAITING = 256,
    MOST_STEPS_A_CALL = 8192, /* above the longest backlog */
};

static bool watch(const struct bt_agent_socket *socket, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(socket->fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* A child that is between fork and exec shares the file, so closing alone would not end the watch.
 */
static void unwatch(const struct bt_agent_socket *socket, int fd)
{
    epoll_ctl(socket->fd, EPOLL_CTL_DEL, fd, NULL);
    close(fd);
}

static int listen_as(const struct bt_agent_socket *agents, const char *suffix,
                     struct bt_error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *name = address.sun_path + 1;
    snprintf(name, sizeof address.sun_path - 1, BT_AGENT_SOCKET_FORMAT "%s", (int)getpid(), suffix);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0 &&
        watch(agents, fd))
        return fd;
    bt_error_set_errno(error, errno, "cannot listen for agents on @%s", name);
    bt_close_pointer(&fd);
    return -1;
}

bool bt_agent_socket_init(struct bt_agent_socket *socket, struct bt_error *error)
{
    *socket = (struct bt_agent_socket){.fd = epoll_create1(EPOLL_CLOEXEC), .timer_listener = -1};
    if (socket->fd < 0)
        return bt_fail_errno(error, errno, "cannot listen for agents");
    socket->listener = listen_as(socket, "", error);
    if (socket->listener < 0)
        close(socket->fd);
    return socket->listener >= 0;
}

void bt_agent_socket_deinit(struct bt_agent_socket *socket)
{
    bt_array_for_each(fd, &socket->waiting)
        close(*fd);
    bt_array_deinit(&socket->waiting);
    bt_close_pointer(&socket->timer_listener);
    close(socket->listener);
    close(socket->fd);
}

bool bt_agent_socket_want_samples(struct bt_agent_socket *socket, bool is_wanted,
                                  struct bt_error *error)
{
    if (is_wanted && socket->timer_listener < 0) {
        socket->timer_listener = listen_as(socket, BT_AGENT_TIMER_SUFFIX, error);
        return socket->timer_listener >= 0;
    }
    if (!is_wanted && socket->timer_listener >= 0) {
        unwatch(socket, socket->timer_listener);
        socket->timer_listener = -1;
    }
    return true;
}

static bool peer_of(int connection, struct ucred *peer)
{
    socklen_t size = sizeof *peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, peer, &size) == 0 && peer->pid > 0 &&
           (peer->uid == geteuid() || geteuid() == 0);
}

static void stop_waiting(struct bt_agent_socket *socket, int connection)
{
    for (size_t i = 0; i < socket->waiting.count; i++)
        if (socket->waiting.items[i] == connection)
            bt_array_remove(&socket->waiting, i, 1);
    unwatch(socket, connection);
}

static bool accept_one(struct bt_agent_socket *socket, int listener)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (connection < 0)
        return false;
    struct ucred peer;
    if (listener != socket->listener || !peer_of(connection, &peer) || !watch(socket, connection)) {
        close(connection);
        return true;
    }
    if (socket->waiting.count == MOST_WAITING)
        stop_waiting(socket, socket->waiting.items[0]);
    bt_array_push(&socket->waiting, connection);
    return true;
}

static bool receive(int connection, struct bt_agent_offer *offer)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control;
    struct iovec part = {&offer->hello, sizeof offer->hello};
    /* Room for exactly one descriptor: the kernel closes any more. */
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = size < 0 ? NULL : CMSG_FIRSTHDR(&message);
    if (!rights || rights->cmsg_level != SOL_SOCKET || rights->cmsg_type != SCM_RIGHTS ||
        rights->cmsg_len != CMSG_LEN(sizeof(int)))
        return false;
    memcpy(&offer->memfd, CMSG_DATA(rights), sizeof(int));
    struct ucred peer;
    if (size != (ssize_t)sizeof offer->hello || !peer_of(connection, &peer)) {
        close(offer->memfd);
        return false;
    }
    offer->pid = peer.pid;
    offer->hello.name[sizeof offer->hello.name - 1] = 0;
    return true;
}

bool bt_agent_socket_next(struct bt_agent_socket *socket, struct bt_agent_offer *offer)
{
    struct epoll_event event;
    for (int step = 0; step < MOST_STEPS_A_CALL && epoll_wait(socket->fd, &event, 1, 0) == 1;
         step++) {
        int fd = event.data.fd;
        if (fd == socket->listener || fd == socket->timer_listener) {
            if (!accept_one(socket, fd))
                return false;
            continue;
        }
        bool is_offer = receive(fd, offer);
        stop_waiting(socket, fd);
        if (is_offer)
            return true;
    }
    return false;
}
