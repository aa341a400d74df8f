#include "daemon/sources/scheduling.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static bool read_file(struct bt_proc_file *file, pid_t pid, pid_t tid, const char *name, char *text,
                      size_t size)
{
    bool was_open = file->is_open;
    if (!was_open) {
        BT_AUTO_FREE char *path =
            bt_format("%s/proc/%d/task/%d/%s", bt_system->root, pid, tid, name);
        file->fd = open(path, O_RDONLY | O_CLOEXEC);
        file->is_open = file->fd >= 0;
    }
    ssize_t got = file->is_open ? pread(file->fd, text, size - 1, 0) : -1;
    text[got < 0 ? 0 : got] = 0;
    if (got <= 0 || (!was_open && !bt_descriptor_can_be_spared(file->fd)))
        bt_proc_file_deinit(file);
    return got > 0;
}

bool bt_schedule_totals_read(struct bt_proc_file *file, pid_t pid, pid_t tid,
                             struct bt_schedule_totals *totals)
{
    char text[96], *next;
    if (!read_file(file, pid, tid, "schedstat", text, sizeof text))
        return false;
    totals->running = strtoll(text, &next, 10);
    totals->waiting = strtoll(next, NULL, 10);
    return true;
}

/* The last number on the line that begins with the label, or 0. */
static uint64_t last_number(const char *text, const char *label, int base)
{
    const char *line = strstr(text, label);
    if (!line)
        return 0;
    const char *tab = memrchr(line + 1, '\t', strcspn(line + 1, "\n"));
    return tab ? strtoull(tab + 1, NULL, base) : 0;
}

bool bt_task_status_poll(struct bt_proc_file *file, pid_t pid, pid_t tid,
                         struct bt_task_status *status)
{
    static const char name_label[] = "Name:\t", state_label[] = "\nState:\t";
    char text[8192];
    if (!read_file(file, pid, tid, "status", text, sizeof text))
        return false;
    const char *name = text + strlen(name_label), *state = strstr(text, state_label);
    if (!state || state < name)
        return false;
    *status = (struct bt_task_status){
        .state = state[strlen(state_label)],
        .inner_tid = (pid_t)last_number(text, "\nNSpid:", 10),
        .sleeps = last_number(text, "\nvoluntary_ctxt_switches:", 10),
        .preemptions = last_number(text, "\nnonvoluntary_ctxt_switches:", 10),
        .library_size = last_number(text, "\nVmLib:", 10),
        .blocked_signals = last_number(text, "\nSigBlk:", 16),
        .filters = (uint32_t)last_number(text, "\nSeccomp_filters:", 10),
    };
    if (!status->filters)
        status->filters = last_number(text, "\nSeccomp:", 10) != 0;
    int length = (int)BT_MIN(strcspn(name, "\n"), sizeof status->name - 1);
    snprintf(status->name, sizeof status->name, "%.*s", length, name);
    return true;
}

bool bt_task_status_read(pid_t pid, pid_t tid, struct bt_task_status *status)
{
    BT_CLEANUP(bt_proc_file_deinit) struct bt_proc_file file = {0};
    return bt_task_status_poll(&file, pid, tid, status);
}

void bt_task_list_children(pid_t pid, pid_t tid, bt_pids *children)
{
    char text[4096];
    if (!BT_SYSTEM_READ(text, sizeof text, "/proc/%d/task/%d/children", pid, tid))
        return;
    /* Each is followed by a space, so one that the buffer cut is left out. */
    for (char *next = text, *end; *next; next = end + 1) {
        long child = strtol(next, &end, 10);
        if (*end != ' ')
            break;
        bt_array_push(children, (pid_t)child);
    }
}
