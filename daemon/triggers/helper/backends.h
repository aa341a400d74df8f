/* The ways of hearing the chord, and of answering it. The environment says which desktop is meant.
 * A function is there only when the build has its libraries (BT_HAS_X11, _BUS and _EVDEV). */
#pragma once

#include "daemon/triggers/chord.h"

/* Reports (report.h) for as long as it can, and then fails with the reason. */
typedef bool bt_listen(const struct bt_chord *chord, struct bt_error *error);

bt_listen bt_x11_listen, bt_portal_listen, bt_evdev_listen;
/* Takes the same steps, short of binding the shortcut, which may open a dialog. */
bt_listen bt_portal_check;

/* Hears no chord: it reports itself ready as "locked" or "unlocked", at each change. */
bt_listen bt_screen_lock_listen;

/* The texts are plain, valid UTF-8. */
void bt_notification_show(const char *title, const char *body, bool is_failure);

/* Returns when the sound is over; false when no player could play it. */
bool bt_sound_play(bool is_failure);
void bt_x11_ring_bell(bool is_failure);
