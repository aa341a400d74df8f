/* The chord on Wayland, through org.freedesktop.portal.GlobalShortcuts.
 *
 * CreateSession and BindShortcuts each answer with a Response signal. In between the desktop may
 * ask the user, who may choose another chord or none; it remembers the choice.
 */
#include "common/base/buffer.h"
#include "common/base/clock.h"
#include "daemon/triggers/helper/backends.h"
#include "daemon/triggers/helper/report.h"

#include <errno.h>
#include <systemd/sd-bus.h>

#define SERVICE "org.freedesktop.portal.Desktop"
#define PATH "/org/freedesktop/portal/desktop"
#define SHORTCUTS "org.freedesktop.portal.GlobalShortcuts"
#define APPLICATION_ID "org.backtrail.Analyzer"
#define WHERE "the desktop's global shortcuts"
#define NO_BUS "there is no session bus"
#define NO_PORTAL "the desktop has no GlobalShortcuts portal"
#define SHORTCUT_ID "capture"
/* Longer than any keyboard's delay before it repeats. */
#define REPEAT_GAP BT_SECOND
/* A desktop that has not answered by then is asking the user. */
#define DIALOG_PATIENCE BT_SECOND

struct portal {
    const struct bt_chord *chord;
    sd_bus *bus;
    char *session;
    int64_t asked;      /* when BindShortcuts was called, until something has been reported */
    int64_t held_since; /* the last activation, until the key goes up */
    bool has_failed;
    struct bt_error *error;
};

static void fail(struct portal *portal, const char *why)
{
    portal->has_failed = true;
    bt_error_set(portal->error, "%s", why);
}

/* Reads an a{sv} up to the value of `key`, and enters it. Without that key it reads all of it. */
static bool enter_value(sd_bus_message *message, const char *key)
{
    if (sd_bus_message_enter_container(message, 'a', "{sv}") <= 0)
        return false;
    while (sd_bus_message_enter_container(message, 'e', "sv") > 0) {
        const char *name = "";
        sd_bus_message_read(message, "s", &name);
        if (strcmp(name, key) == 0)
            return sd_bus_message_enter_container(message, 'v', NULL) > 0;
        if (sd_bus_message_skip(message, "v") < 0 || sd_bus_message_exit_container(message) < 0)
            break;
    }
    return false;
}

/* Reads an a(sa{sv}). Only one shortcut was asked for, so it holds that one or none. */
static void report_binding(struct portal *portal, sd_bus_message *message)
{
    const char *chord = portal->chord->text;
    bool is_bound = sd_bus_message_enter_container(message, 'a', "(sa{sv})") > 0 &&
                    sd_bus_message_enter_container(message, 'r', "sa{sv}") > 0 &&
                    sd_bus_message_skip(message, "s") >= 0;
    if (is_bound && enter_value(message, "trigger_description"))
        sd_bus_message_read(message, "s", &chord);
    /* GNOME words it as a sentence. */
    if (strncmp(chord, "Press ", 6) == 0)
        chord += 6;
    if (is_bound && *chord)
        bt_report_ready(chord, WHERE);
    else
        bt_report_unavailable("the desktop's settings give Backtrail's shortcut no key");
    portal->asked = 0;
}

static void bind_shortcut(struct portal *portal)
{
    BT_AUTO_BUFFER trigger = {0};
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        if (portal->chord->modifiers & 1U << i)
            bt_buffer_add_format(&trigger, "%s+", bt_modifiers[i].portal_name);
    }
    bt_buffer_add_text(&trigger, portal->chord->keysym);
    portal->asked = bt_now();
    if (sd_bus_call_method(portal->bus, SERVICE, PATH, SHORTCUTS, "BindShortcuts", NULL, NULL,
                           "oa(sa{sv})sa{sv}", portal->session,
                           /* one shortcut: */ 1, SHORTCUT_ID, 2, "description", "s",
                           "Save a Backtrail capture", "preferred_trigger", "s",
                           bt_buffer_text(&trigger),
                           /* no parent window: */ "", 1, "handle_token", "s", "bind") < 0)
        fail(portal, "the GlobalShortcuts portal refused the shortcut");
}

/* The portal sends a response to its caller alone, and one request is open at a time. */
static int on_response(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)unused;
    struct portal *portal = context;
    uint32_t refusal = 1;
    const char *session;
    char type;
    sd_bus_message_read(message, "u", &refusal);
    if (refusal || !enter_value(message, portal->session ? "shortcuts" : "session_handle")) {
        fail(portal, "the desktop or its user declined the shortcut");
    } else if (portal->session) {
        report_binding(portal, message);
    } else if (sd_bus_message_peek_type(message, &type, NULL) > 0 && (type == 's' || type == 'o') &&
               sd_bus_message_read_basic(message, type, &session) > 0) {
        portal->session = bt_copy_text(session);
        bind_shortcut(portal);
    } else {
        fail(portal, "the GlobalShortcuts portal gave no session");
    }
    return 0;
}

static int on_shortcut(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)unused;
    struct portal *portal = context;
    const char *session, *member = sd_bus_message_get_member(message);
    if (!portal->session || sd_bus_message_read(message, "o", &session) <= 0 ||
        strcmp(session, portal->session) != 0)
        return 0;
    if (strcmp(member, "ShortcutsChanged") == 0) {
        report_binding(portal, message);
    } else if (strcmp(member, "Deactivated") == 0) {
        portal->held_since = 0;
    } else if (strcmp(member, "Activated") == 0) {
        /* Some desktops repeat this while the key is held, and some never say that it went up. */
        int64_t now = bt_now();
        if (!portal->held_since || now - portal->held_since > REPEAT_GAP)
            bt_report_press(0, NULL);
        portal->held_since = now;
    }
    return 0;
}

static int on_closed(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)message, (void)unused;
    fail(context, "the GlobalShortcuts portal has closed");
    return 0;
}

static bool subscribe(struct portal *portal)
{
    static const char portal_left[] = "type='signal',sender='org.freedesktop.DBus',"
                                      "member='NameOwnerChanged',arg0='" SERVICE "',arg2=''";
    sd_bus *bus = portal->bus;
    return sd_bus_match_signal(bus, NULL, SERVICE, NULL, "org.freedesktop.portal.Request",
                               "Response", on_response, portal) >= 0 &&
           sd_bus_match_signal(bus, NULL, SERVICE, PATH, SHORTCUTS, NULL, on_shortcut, portal) >=
               0 &&
           sd_bus_match_signal(bus, NULL, SERVICE, NULL, "org.freedesktop.portal.Session", "Closed",
                               on_closed, portal) >= 0 &&
           sd_bus_add_match(bus, NULL, portal_left, on_closed, portal) >= 0;
}

static void serve(struct portal *portal)
{
    while (!portal->has_failed) {
        int result = sd_bus_process(portal->bus, NULL);
        if (result == 0 && portal->asked && bt_now() - portal->asked >= DIALOG_PATIENCE) {
            bt_report_unavailable("the desktop is asking you to allow the shortcut");
            portal->asked = 0;
        }
        if (result == 0)
            result = sd_bus_wait(portal->bus,
                                 portal->asked ? DIALOG_PATIENCE / BT_MICROSECOND : UINT64_MAX);
        if (result < 0 && result != -EINTR)
            fail(portal, "the session bus has closed");
    }
}

bool bt_portal_listen(const struct bt_chord *chord, struct bt_error *error)
{
    BT_CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
    if (sd_bus_open_user(&bus) < 0)
        return bt_fail(error, NO_BUS);
    struct portal portal = {.chord = chord, .bus = bus, .error = error};
    if (!subscribe(&portal))
        return bt_fail(error, "the session bus does not answer");
    /* Newer portals want to know who an unsandboxed caller is. Older ones lack the call. */
    sd_bus_call_method(bus, SERVICE, PATH, "org.freedesktop.host.portal.Registry", "Register", NULL,
                       NULL, "sa{sv}", APPLICATION_ID, 0);
    if (sd_bus_call_method(bus, SERVICE, PATH, SHORTCUTS, "CreateSession", NULL, NULL, "a{sv}", 2,
                           "handle_token", "s", "create", "session_handle_token", "s",
                           "backtrail") < 0)
        return bt_fail(error, NO_PORTAL);
    serve(&portal);
    free(portal.session);
    return false;
}

bool bt_portal_check(const struct bt_chord *chord, struct bt_error *error)
{
    BT_CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
    uint32_t version;
    if (sd_bus_open_user(&bus) < 0)
        return bt_fail(error, NO_BUS);
    if (sd_bus_get_property_trivial(bus, SERVICE, PATH, SHORTCUTS, "version", NULL, 'u', &version) <
        0)
        return bt_fail(error, NO_PORTAL);
    bt_report_ready(chord->text, WHERE);
    return true;
}
