/* The hotkey, and the notification and sound that tell the user of a capture.
 *
 * Each recording has the desktop that its environment names. The talking to it is done by helper
 * processes, which exist only while something is recorded: so no key but the chord reaches the
 * monitor, and no X server or bus can stall it. Everything here happens on the loop.
 */
#pragma once

#include "daemon/recorder/recorder.h"

struct bt_triggers;

struct bt_trigger_options {
    const char *hotkey; /* `Ctrl+Shift+T`, `F12`, or `none`; NULL for the default */
    bool no_sound;
    bool no_notification;
};

struct bt_hotkey_status {
    const char *backend; /* `x11`, `portal` or `evdev`; "" when no hotkey works */
    char chord[128];     /* "" when no hotkey works */
    /* For the user, and printable: `press Ctrl+Shift+T to save a capture (X11 display :0)`, or why
     * there is no hotkey, and to bind `backtrail trigger`. */
    char advice[1024];
};

/* Whether the text is a value for `hotkey`. The message says what is wrong with it. */
bool bt_hotkey_check(const char *hotkey, struct bt_error *error);

/* A press calls bt_recorder_trigger with "hotkey". Fails only as bt_hotkey_check does. */
struct bt_triggers *bt_triggers_create(uv_loop_t *loop, struct bt_recorder *recorder,
                                       const struct bt_trigger_options *options,
                                       struct bt_error *error);

/* Makes the `ready` calls that are still due. Nothing here may be called afterwards, and the loop
 * must be run to its end. */
void bt_triggers_close(struct bt_triggers *triggers);

typedef void bt_hotkey_ready(void *context, const struct bt_hotkey_status *status);

/* Listens for a recording that has begun and has a ring. `environment` is the program's; with NULL
 * it is read from the process, which suits all but a held program that the monitor launched.
 * `ready` may be NULL. It is called exactly once, after this call has returned: when the hotkey
 * works or is known not to, which takes milliseconds, and at the latest after three seconds. */
void bt_triggers_add(struct bt_triggers *triggers, pid_t pid, const bt_texts *environment,
                     bt_hotkey_ready *ready, void *context);

/* When a recording is over. A pid that was not added is ignored. */
void bt_triggers_remove(struct bt_triggers *triggers, pid_t pid);

/* How things stand now for a recording. */
void bt_triggers_status(const struct bt_triggers *triggers, pid_t pid,
                        struct bt_hotkey_status *status);

/* For the analyzer's own shortcut, which the hotkey may have seen too. False when a press in the
 * last half second has already asked for the capture; otherwise this counts as a press, and the
 * caller triggers. */
bool bt_triggers_claim_press(struct bt_triggers *triggers);

/* Tells the user at the recording's desktop how a save went. Call it for every save. */
void bt_triggers_announce(struct bt_triggers *triggers, const struct bt_saved *saved);
