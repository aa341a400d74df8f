#include "daemon/launch/attachable.h"

#include "daemon/sources/procfs.h"

#include <sys/stat.h>
#include <unistd.h>

/* The files of a process that is not dumpable are root's, and nobody else can attach to it. */
static bool is_permitted(pid_t pid)
{
    BT_AUTO_FREE char *path = bt_format("%s/proc/%d/stat", bt_system->root, pid);
    struct stat file;
    return geteuid() == 0 || (stat(path, &file) == 0 && file.st_uid == geteuid());
}

static void read_command(struct bt_attachable *process)
{
    char *command = process->command;
    size_t length = sizeof process->command - 1;
    BT_SYSTEM_READ(command, length + 1, "/proc/%d/cmdline", process->pid);
    while (length && !command[length - 1])
        length--;
    for (size_t i = 0; i < length; i++) {
        if (!command[i])
            command[i] = ' ';
    }
}

static int newest_first(const void *left, const void *right)
{
    const struct bt_attachable *a = left, *b = right;
    return a->started != b->started ? BT_COMPARE(b->started, a->started)
                                    : BT_COMPARE(b->pid, a->pid);
}

void bt_list_attachable(bt_attachables *processes)
{
    int64_t booted = bt_system->read_clock(CLOCK_REALTIME) - bt_system->read_clock(CLOCK_BOOTTIME);
    bt_pids pids = {0};
    bt_proc_list_processes(&pids);
    bt_array_for_each(pid, &pids) {
        struct bt_proc_status status;
        /* The kernel's threads and zombies have no memory. */
        if (*pid == getpid() || !is_permitted(*pid) || !bt_proc_read_status(*pid, 0, &status) ||
            !status.has_memory)
            continue;
        struct bt_attachable process = {
            .pid = *pid,
            .parent = status.parent,
            .started = booted + status.started,
            .cpu_time = BT_MAX(bt_proc_cpu_time(*pid), 0),
            .memory = status.resident,
        };
        memcpy(process.name, status.name, sizeof process.name);
        read_command(&process);
        bt_array_push(processes, process);
    }
    bt_array_deinit(&pids);
    bt_array_sort(processes, newest_first);
}
