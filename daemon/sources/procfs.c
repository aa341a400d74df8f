#include "daemon/sources/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LARGEST_LIST = 8 << 20,
    LONGEST_STATUS = 1024,
    PAGE_OF_TEXT = 4096,
    LONGEST_VMSTAT = 8 * PAGE_OF_TEXT,
};

static void list_numbers(const char *folder, bt_pids *numbers)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
            bt_array_push(numbers, (pid_t)strtol(entry->d_name, NULL, 10));
    }
    closedir(listing);
}

void bt_proc_list_processes(bt_pids *pids)
{
    BT_AUTO_FREE char *folder = bt_format("%s/proc", bt_system->root);
    list_numbers(folder, pids);
}

void bt_proc_list_threads(pid_t pid, bt_pids *tids)
{
    BT_AUTO_FREE char *folder = bt_format("%s/proc/%d/task", bt_system->root, pid);
    list_numbers(folder, tids);
}

void bt_proc_list_family(pid_t pid, bt_pids *family)
{
    /* Not every kernel has /proc/PID/task/TID/children, so ask every process for its parent. */
    bt_pids all = {0}, parents = {0};
    bt_proc_list_processes(&all);
    bt_array_for_each(other, &all) {
        struct bt_proc_status status;
        bt_array_push(&parents, bt_proc_read_status(*other, 0, &status) ? status.parent : 0);
    }
    size_t next = family->count;
    bt_array_push(family, pid);
    for (; next < family->count; next++) {
        for (size_t i = 0; i < parents.count; i++) {
            if (parents.items[i] == family->items[next] && all.items[i] != getpid())
                bt_array_push(family, all.items[i]);
        }
    }
    bt_array_deinit(&all);
    bt_array_deinit(&parents);
}

void bt_proc_read_arguments(pid_t pid, bt_texts *arguments)
{
    BT_AUTO_FREE char *path = bt_format("%s/proc/%d/cmdline", bt_system->root, pid);
    BT_AUTO_BUFFER contents = {0};
    if (!bt_file_read(path, LARGEST_LIST, &contents, &(struct bt_error){0}))
        return;
    const char *text = bt_buffer_text(&contents);
    for (size_t start = 0; start < contents.count; start += strlen(text + start) + 1)
        bt_texts_add(arguments, text + start);
}

static bool lives_in_group(pid_t pid, pid_t group)
{
    struct bt_proc_status status;
    if (getpgid(pid) != group || !bt_proc_read_status(pid, 0, &status))
        return false;
    if (status.state != 'Z')
        return true;
    /* That is only its first thread's state. */
    bt_pids threads = {0};
    bt_proc_list_threads(pid, &threads);
    bool has_others = threads.count > 1;
    bt_array_deinit(&threads);
    return has_others;
}

pid_t bt_proc_find_in_group(pid_t group, pid_t likely)
{
    if (likely && lives_in_group(likely, group))
        return likely;
    pid_t found = 0;
    bt_pids all = {0};
    bt_proc_list_processes(&all);
    for (size_t i = 0; i < all.count && !found; i++)
        found = lives_in_group(all.items[i], group) ? all.items[i] : 0;
    bt_array_deinit(&all);
    return found;
}

void bt_proc_file_deinit(struct bt_proc_file *file)
{
    if (file->is_open)
        close(file->fd);
    file->is_open = false;
}

/* The kernel gives out the lowest free number. */
bool bt_descriptor_can_be_spared(int fd)
{
    return fd < sysconf(_SC_OPEN_MAX) / 2;
}

/* With a `pid` of 0, one of the machine's. */
static bool read_file(struct bt_proc_file *file, pid_t pid, const char *name, char *text,
                      size_t size)
{
    if (!file->is_open) {
        BT_AUTO_FREE char *path = pid ? bt_format("%s/proc/%d/%s", bt_system->root, pid, name)
                                      : bt_format("%s/proc/%s", bt_system->root, name);
        file->fd = open(path, O_RDONLY | O_CLOEXEC);
    }
    file->is_open = file->fd >= 0;
    ssize_t got = file->is_open ? TEMP_FAILURE_RETRY(pread(file->fd, text, size - 1, 0)) : -1;
    text[got < 0 ? 0 : got] = 0;
    return got >= 0;
}

pid_t bt_proc_newest_pid(struct bt_proc_file *file)
{
    char text[128];
    read_file(file, 0, "loadavg", text, sizeof text);
    const char *last = strrchr(text, ' ');
    return last ? (pid_t)strtol(last, NULL, 10) : 0;
}

static bool parse_status(char *text, struct bt_proc_status *status)
{
    /* Numbered as in proc(5). */
    enum {
        PARENT = 4,
        MINOR_FAULTS = 10,
        CHILD_MINOR_FAULTS,
        MAJOR_FAULTS,
        CHILD_MAJOR_FAULTS,
        CHILD_USER_TICKS = 16,
        CHILD_SYSTEM_TICKS,
        START_TICKS = 22,
        VIRTUAL_SIZE,
        RESIDENT_PAGES,
        PROCESSOR = 39,
        EXIT_CODE = 52,
    };
    /* The name may itself hold spaces and parentheses. */
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end || name_end < name || strlen(name_end) < 4)
        return false;
    uint64_t fields[EXIT_CODE + 1] = {0};
    char *next = name_end + 3;
    for (size_t i = PARENT; i <= EXIT_CODE; i++)
        fields[i] = strtoull(next, &next, 10);

    *status = (struct bt_proc_status){
        .state = name_end[2],
        .parent = (pid_t)fields[PARENT],
        .faults = fields[MINOR_FAULTS] + fields[CHILD_MINOR_FAULTS] + fields[MAJOR_FAULTS] +
                  fields[CHILD_MAJOR_FAULTS],
        .children_cpu_time = (int64_t)(fields[CHILD_USER_TICKS] + fields[CHILD_SYSTEM_TICKS]) *
                             (BT_SECOND / sysconf(_SC_CLK_TCK)),
        .started = (int64_t)fields[START_TICKS] * (BT_SECOND / sysconf(_SC_CLK_TCK)),
        .resident = fields[RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
        .has_memory = fields[VIRTUAL_SIZE] != 0,
        .cpu = (int)fields[PROCESSOR],
        .wait_status = (int)fields[EXIT_CODE],
    };
    snprintf(status->name, sizeof status->name, "%.*s", (int)(name_end - name - 1), name + 1);
    return true;
}

bool bt_proc_read_status(pid_t pid, pid_t tid, struct bt_proc_status *status)
{
    char text[LONGEST_STATUS];
    return (tid ? BT_SYSTEM_READ(text, sizeof text, "/proc/%d/task/%d/stat", pid, tid)
                : BT_SYSTEM_READ(text, sizeof text, "/proc/%d/stat", pid)) &&
           parse_status(text, status);
}

bool bt_proc_poll_status(struct bt_proc_file *file, pid_t pid, struct bt_proc_status *status)
{
    char text[LONGEST_STATUS];
    return read_file(file, pid, "stat", text, sizeof text) && parse_status(text, status);
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);
    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

bool bt_proc_read_io(struct bt_proc_file *file, pid_t pid, struct bt_proc_io *io)
{
    char text[512];
    if (!read_file(file, pid, "io", text, sizeof text))
        return false;
    *io = (struct bt_proc_io){
        number_after(text, "rchar:"),
        number_after(text, "wchar:"),
        number_after(text, "\nread_bytes:"),
        number_after(text, "\nwrite_bytes:"),
    };
    return true;
}

int64_t bt_proc_cpu_time(pid_t pid)
{
    /* The kernel's encoding. clock_getcpuclockid gives the same, for one more system call. */
    return bt_system->read_clock((clockid_t)(~(unsigned)pid << 3 | 2));
}

bool bt_proc_maps_other_file(pid_t pid, uint64_t start, uint64_t end, const char *path)
{
    BT_AUTO_FREE char *folder = bt_format("%s/proc/%d/map_files", bt_system->root, pid);
    BT_AUTO_FREE char *link = bt_format("%s/%" PRIx64 "-%" PRIx64, folder, start, end);
    char target[PATH_MAX];
    ssize_t size = readlink(link, target, sizeof target - 1);
    if (size < 0)
        return errno == ENOENT && access(folder, F_OK) == 0;
    target[size] = 0;
    size_t length = strlen(path);
    return strncmp(target, path, length) != 0 || (target[length] && target[length] != ' ');
}

static bool read_clock_offset(pid_t pid, int64_t *offset)
{
    char text[128], *next;
    if (!BT_SYSTEM_READ(text, sizeof text, "/proc/%d/timens_offsets", pid) || !text[0])
        return false;
    int64_t seconds = strtoll(text + strcspn(text, " "), &next, 10);
    *offset = seconds * BT_SECOND + strtoll(next, NULL, 10);
    return true;
}

bool bt_proc_read_clock_offset(pid_t pid, int64_t *offset)
{
    int64_t theirs, own;
    if (!read_clock_offset(pid, &theirs) || !read_clock_offset(getpid(), &own))
        return false;
    *offset = theirs - own;
    return true;
}

/* The files of a private process are root's, but so are those of any thread that is exiting. */
static enum bt_proc_sleep judge_refusal(pid_t pid, pid_t tid, int code)
{
    struct bt_proc_status status;
    if (code == EACCES && bt_proc_read_status(pid, tid, &status) && status.has_memory)
        return BT_PROC_PRIVATE;
    return code == EPERM ? BT_PROC_FORBIDDEN : BT_PROC_UNKNOWN;
}

enum bt_proc_sleep bt_proc_read_sleep(pid_t pid, pid_t tid, struct bt_proc_call *call)
{
    /* "running", or a call's number and arguments (-1 and none in a page fault), then sp and pc. */
    char text[256];
    if (!BT_SYSTEM_READ(text, sizeof text, "/proc/%d/task/%d/syscall", pid, tid))
        return judge_refusal(pid, tid, errno);
    if (text[0] == 'r')
        return BT_PROC_AWAKE;
    *call = (struct bt_proc_call){.number = strtol(text, NULL, 10)};
    size_t count = 0;
    for (char *next = strchr(text, ' '); next; next = strchr(next + 1, ' ')) {
        call->sp = call->pc;
        call->pc = strtoull(next, NULL, 16);
        if (count < BT_COUNT_OF(call->arguments))
            call->arguments[count++] = call->pc;
    }
    return call->sp && call->pc ? BT_PROC_ASLEEP : BT_PROC_UNKNOWN;
}

bool bt_proc_read_machine_ticks(struct bt_proc_file *file, uint64_t *busy, uint64_t *total)
{
    enum {
        IDLE = 3,
        WAITING_FOR_IO,
        COUNTED_FIELDS = 8 /* the guest times repeat the user's */
    };
    char text[256];
    if (!read_file(file, 0, "stat", text, sizeof text) || strncmp(text, "cpu ", 4) != 0)
        return false;
    *busy = *total = 0;
    char *next = text + 4;
    for (int field = 0; field < COUNTED_FIELDS; field++) {
        uint64_t ticks = strtoull(next, &next, 10);
        *total += ticks;
        *busy += field == IDLE || field == WAITING_FOR_IO ? 0 : ticks;
    }
    return true;
}

uint64_t bt_proc_count_memory_kills(struct bt_proc_file *file)
{
    /* The kernel gives a page at a time, and makes the lines only as they are asked for. */
    char text[LONGEST_VMSTAT];
    read_file(file, 0, "vmstat", text, PAGE_OF_TEXT);
    for (size_t used = strlen(text); file->is_open && used + PAGE_OF_TEXT <= sizeof text;) {
        const char *line = strstr(text, "\noom_kill ");
        if (line && strchr(line + 1, '\n'))
            break;
        ssize_t got = pread(file->fd, text + used, PAGE_OF_TEXT - 1, (off_t)used);
        if (got <= 0)
            break;
        text[used += (size_t)got] = 0;
    }
    return number_after(text, "\noom_kill ");
}

char *bt_proc_processor_name(void)
{
    char text[2048];
    BT_SYSTEM_READ(text, sizeof text, "/proc/cpuinfo");
    const char *line = strstr(text, "model name"), *name = line ? strstr(line, ": ") : NULL;
    if (name)
        return bt_format("%.*s", (int)strcspn(name + 2, "\n"), name + 2);
    /* ARM boards name themselves in the device tree instead. */
    BT_SYSTEM_READ(text, sizeof text, "/proc/device-tree/model");
    return bt_copy_text(text);
}
