/* A desktop notification, through org.freedesktop.Notifications on the session bus. */
#include "common/base/buffer.h"
#include "daemon/triggers/helper/backends.h"

#include <systemd/sd-bus.h>

#define SERVICE "org.freedesktop.Notifications"
#define PATH "/org/freedesktop/Notifications"
#define SERVERS_CHOICE (-1)
#define SAVED_MILLISECONDS 4000

static bool takes_markup(sd_bus *bus)
{
    BT_CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
    if (sd_bus_call_method(bus, SERVICE, PATH, SERVICE, "GetCapabilities", NULL, &reply, "") < 0 ||
        sd_bus_message_enter_container(reply, 'a', "s") < 0)
        return true;
    for (const char *capability; sd_bus_message_read(reply, "s", &capability) > 0;) {
        if (strcmp(capability, "body-markup") == 0)
            return true;
    }
    return false;
}

static void add_as_markup(bt_buffer *markup, const char *text)
{
    for (; *text; text++) {
        if (strchr("&<>", *text))
            bt_buffer_add_text(markup, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
        else
            bt_buffer_add(markup, text, 1);
    }
}

void bt_notification_show(const char *title, const char *body, bool is_failure)
{
    BT_CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
    if (sd_bus_open_user(&bus) < 0)
        return;
    BT_AUTO_BUFFER markup = {0};
    add_as_markup(&markup, body);
    sd_bus_call_method(bus, SERVICE, PATH, SERVICE, "Notify", NULL, NULL, "susssasa{sv}i",
                       "Backtrail", 0, is_failure ? "dialog-error" : "media-record", title,
                       takes_markup(bus) ? bt_buffer_text(&markup) : body,
                       /* no actions, and one hint: */ 0, 1, "suppress-sound", "b", true,
                       is_failure ? SERVERS_CHOICE : SAVED_MILLISECONDS);
}
