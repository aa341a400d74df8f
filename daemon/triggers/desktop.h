/* A place where recorded programs run: an X11 or Wayland session, or a console.
 *
 * It tries the ways of hearing the hotkey in order, and keeps to the first that works. When that
 * one stops working the next is tried, and a better one takes over whenever it becomes ready.
 */
#pragma once

#include "daemon/triggers/listener.h"
#include "daemon/triggers/triggers.h"

struct bt_desktop;

/* Appends those of a program's variables that say which desktop it is on. */
void bt_desktop_variables(const bt_texts *environment, bt_texts *variables);

/* Takes over `variables`. `chord` is NULL for no hotkey, and must outlive the desktop. `changed`
 * says that the status may have. The callbacks must not destroy the desktop. */
struct bt_desktop *bt_desktop_create(uv_loop_t *loop, bt_texts *variables, const char *chord,
                                     const struct bt_listener_callbacks *callbacks);
void bt_desktop_destroy(struct bt_desktop *desktop);

/* Whether these are its variables. */
bool bt_desktop_is(const struct bt_desktop *desktop, const bt_texts *variables);
/* For a helper. */
const bt_texts *bt_desktop_environment(const struct bt_desktop *desktop);
bool bt_desktop_has_display(const struct bt_desktop *desktop);

/* Gives the ways that have ended another try. */
void bt_desktop_retry(struct bt_desktop *desktop);

/* False while it is not yet known whether the hotkey works. `desktop` may be NULL. */
bool bt_desktop_status(const struct bt_desktop *desktop, struct bt_hotkey_status *status);
