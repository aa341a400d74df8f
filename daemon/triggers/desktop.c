#include "daemon/triggers/desktop.h"

#include "common/base/sanitized.h"
#include "common/base/text.h"
#include "common/launch/environment.h"

#define BY_COMMAND "to save a capture run `backtrail trigger`"
#define WITHOUT_HOTKEY BY_COMMAND ", or bind that command to a key in your desktop or compositor"

static const char *const desktop_variables[] = {
    "DISPLAY", "XAUTHORITY",   "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR",
    "HOME",    "PULSE_SERVER", "PIPEWIRE_REMOTE", "XDG_CURRENT_DESKTOP",      "KDE_SESSION_VERSION",
};

static bool has(const bt_texts *variables, const char *name)
{
    const char *value = bt_environment_get(variables, name);
    return value && *value;
}

static bool is_wayland(const bt_texts *variables)
{
    return has(variables, "WAYLAND_DISPLAY");
}

static bool is_x11(const bt_texts *variables)
{
    return has(variables, "DISPLAY") && !is_wayland(variables);
}

static bool has_xwayland(const bt_texts *variables)
{
    return has(variables, "DISPLAY") && is_wayland(variables);
}

/* The best comes first. helper/main.c has a row for each name. */
static const struct backend {
    const char *name;
    bool (*applies)(const bt_texts *variables); /* NULL for anywhere */
    const char *caveat;                         /* NULL for none */
} backends[] = {
    {"x11", is_x11, NULL},
    {"portal", is_wayland, NULL},
    {"evdev", NULL, NULL},
    {"x11", has_xwayland,
     "under Wayland that works only while an X11 window has the focus, so for other programs "
     "bind `backtrail trigger` to a key in the compositor"},
};

#define BACKEND_COUNT BT_COUNT_OF(backends)

struct bt_desktop {
    uv_loop_t *loop;
    bt_texts variables;
    bt_texts environment;
    const char *chord;
    struct bt_listener_callbacks callbacks;
    struct bt_listener *listeners[BACKEND_COUNT];
};

void bt_desktop_variables(const bt_texts *environment, bt_texts *variables)
{
    for (size_t i = 0; i < BT_COUNT_OF(desktop_variables); i++)
        bt_environment_set(variables, desktop_variables[i],
                           bt_environment_get(environment, desktop_variables[i]));
}

static void stop_listener(struct bt_desktop *desktop, size_t index)
{
    bt_listener_stop(desktop->listeners[index]);
    desktop->listeners[index] = NULL;
}

static void on_changed(void *context);

static void on_pressed(void *context, const struct bt_press *press)
{
    const struct bt_desktop *desktop = context;
    desktop->callbacks.pressed(desktop->callbacks.context, press);
}

/* Runs every backend up to the first that is ready or may be about to be, and none behind it. */
static void settle(struct bt_desktop *desktop)
{
    const struct bt_listener_callbacks callbacks = {on_changed, on_pressed, desktop};
    bool is_needed = desktop->chord != NULL;
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        if (!is_needed || (backends[i].applies && !backends[i].applies(&desktop->variables))) {
            stop_listener(desktop, i);
            continue;
        }
        if (!desktop->listeners[i])
            desktop->listeners[i] = bt_listener_start(
                desktop->loop, backends[i].name, desktop->chord, &desktop->environment, &callbacks);
        unsigned stage = bt_listener_state(desktop->listeners[i])->stage;
        is_needed = stage == BT_LISTENER_UNAVAILABLE || stage == BT_LISTENER_ENDED;
    }
}

static void on_changed(void *context)
{
    struct bt_desktop *desktop = context;
    settle(desktop);
    desktop->callbacks.changed(desktop->callbacks.context);
}

struct bt_desktop *bt_desktop_create(uv_loop_t *loop, bt_texts *variables, const char *chord,
                                     const struct bt_listener_callbacks *callbacks)
{
    struct bt_desktop *desktop = bt_new(struct bt_desktop);
    *desktop = (struct bt_desktop){
        .loop = loop, .variables = *variables, .chord = chord, .callbacks = *callbacks};
    *variables = (bt_texts){0};
    bt_desktop_variables(&desktop->variables, &desktop->environment);
    bt_environment_set(&desktop->environment, "PATH", getenv("PATH"));
    if (BT_SANITIZED) {
        bt_environment_set(&desktop->environment, "ASAN_OPTIONS", getenv("ASAN_OPTIONS"));
        bt_environment_set(&desktop->environment, "TSAN_OPTIONS", getenv("TSAN_OPTIONS"));
    }
    settle(desktop);
    return desktop;
}

void bt_desktop_destroy(struct bt_desktop *desktop)
{
    for (size_t i = 0; i < BACKEND_COUNT; i++)
        stop_listener(desktop, i);
    bt_texts_deinit(&desktop->variables);
    bt_texts_deinit(&desktop->environment);
    free(desktop);
}

bool bt_desktop_is(const struct bt_desktop *desktop, const bt_texts *variables)
{
    bt_array_for_each(variable, variables) {
        if (!bt_texts_contain(&desktop->variables, *variable))
            return false;
    }
    return variables->count == desktop->variables.count;
}

const bt_texts *bt_desktop_environment(const struct bt_desktop *desktop)
{
    return &desktop->environment;
}

bool bt_desktop_has_display(const struct bt_desktop *desktop)
{
    return is_x11(&desktop->variables) || is_wayland(&desktop->variables);
}

void bt_desktop_retry(struct bt_desktop *desktop)
{
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        const struct bt_listener *listener = desktop->listeners[i];
        if (listener && bt_listener_state(listener)->stage == BT_LISTENER_ENDED)
            stop_listener(desktop, i);
    }
    settle(desktop);
}

bool bt_desktop_status(const struct bt_desktop *desktop, struct bt_hotkey_status *status)
{
    *status = (struct bt_hotkey_status){.backend = "", .advice = WITHOUT_HOTKEY};
    /* On a board or in a service, only a keyboard that works is worth a word. */
    bool is_headless = desktop && !bt_desktop_has_display(desktop);
    if (is_headless)
        snprintf(status->advice, sizeof status->advice, BY_COMMAND);
    if (!desktop || !desktop->chord)
        return true;
    BT_CLEANUP(bt_texts_deinit) bt_texts said = {0};
    BT_AUTO_BUFFER reasons = {0};
    for (size_t i = 0; i < BACKEND_COUNT; i++) {
        if (!desktop->listeners[i])
            continue;
        const struct bt_listener_state *state = bt_listener_state(desktop->listeners[i]);
        if (state->stage == BT_LISTENER_STARTING) {
            if (!is_headless)
                snprintf(status->advice, sizeof status->advice,
                         "the hotkey is not ready yet; " WITHOUT_HOTKEY);
            return false;
        }
        if (state->stage == BT_LISTENER_READY) {
            status->backend = backends[i].name;
            memcpy(status->chord, state->chord, sizeof status->chord);
            BT_AUTO_BUFFER caveat = {0};
            if (backends[i].caveat)
                bt_buffer_add_format(&caveat, "; %s (%s)", backends[i].caveat,
                                     bt_buffer_text(&reasons));
            snprintf(status->advice, sizeof status->advice, "press %s to save a capture (%s)%.600s",
                     state->chord, state->text, bt_buffer_text(&caveat));
            return true;
        }
        if (!bt_texts_contain(&said, state->text))
            bt_buffer_add_format(&reasons, "%s%s", reasons.count ? "; " : "", state->text);
        bt_texts_add(&said, state->text);
    }
    if (!is_headless)
        snprintf(status->advice, sizeof status->advice,
                 "no hotkey works here (%.800s); " WITHOUT_HOTKEY, bt_buffer_text(&reasons));
    return true;
}
