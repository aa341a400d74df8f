#include "daemon/agent/monitor.h"

#include "common/launch/agent_variables.h"
#include "daemon/agent/system/calls.h"
#include "daemon/agent/system/lines.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

struct socket_name {
    struct sockaddr_un address; /* with the timer suffix, which the sizes take or leave */
    socklen_t size;             /* 0 when there is no such name */
    socklen_t timer_size;
};

static struct {
    /* A process may lose either at any time: the abstract one with its network namespace, and the
     * file with its root folder. */
    struct socket_name names[2];
    const struct socket_name *_Atomic last_answered;
    uint64_t family;
    _Atomic pid_t pid; /* 0 when it is outside this container */
    uid_t user;
    atomic_bool is_out_of_reach;
} monitor;

static void set_name(struct socket_name *name, const char *text, bool is_abstract)
{
    if (!text || strlen(text) + sizeof BT_AGENT_TIMER_SUFFIX >= sizeof name->address.sun_path)
        return;
    name->address.sun_family = AF_UNIX;
    char *end = stpcpy(name->address.sun_path + is_abstract, text);
    name->size = (socklen_t)(end - (char *)&name->address);
    name->timer_size = (socklen_t)(stpcpy(end, BT_AGENT_TIMER_SUFFIX) - (char *)&name->address);
}

bool bt_monitor_is_named(void)
{
    set_name(&monitor.names[0], secure_getenv(BT_VARIABLE_SOCKET), true);
    set_name(&monitor.names[1], getenv(BT_VARIABLE_SOCKET_PATH), false);
    const char *family = getenv(BT_VARIABLE_FAMILY);
    monitor.family = family ? bt_take_number(&family, 16) : 0;
    monitor.user = (uid_t)-1;
    return monitor.names[0].size;
}

/* Anybody may take a free abstract name, and samples hold raw stacks, so the listener's user is
 * checked on every call: it is root, or the process's user now or at its first call. */
static bool is_monitor(long connection)
{
    struct ucred peer = {0};
    socklen_t size = sizeof peer;
    uid_t user = (uid_t)bt_call(BT_CALL_GET_USER, 0);
    if (monitor.user == (uid_t)-1)
        monitor.user = user;
    if (bt_call(BT_CALL_GET_PEER, connection, (long)&peer, (long)&size) != 0 ||
        (peer.uid != monitor.user && peer.uid != user && peer.uid != 0))
        return false;
    monitor.pid = peer.pid;
    return true;
}

/* A connection, or an error. -EAGAIN is for a listener whose queue is full. */
static long dial(bool is_for_timer)
{
    for (const struct socket_name *name = monitor.names; name < monitor.names + 2 && name->size;
         name++) {
        /* The timer's socket is beside the other, which the process has only just reached. */
        if (is_for_timer && monitor.last_answered && name != monitor.last_answered)
            continue;
        long connection = bt_call(BT_CALL_CREATE_SOCKET, 0);
        if (connection < 0)
            return connection;
        long result = bt_call(BT_CALL_CONNECT, connection, (long)&name->address,
                              (long)(is_for_timer ? name->timer_size : name->size));
        if (result == 0 && is_monitor(connection)) {
            monitor.last_answered = name;
            return connection;
        }
        bt_call(BT_CALL_CLOSE, connection);
        if (result == -EAGAIN)
            return result;
    }
    return -ECONNREFUSED;
}

static bool knock(bool is_for_timer)
{
    long connection = dial(is_for_timer);
    if (connection >= 0)
        bt_call(BT_CALL_CLOSE, connection);
    return connection >= 0 || connection == -EAGAIN;
}

long bt_monitor_timer_rate(void)
{
    const char *rate = getenv(BT_VARIABLE_RATE);
    return rate && knock(true) ? (long)bt_take_number(&rate, 10) : 0;
}

bool bt_monitor_is_out_of_reach(void)
{
    return monitor.is_out_of_reach;
}

void bt_monitor_allow_tracing(void)
{
    if (monitor.pid > 0)
        bt_call(BT_CALL_ALLOW_TRACER, monitor.pid);
}

bool bt_monitor_hand_over(struct bt_wire_hello *hello, int memfd)
{
    long connection = dial(false);
    monitor.is_out_of_reach = connection == -ECONNREFUSED;
    if (connection < 0)
        return false;
    hello->family = monitor.family;
    hello->pid = bt_call(BT_CALL_GET_PID, 0);
    bt_call(BT_CALL_GET_NAME, (long)hello->name);
    union {
        char bytes[CMSG_SPACE(sizeof memfd)];
        struct cmsghdr header;
    } control = {0};
    control.header.cmsg_len = CMSG_LEN(sizeof memfd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    __builtin_memcpy(CMSG_DATA(&control.header), &memfd, sizeof memfd);
    struct iovec part = {hello, sizeof *hello};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = memfd < 0 ? 0 : sizeof control};
    bool is_sent =
        hello->pid > 0 && bt_call(BT_CALL_SEND, connection, (long)&message) == (long)sizeof *hello;
    bt_call(BT_CALL_CLOSE, connection);
    return is_sent;
}

void bt_monitor_ring_doorbell(void)
{
    knock(false);
}
