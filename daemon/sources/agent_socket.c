#include "daemon/sources/agent_socket.h"

#include "common/launch/agent_environment.h"
#include "common/launch/agent_variables.h"

#include <errno.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define NOT_LISTENING ((struct bt_agent_listener){-1, -1, NULL})

enum {
    MOST_WAITING = 64,
    /* Descriptors on their way count against a limit of the sender's user, often 1,024. Past it, no
     * program of that user's could pass one while the monitor is stopped. */
    MOST_QUEUED = 512,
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

static int listen_at(const struct bt_agent_socket *agents, const char *name, bool is_abstract)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char *start = address.sun_path + is_abstract;
    snprintf(start, sizeof address.sun_path - 1, "%s", name);
    socklen_t size = (socklen_t)(start + strlen(start) - (char *)&address);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || (bind(fd, (struct sockaddr *)&address, size) == 0 &&
                   listen(fd, MOST_QUEUED) == 0 && watch(agents, fd)))
        return fd;
    bt_close_pointer(&fd);
    return -1;
}

/* Few programs need the file, so it is done without if need be. */
static bool open_listener(const struct bt_agent_socket *socket, struct bt_agent_listener *listener,
                          const char *suffix, struct bt_error *error)
{
    BT_AUTO_FREE char *name = bt_format(BT_AGENT_SOCKET_FORMAT "%s", (int)getpid(), suffix);
    listener->abstract = listen_at(socket, name, true);
    if (listener->abstract < 0)
        return bt_fail_errno(error, errno, "cannot listen for agents on @%s", name);
    BT_AUTO_FREE char *path = bt_agent_socket_path();
    if (path) {
        listener->path = bt_format("%s%s", path, suffix);
        unlink(listener->path); /* a dead monitor's, since this one holds the folder's lock */
        listener->file = listen_at(socket, listener->path, false);
    }
    return true;
}

static void close_listener(const struct bt_agent_socket *socket, struct bt_agent_listener *listener)
{
    if (listener->abstract >= 0)
        unwatch(socket, listener->abstract);
    if (listener->file >= 0) {
        unlink(listener->path);
        unwatch(socket, listener->file);
    }
    free(listener->path);
    *listener = NOT_LISTENING;
}

static bool is_listener(const struct bt_agent_listener *listener, int fd)
{
    return fd == listener->abstract || fd == listener->file;
}

bool bt_agent_socket_init(struct bt_agent_socket *socket, struct bt_error *error)
{
    *socket = (struct bt_agent_socket){epoll_create1(EPOLL_CLOEXEC), NOT_LISTENING,
                                       .for_timer = NOT_LISTENING};
    if (socket->fd < 0)
        return bt_fail_errno(error, errno, "cannot listen for agents");
    if (open_listener(socket, &socket->for_rings, "", error))
        return true;
    close(socket->fd);
    return false;
}

void bt_agent_socket_deinit(struct bt_agent_socket *socket)
{
    bt_array_for_each(fd, &socket->waiting)
        close(*fd);
    bt_array_deinit(&socket->waiting);
    close_listener(socket, &socket->for_timer);
    close_listener(socket, &socket->for_rings);
    close(socket->fd);
}

bool bt_agent_socket_want_samples(struct bt_agent_socket *socket, bool is_wanted,
                                  struct bt_error *error)
{
    if (!is_wanted)
        close_listener(socket, &socket->for_timer);
    return !is_wanted || socket->for_timer.abstract >= 0 ||
           open_listener(socket, &socket->for_timer, BT_AGENT_TIMER_SUFFIX, error);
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
    if (is_listener(&socket->for_timer, listener) || !peer_of(connection, &peer) ||
        !watch(socket, connection)) {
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
    offer->memfd = -1;
    if (rights && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&offer->memfd, CMSG_DATA(rights), sizeof(int));
    struct ucred peer;
    if (size != (ssize_t)sizeof offer->hello || !peer_of(connection, &peer)) {
        bt_close_pointer(&offer->memfd);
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
        if (is_listener(&socket->for_rings, fd) || is_listener(&socket->for_timer, fd)) {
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
