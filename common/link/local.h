/* Where this machine's monitor is found: a private folder with its lock, socket and log.
 *
 * The folder follows from the home folder alone, whatever XDG variables a session sets, so that ssh
 * and cron find the monitor that the desktop started. Its name holds the machine's id, because a
 * home may be shared between hosts and a socket works on one only.
 *
 * While the system's unit runs a monitor for the user, its folder in /run takes the place of that.
 * A service thus needs no home.
 */
#pragma once

#include "common/base/error.h"

#include <sys/types.h>

/* The option that `backtrail-monitor` is given when a client starts it. */
#define BT_ON_DEMAND_OPTION "on-demand"

/* The path of `name` in that folder, which with `create` is made if need be. NULL on failure. */
char *bt_local_path(const char *name, bool create, struct bt_error *error);

/* A descriptor that holds the one monitor's lock, or -1. The code is EWOULDBLOCK when it is taken.
 */
int bt_local_lock(struct bt_error *error);

/* For the holder of the lock: a non-blocking listening socket, in place of a stale one; or -1. */
int bt_local_listen(struct bt_error *error);

/* A non-blocking socket that is connected to a monitor of the same user, or -1. The code is
 * ECONNREFUSED when none listens, and EAGAIN when it is too busy just now. */
int bt_local_connect(struct bt_error *error);

/* Whether the other end of a Unix socket is this same user. */
bool bt_local_peer_is_us(int socket, pid_t *pid);
