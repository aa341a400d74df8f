/* The chord on Wayland, through org.freedesktop.portal.GlobalShortcuts.
 *
 * Each request answers with a Response signal. During BindShortcuts the desktop may ask the user,
 * who may choose another chord or none; it remembers the choice. docs/hotkey.md has a table of how
 * the desktops differ.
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
/* The portal takes only an id whose .desktop file is installed. */
#define APPLICATION_ID "org.backtrail.Monitor"
#define WHERE "the desktop's global shortcuts"
#define SHORTCUT_ID "capture"
/* Longer than any keyboard's delay before it repeats. */
#define REPEAT_GAP BT_SECOND
/* A desktop that has not answered by then is asking the user. */
#define DIALOG_PATIENCE BT_SECOND
#define RESPONSE_CANCELLED 1

struct portal {
    const struct bt_chord *chord;
    bool only_checks;
    sd_bus *bus;
    sd_bus_error registration; /* not set when the portal knows our id */
    char *session;
    /* For the one request that is open. `results` is at its a{sv}. */
    void (*on_answer)(struct portal *portal, uint32_t code, sd_bus_message *results);
    int64_t asked;      /* when BindShortcuts was called, until something has been reported */
    int64_t held_since; /* the last activation, until the key goes up */
    bool is_ready;
    bool has_failed;
    struct bt_error *error;
};

#define FAIL(portal, ...) ((portal)->has_failed = true, bt_error_set((portal)->error, __VA_ARGS__))

static bool variable_has(const char *name, const char *text)
{
    const char *value = getenv(name);
    return value && strstr(value, text);
}

static bool is_missing(const sd_bus_error *error)
{
    return sd_bus_error_has_name(error, SD_BUS_ERROR_SERVICE_UNKNOWN) ||
           sd_bus_error_has_name(error, SD_BUS_ERROR_UNKNOWN_METHOD) ||
           sd_bus_error_has_name(error, SD_BUS_ERROR_UNKNOWN_INTERFACE);
}

static void request(struct portal *portal, __typeof__(portal->on_answer) on_answer,
                    const char *method, const char *types, ...)
{
    BT_CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
    va_list values;
    va_start(values, types);
    portal->on_answer = on_answer;
    int result = sd_bus_call_methodv(portal->bus, SERVICE, PATH, SHORTCUTS, method, &error, NULL,
                                     types, values);
    va_end(values);
    if (result >= 0)
        return;
    const char *why = error.message ? error.message : error.name;
    if (is_missing(&error))
        FAIL(portal, "the desktop has no GlobalShortcuts portal");
    else if (portal->registration.message && !is_missing(&portal->registration))
        FAIL(portal,
             "the portal refuses Backtrail (%s) unless " APPLICATION_ID
             ".desktop is in one of the desktop's application folders (%s)",
             why, portal->registration.message);
    else
        FAIL(portal, "the portal refused %s: %s", method, why);
}

/* ---- What the desktop says is bound. ---- */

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

/* Reads an a(sa{sv}), which holds our one shortcut or none. Returns the desktop's words for its
 * key, which may be empty; NULL for none. */
static const char *read_binding(sd_bus_message *message)
{
    const char *description = "";
    if (sd_bus_message_enter_container(message, 'a', "(sa{sv})") <= 0 ||
        sd_bus_message_enter_container(message, 'r', "sa{sv}") <= 0 ||
        sd_bus_message_skip(message, "s") < 0)
        return NULL;
    if (enter_value(message, "trigger_description"))
        sd_bus_message_read(message, "s", &description);
    return description;
}

static const char *binding_in(sd_bus_message *results)
{
    return enter_value(results, "shortcuts") ? read_binding(results) : NULL;
}

/* Hyprland chooses no key, and never tells whether its user has. */
static void say_what_to_bind(const struct portal *portal)
{
    BT_AUTO_BUFFER modifiers = {0};
    for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
        if (portal->chord->modifiers & 1U << i)
            bt_buffer_add_format(&modifiers, "%s%s", modifiers.count ? " " : "",
                                 bt_modifiers[i].name);
    }
    BT_AUTO_FREE char *advice = bt_format(
        "Hyprland gives the shortcut a key only if hyprland.conf has `bind = %s, %s, global, %s`",
        bt_buffer_text(&modifiers), portal->chord->keysym,
        sd_bus_error_is_set(&portal->registration) ? "NAME`, with the name from `hyprctl "
                                                     "globalshortcuts"
                                                   : APPLICATION_ID ":" SHORTCUT_ID);
    bt_report_unavailable(advice);
}

static void report_binding(struct portal *portal, const char *description)
{
    portal->asked = 0;
    portal->is_ready = description && *description;
    if (portal->is_ready) {
        BT_AUTO_FREE char *chord = bt_chord_from_description(description);
        bt_report_ready(chord, WHERE);
    } else if (variable_has("XDG_CURRENT_DESKTOP", "Hyprland")) {
        say_what_to_bind(portal);
    } else {
        bt_report_unavailable("the desktop's settings give Backtrail's shortcut no key");
    }
}

/* ---- The requests, from the last to the first. ---- */

static void list_shortcuts(struct portal *portal, __typeof__(portal->on_answer) on_answer,
                           const char *token)
{
    request(portal, on_answer, "ListShortcuts", "oa{sv}", portal->session, 1, "handle_token", "s",
            token);
}

static void on_listed_again(struct portal *portal, uint32_t code, sd_bus_message *results)
{
    (void)code;
    report_binding(portal, binding_in(results));
}

/* GNOME 48 sends any code with a success, and KDE 6.4.0 to 6.4.3 a success without results. */
static void on_bound(struct portal *portal, uint32_t code, sd_bus_message *results)
{
    const char *binding = binding_in(results);
    if (binding)
        report_binding(portal, binding);
    else if (code == 0)
        list_shortcuts(portal, on_listed_again, "list_again");
    else if (code == RESPONSE_CANCELLED)
        FAIL(portal, "the desktop's dialog for the shortcut was cancelled");
    else
        FAIL(portal, "the desktop did not bind the shortcut, and gave no reason");
}

/* KDE opens System Settings at each BindShortcuts until 6.3, and needs none for a shortcut that it
 * lists. Later it lists one that is dead until it is bound. Its own service has version 2 from 6.5
 * on; the portal's version does not tell. */
static bool needs_binding_anew(sd_bus *bus)
{
    static const char kde[] = "org.freedesktop.impl.portal.desktop.kde";
    uint32_t version;
    return sd_bus_get_name_creds(bus, kde, 0, NULL) >= 0 &&
           sd_bus_get_property_trivial(bus, kde, PATH,
                                       "org.freedesktop.impl.portal.GlobalShortcuts", "version",
                                       NULL, 'u', &version) >= 0 &&
           version >= 2;
}

static void on_listed(struct portal *portal, uint32_t code, sd_bus_message *results)
{
    (void)code;
    const char *binding = binding_in(results);
    if (binding && (portal->only_checks || !needs_binding_anew(portal->bus))) {
        report_binding(portal, binding);
    } else if (portal->only_checks && variable_has("XDG_CURRENT_DESKTOP", "Hyprland")) {
        say_what_to_bind(portal);
    } else if (portal->only_checks) {
        bt_report_ready(portal->chord->text, WHERE ", where it may first ask you to allow it");
    } else {
        BT_AUTO_BUFFER trigger = {0};
        for (unsigned i = 0; i < BT_MODIFIER_COUNT; i++) {
            if (portal->chord->modifiers & 1U << i)
                bt_buffer_add_format(&trigger, "%s+", bt_modifiers[i].portal_name);
        }
        bt_buffer_add_text(&trigger, portal->chord->keysym);
        portal->asked = bt_now();
        request(portal, on_bound, "BindShortcuts", "oa(sa{sv})sa{sv}", portal->session,
                /* one shortcut: */ 1, SHORTCUT_ID, 2, "description", "s",
                "Save a Backtrail capture", "preferred_trigger", "s", bt_buffer_text(&trigger),
                /* no parent window: */ "", 1, "handle_token", "s", "bind");
    }
}

static void on_created(struct portal *portal, uint32_t code, sd_bus_message *results)
{
    const char *session;
    char type;
    if (code == 0 && enter_value(results, "session_handle") &&
        sd_bus_message_peek_type(results, &type, NULL) > 0 && (type == 's' || type == 'o') &&
        sd_bus_message_read_basic(results, type, &session) > 0) {
        portal->session = bt_copy_text(session);
        list_shortcuts(portal, on_listed, "list");
    } else {
        FAIL(portal, "the GlobalShortcuts portal gave no session");
    }
}

/* ---- Signals. ---- */

/* The portal sends a response to its caller alone. */
static int on_response(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)unused;
    struct portal *portal = context;
    uint32_t code;
    if (sd_bus_message_read(message, "u", &code) > 0)
        portal->on_answer(portal, code, message);
    return 0;
}

static void on_activated(struct portal *portal)
{
    if (!portal->is_ready)
        bt_report_ready("the key that you bound", WHERE);
    portal->is_ready = true;
    /* Some desktops repeat this while the key is held, and some never say that it went up. */
    int64_t now = bt_now();
    if (!portal->held_since || now - portal->held_since > REPEAT_GAP)
        bt_report_press(0, NULL);
    portal->held_since = now;
}

static int on_shortcut(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)unused;
    struct portal *portal = context;
    const char *session, *member = sd_bus_message_get_member(message);
    if (!portal->session || sd_bus_message_read(message, "o", &session) <= 0 ||
        strcmp(session, portal->session) != 0)
        return 0;
    if (strcmp(member, "ShortcutsChanged") == 0)
        report_binding(portal, read_binding(message));
    else if (strcmp(member, "Deactivated") == 0)
        portal->held_since = 0;
    else if (strcmp(member, "Activated") == 0)
        on_activated(portal);
    return 0;
}

static int on_closed(sd_bus_message *message, void *context, sd_bus_error *unused)
{
    (void)message, (void)unused;
    FAIL((struct portal *)context, "the GlobalShortcuts portal has closed");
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
            FAIL(portal, "the session bus has closed");
    }
}

static bool use_portal(const struct bt_chord *chord, bool only_checks, struct bt_error *error)
{
    if (variable_has("KDE_SESSION_VERSION", "5"))
        return bt_fail(error, "KDE 5's portal ignores the shortcuts that it is given");
    BT_CLEANUP(sd_bus_flush_close_unrefp) sd_bus *bus = NULL;
    if (sd_bus_open_user(&bus) < 0)
        return bt_fail(error, "there is no session bus");
    struct portal portal = {.chord = chord, .only_checks = only_checks, .bus = bus, .error = error};
    if (!subscribe(&portal))
        return bt_fail(error, "the session bus does not answer");
    /* On KDE, the end of a second session would take the key from the first. */
    if (only_checks && sd_bus_get_name_creds(bus, APPLICATION_ID, 0, NULL) >= 0)
        bt_report_ready(chord->text, WHERE ", in use now: `backtrail status` gives the key");
    if (!only_checks)
        sd_bus_request_name(bus, APPLICATION_ID, SD_BUS_NAME_QUEUE);
    sd_bus_call_method(bus, SERVICE, PATH, "org.freedesktop.host.portal.Registry", "Register",
                       &portal.registration, NULL, "sa{sv}", APPLICATION_ID, 0);
    request(&portal, on_created, "CreateSession", "a{sv}", 2, "handle_token", "s", "create",
            "session_handle_token", "s", "backtrail");
    serve(&portal);
    free(portal.session);
    sd_bus_error_free(&portal.registration);
    return false;
}

bool bt_portal_listen(const struct bt_chord *chord, struct bt_error *error)
{
    return use_portal(chord, false, error);
}

bool bt_portal_check(const struct bt_chord *chord, struct bt_error *error)
{
    return use_portal(chord, true, error);
}
