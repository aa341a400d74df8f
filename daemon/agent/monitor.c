#include "daemon/agent/monitor.h"

#include "common/launch/agent_variables.h"

#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static struct {
    struct sockaddr_un address; /* with the timer suffix, which the sizes take or leave */
    socklen_t size;
    socklen_t timer_size;
    uint64_t family;
    pid_t pid; /* 0 when it is outside this container */
    uid_t user;
} monitor;

static void hang_up(long connection)
{
    syscall(SYS_close, connection);
}

/* Anybody may take a free abstract name, and samples hold raw stacks, so the listener's user is
 * checked on every call. */
static enum bt_call_result dial(socklen_t size, long *connection, pid_t *listener)
{
    *connection = syscall(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*connection < 0)
        return BT_CALL_FAILED;
    struct ucred peer = {0};
    socklen_t peer_size = sizeof peer;
    enum bt_call_result result = BT_CALL_MADE;
    if (syscall(SYS_connect, *connection, &monitor.address, size) != 0)
        result = errno == ECONNREFUSED || errno == ENOENT ? BT_CALL_REFUSED : BT_CALL_FAILED;
    else if (syscall(SYS_getsockopt, *connection, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size) != 0)
        result = BT_CALL_FAILED;
    else if (peer.uid != monitor.user && peer.uid != geteuid() && peer.uid != 0)
        result = BT_CALL_REFUSED;
    if (result != BT_CALL_MADE)
        hang_up(*connection);
    else if (listener)
        *listener = peer.pid;
    return result;
}

static enum bt_call_result knock(socklen_t size, pid_t *listener)
{
    long connection;
    enum bt_call_result result = dial(size, &connection, listener);
    if (result == BT_CALL_MADE)
        hang_up(connection);
    return result;
}

static bool answers_at(const char *name, bool is_abstract)
{
    if (!name || strlen(name) + sizeof BT_AGENT_TIMER_SUFFIX >= sizeof monitor.address.sun_path)
        return false;
    monitor.address.sun_family = AF_UNIX;
    char *end = stpcpy(monitor.address.sun_path + is_abstract, name);
    monitor.size = (socklen_t)(end - (char *)&monitor.address);
    monitor.timer_size = (socklen_t)(stpcpy(end, BT_AGENT_TIMER_SUFFIX) - (char *)&monitor.address);
    return knock(monitor.size, &monitor.pid) != BT_CALL_REFUSED;
}

bool bt_monitor_find(void)
{
    const char *name = secure_getenv(BT_VARIABLE_SOCKET), *family = getenv(BT_VARIABLE_FAMILY);
    monitor.family = family ? strtoull(family, NULL, 16) : 0;
    monitor.user = geteuid();
    return name && (answers_at(name, true) || answers_at(getenv(BT_VARIABLE_SOCKET_PATH), false));
}

void bt_monitor_allow_tracing(void)
{
    if (monitor.pid > 0)
        syscall(SYS_prctl, PR_SET_PTRACER, (long)monitor.pid, 0L, 0L, 0L);
}

long bt_monitor_timer_rate(void)
{
    const char *rate = getenv(BT_VARIABLE_RATE);
    return rate && knock(monitor.timer_size, NULL) == BT_CALL_MADE ? strtol(rate, NULL, 10) : 0;
}

enum bt_call_result bt_monitor_hand_over(struct bt_wire_hello hello, int memfd)
{
    long connection;
    enum bt_call_result result = dial(monitor.size, &connection, NULL);
    if (result != BT_CALL_MADE)
        return result;
    hello.family = monitor.family;
    hello.pid = syscall(SYS_getpid);
    syscall(SYS_prctl, PR_GET_NAME, hello.name, 0L, 0L, 0L);
    union {
        char bytes[CMSG_SPACE(sizeof memfd)];
        struct cmsghdr header;
    } control = {0};
    control.header.cmsg_len = CMSG_LEN(sizeof memfd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    __builtin_memcpy(CMSG_DATA(&control.header), &memfd, sizeof memfd);
    struct iovec part = {&hello, sizeof hello};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    if (syscall(SYS_sendmsg, connection, &message, MSG_NOSIGNAL) != (long)sizeof hello)
        result = BT_CALL_FAILED;
    hang_up(connection);
    return result;
}

enum bt_call_result bt_monitor_ring_doorbell(void)
{
    return knock(monitor.size, NULL);
}
