/* Whether the user's screen is locked, as logind has it. Desktops throttle what is not seen. */
#include "common/base/memory.h"
#include "daemon/triggers/helper/backends.h"
#include "daemon/triggers/helper/report.h"

#include <errno.h>
#include <systemd/sd-bus.h>

#define SERVICE "org.freedesktop.login1"
/* The caller's session; for a monitor outside any, the user's graphical one. */
#define SESSION "/org/freedesktop/login1/session/auto"
#define USER "/org/freedesktop/login1/user/self"

/* A monitor that was started over ssh is in a session of its own, which is never locked. */
static bool read_lock(sd_bus *bus, int *is_locked)
{
    BT_CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
    const char *id = "", *path = NULL;
    if (sd_bus_get_property(bus, SERVICE, USER, SERVICE ".User", "Display", NULL, &reply, "(so)") >=
        0)
        sd_bus_message_read(reply, "(so)", &id, &path);
    return sd_bus_get_property_trivial(bus, SERVICE, *id ? path : SESSION, SERVICE ".Session",
                                       "LockedHint", NULL, 'b', is_locked) >= 0;
}

static int on_changed(sd_bus_message *message, void *has_changed, sd_bus_error *error)
{
    (void)message, (void)error;
    *(bool *)has_changed = true;
    return 0;
}

bool bt_screen_lock_listen(const struct bt_chord *chord, struct bt_error *error)
{
    (void)chord;
    BT_CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
    bool has_changed = true;
    if (sd_bus_open_system(&bus) < 0 ||
        sd_bus_match_signal(bus, NULL, SERVICE, NULL, "org.freedesktop.DBus.Properties",
                            "PropertiesChanged", on_changed, &has_changed) < 0)
        return bt_fail(error, "there is no system bus");
    for (int result = 0; result >= 0 || result == -EINTR;) {
        int is_locked = 0;
        if (has_changed && !read_lock(bus, &is_locked))
            return bt_fail(error, "logind knows no desktop of this user");
        if (has_changed)
            bt_report_ready("", is_locked ? "locked" : "unlocked");
        has_changed = false;
        result = sd_bus_process(bus, NULL);
        if (result == 0)
            result = sd_bus_wait(bus, UINT64_MAX);
    }
    return bt_fail(error, "the system bus has closed");
}
