/* The requests that describe, trigger and stop recordings; requests.h has their handlers. */
#pragma once

#include "daemon/server/state.h"

/* Borrows from both. */
Bt__Wire__Recording bt_wire_from_recording(const struct bt_recording_status *status,
                                           const struct bt_hotkey_status *hotkey);
