#include "daemon/launch/session.h"

#include "common/launch/environment.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *name;
    bool is_per_user; /* the monitor's own value is good when the session has none */
} variables[] = {
    {"DISPLAY", false},          {"XAUTHORITY", false},          {"WAYLAND_DISPLAY", false},
    {"XDG_SESSION_TYPE", false}, {"XDG_CURRENT_DESKTOP", false}, {"DBUS_SESSION_BUS_ADDRESS", true},
    {"XDG_RUNTIME_DIR", true},   {"KDE_SESSION_VERSION", false},
};

static bool is_socket(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISSOCK(status.st_mode);
}

/* The number of a display of this machine, or -1. One that ssh forwards has a host name. */
static long display_number(const char *display)
{
    if (display && strncmp(display, "unix:", 5) == 0)
        display += 4;
    if (!display || display[0] != ':' || !isdigit((unsigned char)display[1]))
        return -1;
    return strtol(display + 1, NULL, 10);
}

static bool has_x11(const bt_texts *environment)
{
    long number = display_number(bt_environment_get(environment, "DISPLAY"));
    BT_AUTO_FREE char *path = bt_format("/tmp/.X11-unix/X%ld", number);
    return number >= 0 && is_socket(path);
}

static bool has_wayland(const bt_texts *environment)
{
    const char *name = bt_environment_get(environment, "WAYLAND_DISPLAY");
    const char *folder = bt_environment_get(environment, "XDG_RUNTIME_DIR");
    if (!name || name[0] == '/' || !folder)
        return name && is_socket(name);
    BT_AUTO_FREE char *path = bt_format("%s/%s", folder, name);
    return is_socket(path);
}

static bool is_remote(const bt_texts *environment)
{
    return bt_environment_get(environment, "SSH_CONNECTION") != NULL;
}

/* How much the environment looks like a desktop's; 0 for not at all. */
static int rate(const bt_texts *candidate, const char *wanted)
{
    const char *display = bt_environment_get(candidate, "DISPLAY");
    const char *authority = bt_environment_get(candidate, "XAUTHORITY");
    if (wanted && (!has_x11(candidate) || display_number(display) != display_number(wanted)))
        return 0;
    if (!has_x11(candidate) && !has_wayland(candidate))
        return 0;
    /* A sandbox names files that exist only inside it. */
    if (authority && access(authority, R_OK) != 0)
        return 0;
    int rating = is_remote(candidate) ? 1 : 16;
    for (size_t i = 0; i < BT_COUNT_OF(variables); i++)
        rating += bt_environment_get(candidate, variables[i].name) != NULL;
    return rating;
}

/* Another home folder makes another machine, with a desktop of its own. */
static bool shares_home(const bt_texts *candidate, const bt_texts *own)
{
    const char *its = bt_environment_get(candidate, "HOME");
    const char *ours = bt_environment_get(own, "HOME");
    return !its || !ours || strcmp(its, ours) == 0;
}

/* Replaces `best` with the environment of each of the user's processes that rates higher. */
static int search_processes(const bt_texts *own, const char *wanted, bt_texts *best)
{
    DIR *processes = opendir("/proc");
    int best_rating = 0;
    for (const struct dirent *entry; processes && (entry = readdir(processes));) {
        struct stat status;
        if (!isdigit((unsigned char)entry->d_name[0]) ||
            fstatat(dirfd(processes), entry->d_name, &status, 0) != 0 || status.st_uid != geteuid())
            continue;
        bt_texts candidate = {0};
        bt_environment_add_process(&candidate, (pid_t)strtol(entry->d_name, NULL, 10));
        int rating = shares_home(&candidate, own) ? rate(&candidate, wanted) : 0;
        if (rating > best_rating) {
            bt_texts_deinit(best);
            *best = candidate;
            best_rating = rating;
        } else {
            bt_texts_deinit(&candidate);
        }
    }
    if (processes)
        closedir(processes);
    return best_rating;
}

bool bt_session_join(bt_texts *environment, const char *wanted)
{
    if (!is_remote(environment) && rate(environment, wanted))
        return true;
    /* Somebody who set DISPLAY=:0 over ssh has chosen the display, and lacks the rest. */
    if (!wanted && has_x11(environment))
        wanted = bt_environment_get(environment, "DISPLAY");
    BT_CLEANUP(bt_texts_deinit) bt_texts session = {0};
    bool found = search_processes(environment, wanted, &session) > 0;
    if (!found && wanted)
        return true;
    for (size_t i = 0; i < BT_COUNT_OF(variables); i++) {
        const char *value = bt_environment_get(&session, variables[i].name);
        if (value || !variables[i].is_per_user)
            bt_environment_set(environment, variables[i].name, value);
    }
    return found;
}
