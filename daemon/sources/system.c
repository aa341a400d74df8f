#include "daemon/sources/system.h"

#include "common/unwind/address_space.h"
#include "daemon/sources/agent_socket.h"

#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * BT_SECOND + now.tv_nsec : -1;
}

static bool wait_for_event(int epoll, int64_t until)
{
    /* BT_MAX would read the clock twice, and a negative timeout is for ever. */
    int64_t now = bt_system_now(), left = BT_MAX(until - now, 0);
    int timeout = until == INT64_MAX ? -1 : (int)((left + BT_MILLISECOND - 1) / BT_MILLISECOND);
    struct epoll_event events[16];
    return epoll_wait(epoll, events, (int)BT_COUNT_OF(events), timeout) != 0;
}

static void watch(int epoll, int fd, bool is_watched)
{
    epoll_ctl(epoll, is_watched ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd,
              &(struct epoll_event){.events = EPOLLIN});
}

static size_t read_memory(pid_t pid, uint64_t address, void *bytes, size_t size)
{
    struct iovec ours = {bytes, size}, theirs = {(void *)(uintptr_t)address, size};
    ssize_t got = process_vm_readv(pid, &ours, 1, &theirs, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

static int open_pidfd(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static int perf_open(struct perf_event_attr *attributes, pid_t pid, int cpu)
{
    return (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static int perf_control(int fd, unsigned long request, uintptr_t argument)
{
    return ioctl(fd, request, argument);
}

static const struct bt_system linux_system = {
    .root = "",
    .read_clock = read_clock,
    .wait = wait_for_event,
    .watch = watch,
    .list_online_cpus = bt_cpus_list_online,
    .read_memory = read_memory,
    .read_mappings = bt_address_space_read,
    .open_pidfd = open_pidfd,
    .perf_open = perf_open,
    .perf_control = perf_control,
    .perf_read = read,
    .next_offer = bt_agent_socket_next,
};

const struct bt_system *bt_system = &linux_system;
