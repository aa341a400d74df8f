/* Which processes have windows on an X display, and which of them has the keyboard.
 *
 * The server is asked who each client is (X-Resource). _NET_WM_PID would not do: plain Xlib
 * programs do not set it, and in a container it is a pid of another namespace.
 */
#pragma once

#include "daemon/triggers/helper/report.h"

#include <xcb/xcb.h>

/* 0 when it is unknown, or no window has the focus. */
pid_t bt_x11_focus_owner(xcb_connection_t *connection, xcb_window_t root);

/* Appends each once. A minimised window counts. */
void bt_x11_window_owners(xcb_connection_t *connection, xcb_window_t root, bt_pids *owners);
