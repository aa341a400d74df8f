/* All that the recorder takes from the machine: the clocks, /proc and /sys, the kernel's rings and
 * the agents'. The monitor has Linux's. A test puts in its own, and replays stored input. */
#pragma once

#include "common/base/clock.h"
#include "common/base/file.h"
#include "daemon/sources/cpus.h"

#include <sys/types.h>

struct bt_address_space;
struct bt_agent_offer;
struct bt_agent_socket;
struct bt_image_cache;
struct perf_event_attr;

struct bt_system {
    const char *root; /* goes before each path in /proc and /sys */

    /* In ns; -1 when there is no such clock. */
    int64_t (*read_clock)(clockid_t clock);
    /* Until `epoll` has an event, or until that time; INT64_MAX is never. False for the time. */
    bool (*wait)(int epoll, int64_t until);
    /* Makes it an event of `epoll` that `fd` is readable, or ends that. */
    void (*watch)(int epoll, int fd, bool is_watched);

    void (*list_online_cpus)(bt_cpus *cpus);
    /* Reads up to the first page that cannot be read. Returns how many bytes that gave. */
    size_t (*read_memory)(pid_t pid, uint64_t address, void *bytes, size_t size);
    /* See bt_address_space_read. */
    bool (*read_mappings)(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                          struct bt_error *error);

    /* -1 before Linux 5.3. */
    int (*open_pidfd)(pid_t pid);

    /* perf_event_open, close-on-exec, and ioctl and read on its descriptor. */
    int (*perf_open)(struct perf_event_attr *attributes, pid_t pid, int cpu);
    int (*perf_control)(int fd, unsigned long request, uintptr_t argument);
    ssize_t (*perf_read)(int fd, void *bytes, size_t size);

    /* See bt_agent_socket_next. */
    bool (*next_offer)(struct bt_agent_socket *socket, struct bt_agent_offer *offer);
};

/* Change it only while there is no recorder. */
extern const struct bt_system *bt_system;

static inline int64_t bt_system_now(void)
{
    return bt_system->read_clock(CLOCK_MONOTONIC);
}

/* bt_file_read_small, under the root. The path's format must be a literal. */
#define BT_SYSTEM_READ(text, size, path, ...)                                                      \
    bt_file_read_small(text, size, "%s" path, bt_system->root, ##__VA_ARGS__)
