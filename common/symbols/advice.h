/* How to get the names of a binary that has none. */
#pragma once

#include "common/capture/capture.h"

/* A sentence, for the caller to free. `command` is how the front end names a capture later. The
 * binary's package is given when this machine has the same build from dpkg, which takes some tens
 * of milliseconds to find out. */
char *bt_advise_on_names(const struct bt_capture *capture, uint32_t binary,
                         const char *command) BT_RETURNS_NONNULL;
