/* backtrail-desktop: all that the monitor does with X11, D-Bus, keyboards and sound.
 *
 *     backtrail-desktop listen x11|portal|evdev|lock CHORD
 *     backtrail-desktop check x11|portal|evdev          (for `backtrail doctor`: one report)
 *     backtrail-desktop announce [sound],[notification] saved|failed PROGRAM TEXT
 *
 * It is a process of its own because these libraries block, and read the desktop's address from the
 * environment; and so that other keys than the chord never enter a process that is on the network.
 */
#include "common/base/settings.h"
#include "common/base/text.h"
#include "daemon/triggers/helper/backends.h"
#include "daemon/triggers/helper/report.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANNOUNCING_SECONDS 10

static const struct {
    const char *name;
    bt_listen *listen;
    bt_listen *check; /* must not disturb the user */
} backends[] = {
#if BT_HAS_X11
    {"x11", bt_x11_listen, bt_x11_listen},
#endif
#if BT_HAS_BUS
    {"portal", bt_portal_listen, bt_portal_check},
    {"lock", bt_screen_lock_listen, bt_screen_lock_listen},
#endif
#if BT_HAS_EVDEV
    {"evdev", bt_evdev_listen, bt_evdev_listen},
#endif
    {NULL, NULL, NULL},
};

static int listen_for_chord(const char *name, const char *chord_text, bool only_checks)
{
    /* Had the monitor died before this, the first report fails. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct bt_chord chord;
    struct bt_error error;
    size_t i = 0;
    while (backends[i].name && strcmp(backends[i].name, name) != 0)
        i++;
    if (!backends[i].name)
        bt_error_set(&error, "Backtrail was built without %s support", name);
    else if (bt_chord_parse(chord_text, &chord, &error))
        (only_checks ? backends[i].check : backends[i].listen)(&chord, &error);
    bt_report_unavailable(error.message);
    return EXIT_FAILURE;
}

static int check(const char *name)
{
    BT_AUTO_SETTINGS settings;
    struct bt_error error;
    bt_report_only_once();
    if (!bt_settings_init(&settings, &error))
        bt_report_unavailable(error.message);
    const char *chord = settings.hotkey.text ? settings.hotkey.text : BT_DEFAULT_CHORD;
    if (bt_chord_is_none(chord))
        bt_report_unavailable("the settings turn the hotkey off");
    return listen_for_chord(name, chord, true);
}

static void notify(bool is_failure, const char *program, const char *text)
{
    BT_AUTO_FREE char *name = bt_text_printable(program);
    BT_AUTO_FREE char *title =
        bt_format(is_failure ? "Capture of %s not saved" : "Capture of %s saved", name);
    BT_AUTO_FREE char *body = bt_text_printable(text);
#if BT_HAS_BUS
    bt_notification_show(title, body, is_failure);
#endif
}

static void sound(bool is_failure)
{
    if (bt_sound_play(is_failure))
        return;
#if BT_HAS_X11
    bt_x11_ring_bell(is_failure);
#endif
}

/* A player that hangs goes too. The monitor gives the helper a process group of its own. */
static void on_alarm(int number)
{
    (void)number;
    kill(-getpid(), SIGKILL);
    _exit(EXIT_FAILURE);
}

static int announce(const char *ways, bool is_failure, const char *program, const char *text)
{
    signal(SIGALRM, on_alarm);
    alarm(ANNOUNCING_SECONDS);
    /* Side by side, so that a stalled bus or sound server delays only its own half. */
    if (strstr(ways, "notification") && fork() == 0) {
        notify(is_failure, program, text);
        _exit(EXIT_SUCCESS);
    }
    if (strstr(ways, "sound"))
        sound(is_failure);
    wait(NULL);
    return EXIT_SUCCESS;
}

int main(int count, char **arguments)
{
    close_range(STDERR_FILENO + 1, ~0U, 0);
    if (count == 4 && strcmp(arguments[1], "listen") == 0)
        return listen_for_chord(arguments[2], arguments[3], false);
    if (count == 3 && strcmp(arguments[1], "check") == 0)
        return check(arguments[2]);
    if (count == 6 && strcmp(arguments[1], "announce") == 0)
        return announce(arguments[2], strcmp(arguments[3], "failed") == 0, arguments[4],
                        arguments[5]);
    fputs("backtrail-desktop is started by backtrail-monitor\n", stderr);
    return 2;
}
