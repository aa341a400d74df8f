/* Makes a recording of a program as it is now, for the feeds to fill. */
#pragma once

#include "daemon/recorder/recorder.h"
#include "daemon/recorder/tracking/recording.h"

/* `recording` has its images, its unwinder and its ring's listener, and is otherwise zero. Fails,
 * with nothing to undo, when there is no such process. */
bool bt_recording_init(struct bt_recording *recording, const struct bt_recording_request *request,
                       struct bt_error *error);
void bt_recording_deinit(struct bt_recording *recording);
