#include "daemon/names/helper_process.h"

#include "common/base/clock.h"
#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns 0 or an errno value. */
static int spawn(int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, BT_HELPER_SOCKET);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    /* It must name the monitor's last capture. So it has a group of its own, for Ctrl+C, and does
     * not hear the SIGTERM that a service manager sends to every process. */
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    char *arguments[] = {"backtrail-names", BT_HELPER_ARGUMENT, NULL};
    int failure = posix_spawn(pid, "/proc/self/exe", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool start(struct bt_helper *helper, struct bt_error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return bt_fail_errno(error, errno, "cannot start the process that reads them");
    int failure = spawn(ends[1], &helper->pid);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        helper->pid = 0;
        return bt_fail_errno(error, failure, "cannot start the process that reads them");
    }
    helper->socket = ends[0];
    struct timeval patience = {.tv_sec = BT_HELPER_PATIENCE_SECONDS};
    setsockopt(helper->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(helper->socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return true;
}

void bt_helper_stop(struct bt_helper *helper)
{
    if (!helper->pid)
        return;
    close(helper->socket);
    kill(helper->pid, SIGKILL);
    while (waitpid(helper->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    helper->pid = 0;
}

/* A request fits in the socket's buffer, so it goes whole or not at all. */
static bool send_request(int socket, const struct bt_names_request *request, int fd,
                         const uint8_t *body)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof fd)] = {0};
    struct iovec parts[] = {{(void *)request, sizeof *request}, {(void *)body, request->size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = BT_COUNT_OF(parts)};
    if (fd >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &fd, sizeof fd);
    }
    return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) ==
           (ssize_t)(sizeof *request + request->size);
}

static bool receive(int socket, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(recv(socket, (char *)bytes + done, size - done, 0));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

/* Its CPU time, or -1 while it could run: a busy machine is no reason to give it up. */
static int64_t cpu_time_if_blocked(pid_t pid)
{
    char text[128];
    clockid_t clock;
    bt_file_read_small(text, sizeof text, "/proc/%d/stat", pid);
    return strstr(text, ") R ") || clock_getcpuclockid(pid, &clock) ? -1 : bt_clock_read(clock);
}

/* Sets errno when it fails, to EBUSY or EAGAIN. */
static bool await_reply(const struct bt_helper *helper)
{
    int64_t cpu_time = -1;
    for (int seconds = 1, still = 0;; seconds++) {
        if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){helper->socket, POLLIN, 0}, 1, 1000)))
            return true;
        int64_t before = cpu_time;
        cpu_time = cpu_time_if_blocked(helper->pid);
        still = cpu_time >= 0 && cpu_time == before ? still + 1 : 1;
        bool is_blocked = still >= BT_HELPER_BLOCKED_SECONDS && helper->waiters;
        if (is_blocked || seconds == BT_HELPER_PATIENCE_SECONDS) {
            errno = is_blocked ? EBUSY : EAGAIN;
            return false;
        }
    }
}

bool bt_helper_ask(struct bt_helper *helper, const struct bt_names_request *request, int fd,
                   const uint8_t *body, bt_buffer *reply, struct bt_error *error)
{
    if (!helper->pid && !start(helper, error))
        return false;
    uint32_t size;
    errno = 0;
    if (send_request(helper->socket, request, fd, body) && await_reply(helper) &&
        receive(helper->socket, &size, sizeof size) && size <= BT_MOST_MESSAGE_BYTES) {
        bt_array_resize(reply, size);
        if (receive(helper->socket, reply->items, size))
            return true;
    }
    int code = errno;
    bt_helper_stop(helper);
    if (code == EBUSY)
        return bt_fail_errno(error, EBUSY, "reading them was blocked for %d s",
                             BT_HELPER_BLOCKED_SECONDS);
    if (code == EAGAIN)
        return bt_fail_errno(error, ETIMEDOUT, "reading them took over %d s",
                             BT_HELPER_PATIENCE_SECONDS);
    return bt_fail(error, "the process that reads them crashed or ran out of memory");
}
