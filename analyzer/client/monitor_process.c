#include "analyzer/client/monitor_process.h"

#include "analyzer/client/call.h"
#include "common/base/file.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/launch/service.h"
#include "common/link/local.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "backtrail-monitor"

enum {
    COMPLAINT_LIMIT = 64 << 10
};

/* The monitor serves every later command, so what was preloaded for this one, or is meant for
 * a service, stays out of it. It
 * runs in `/`, where a relative HOME would mean another folder. */
static void make_environment(bt_texts *environment, const char *home)
{
    for (char **variable = environ; *variable; variable++)
        if (!bt_text_starts_with(*variable, "LD_PRELOAD=") &&
            !bt_text_starts_with(*variable, "HOME=") && !bt_service_owns_variable(*variable))
            bt_texts_add(environment, *variable);
    bt_array_push(environment, bt_format("HOME=%s", home));
    bt_array_push(environment, NULL);
}

/* 0 or an errno value. */
static int spawn(char *path, char **environment, int complaints, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    char *arguments[] = {path, "--" BT_ON_DEMAND_OPTION, NULL};
    int result = posix_spawn(pid, path, &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return result;
}

bool bt_monitor_process_start(struct bt_error *error)
{
    BT_AUTO_FREE char *path = bt_path_installed(PROGRAM);
    if (!path)
        return bt_fail(error, "cannot start a monitor: " PROGRAM " is not installed beside this "
                              "program; install it there, or start it yourself");
    BT_AUTO_FREE char *home = bt_path_home(error);
    if (!home)
        return false;
    BT_CLEANUP(bt_texts_deinit) bt_texts environment = {0};
    make_environment(&environment, home);

    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return bt_fail_errno(error, errno, "cannot start %s", path);
    BT_AUTO_CLOSE int complaints = ends[0];
    pid_t pid;
    int result = spawn(path, environment.items, ends[1], &pid);
    close(ends[1]);
    if (result != 0)
        return bt_fail_errno(error, result, "cannot start %s", path);

    struct pollfd ready = {complaints, POLLIN, 0};
    if (TEMP_FAILURE_RETRY(poll(&ready, 1, BT_CLIENT_PATIENCE / BT_MILLISECOND)) == 0) {
        waitpid(pid, NULL, WNOHANG);
        return bt_fail_as(error, BT_CLIENT_STALLED,
                          "a new monitor is not ready after %d seconds; is the disk of %s slow?",
                          (int)(BT_CLIENT_PATIENCE / BT_SECOND), home);
    }
    BT_AUTO_BUFFER complaint = {0};
    bool was_read = bt_file_read_from(complaints, PROGRAM, COMPLAINT_LIMIT, &complaint, error);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    if (!was_read || complaint.count == 0)
        return was_read;
    char *text = bt_buffer_text(&complaint);
    text[strcspn(text, "\n")] = 0;
    BT_AUTO_FREE char *shown = bt_text_printable(
        text + (bt_text_starts_with(text, PROGRAM ": ") ? sizeof PROGRAM + 1 : 0));
    return bt_fail(error, "cannot start a monitor: %s", shown);
}

static enum bt_monitor_state thread_state(const char *folder, const char *tid)
{
    char status[256];
    bt_file_read_small(status, sizeof status, "%s/%s/status", folder, tid);
    return strstr(status, "\nState:\tT")   ? BT_MONITOR_STOPPED
           : strstr(status, "\nState:\tR") ? BT_MONITOR_RUNNING
           : strstr(status, "\nState:\tD") ? BT_MONITOR_ON_DISK
                                           : BT_MONITOR_ASLEEP;
}

enum bt_monitor_state bt_monitor_process_state(int pid)
{
    enum bt_monitor_state state = BT_MONITOR_ASLEEP;
    BT_AUTO_FREE char *folder = bt_format("/proc/%d/task", pid);
    DIR *threads = opendir(folder);
    if (!threads)
        return state;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        enum bt_monitor_state found = thread_state(folder, entry->d_name);
        state = BT_MAX(state, found);
    }
    closedir(threads);
    return state;
}
