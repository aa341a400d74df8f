/* The hotkey and the sound, as the monitor's own helper finds them in this session. */
#include "analyzer/cli/doctor/check.h"
#include "common/base/buffer.h"
#include "common/base/paths.h"
#include "common/launch/child.h"
#include "common/launch/program.h"
#include "common/launch/sound_players.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#define PATIENCE_MS 5000

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

/* The helper writes its one report at once: "ready\tCHORD\tWHERE" or "unavailable\tWHY". */
static bool ask_helper(const char *backend, char *report, size_t size, struct bt_error *error)
{
    BT_AUTO_FREE char *helper = bt_path_installed(BT_PRIVATE_LIBRARY_FOLDER "/backtrail-desktop");
    if (!helper)
        return bt_fail(error, "backtrail-desktop is not installed with this program");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return bt_fail_errno(error, errno, "cannot make a pipe");
    BT_AUTO_CLOSE int output = ends[0];
    char *words[] = {helper, "check", (char *)backend};
    struct bt_child_request request = {.arguments = &(bt_texts){words, BT_COUNT_OF(words), 0},
                                       .detached_streams = (int[]){-1, ends[1], -1}};
    struct bt_child child;
    bool started = bt_child_hold(&child, &request, error) && bt_child_release(&child, error);
    close(ends[1]);
    if (!started)
        return false;
    bool is_readable = poll(&(struct pollfd){output, POLLIN, 0}, 1, PATIENCE_MS) > 0;
    ssize_t got = is_readable ? read(output, report, size - 1) : 0;
    kill(child.pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child.pid, NULL, 0));
    report[got > 0 ? got - 1 : 0] = 0;
    return strchr(report, '\t') || bt_fail(error, "there was no answer");
}

static void check_backend(struct bt_check_result *result, const char *backend)
{
    char report[1024];
    struct bt_error error;
    if (!ask_helper(backend, report, sizeof report, &error)) {
        bt_check_conclude(result, false, "%s", error.message);
        return;
    }
    char *rest = report;
    bool is_ready = strcmp(strsep(&rest, "\t"), "ready") == 0;
    const char *first = strsep(&rest, "\t");
    bt_check_conclude(result, is_ready, "%s%s%s", first, rest ? ", through " : "",
                      rest ? rest : "");
}

static void check_x11(struct bt_check_result *result)
{
    result->applies = is_set("DISPLAY");
    if (result->applies)
        check_backend(result, "x11");
    if (result->works && is_set("WAYLAND_DISPLAY"))
        bt_check_conclude(result, true,
                          "through XWayland, and so only while an X11 window has the focus");
}

static void check_portal(struct bt_check_result *result)
{
    result->applies = is_set("WAYLAND_DISPLAY");
    if (result->applies)
        check_backend(result, "portal");
    if (!result->works) {
        result->unlock = "backtrail trigger";
        result->exposes = "Bind that command to a key in the compositor's settings.";
    }
}

/* An X11 session has no use for it, and should not be told to open its keyboard to all. */
static void check_evdev(struct bt_check_result *result)
{
    result->applies = !is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    if (result->applies)
        check_backend(result, "evdev");
    if (strstr(result->detail, "may not be read")) {
        result->unlock = "sudo usermod --append --groups input \"$USER\"";
        result->exposes = "After your next login, every program of yours can read every key that "
                          "anybody types on this machine, passwords included. `backtrail trigger` "
                          "needs no such right.";
    }
}

static void check_sound(struct bt_check_result *result)
{
    BT_AUTO_BUFFER tried = {0};
    result->applies = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    for (size_t i = 0; i < BT_COUNT_OF(bt_sound_players); i++) {
        const char *player = bt_sound_players[i];
        struct bt_error ignored;
        BT_AUTO_FREE char *path = bt_program_find(player, getenv("PATH"), ".", &ignored);
        if (path) {
            bt_check_conclude(result, true, "%s is there to play the sound of a capture", player);
            return;
        }
        bt_buffer_add_format(&tried, "%s%s", i ? ", " : "", player);
    }
    bt_check_conclude(result, false, "no player (%s) is installed; X11's bell is rung",
                      bt_buffer_text(&tried));
    result->unlock = "sudo apt-get install pulseaudio-utils";
}

const struct bt_check bt_desktop_checks[] = {
    {"hotkey_x11", "Hotkey on X11", check_x11},
    {"hotkey_portal", "Hotkey on Wayland", check_portal},
    {"hotkey_evdev", "Hotkey on the console", check_evdev},
    {"sound", "Sound player", check_sound},
    {NULL, NULL, NULL},
};
