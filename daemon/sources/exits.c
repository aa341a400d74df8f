#include "daemon/sources/exits.h"

#include "daemon/sources/procfs.h"

#include <sys/ioctl.h>

/* The first version of the kernel's struct pidfd_info, which older headers lack. */
struct process_info {
    uint64_t mask;
    uint64_t control_group;
    uint32_t ids[11];
    int32_t wait_status;
};

#define GET_INFO _IOWR(0xff, 11, struct process_info)
#define INFO_HAS_EXIT 8

int bt_exit_watch(pid_t pid)
{
    int watch = bt_system->open_pidfd(pid);
    if (watch >= 0 && !bt_descriptor_can_be_spared(watch))
        bt_close_pointer(&watch);
    return watch;
}

static int read_from_watch(int watch)
{
    struct process_info info = {.mask = INFO_HAS_EXIT};
    return watch >= 0 && ioctl(watch, GET_INFO, &info) == 0 && info.mask & INFO_HAS_EXIT
               ? info.wait_status
               : -1;
}

int bt_exit_read_status(pid_t pid, int watch)
{
    /* In this order, since the parent may wait in between. */
    struct bt_proc_status status;
    bool is_there = bt_proc_read_status(pid, 0, &status);
    int final = read_from_watch(watch);
    return final == -1 && is_there ? status.wait_status : final;
}
