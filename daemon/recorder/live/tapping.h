/* When a recording has a tap, and when that goes to the loop. For the drain thread. */
#pragma once

#include "daemon/recorder/live/tap.h"
#include "daemon/recorder/tracking/recording.h"

/* Drops the recording's tap. When it is watched, it gets one that begins with its past. */
void bt_recording_set_tap(struct bt_recording *recording, bool is_watched, int64_t now);

/* At the end of each pass. Gives the tap when it is due, and otherwise NULL. Another takes its
 * place, unless it is the last. */
struct bt_tap *bt_recording_take_tap(struct bt_recording *recording, int64_t now, bool is_last);

/* The ring has the samples of every moment after this; 0 when it keeps none. */
int64_t bt_recording_held_from(const struct bt_recording *recording);
