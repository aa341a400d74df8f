/* Finds the user's desktop session, which a monitor that was started over ssh, by cron or before
 * the login is no part of. The session's own processes know where it is. */
#pragma once

#include "common/base/array.h"

/* Sets the variables that lead to the desktop, or to the X display `wanted` unless that is NULL.
 * False when there is none; a display that is forwarded or gone has then been removed. */
bool bt_session_join(bt_texts *environment, const char *wanted);
