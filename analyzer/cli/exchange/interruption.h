/* Lets Ctrl+C cancel the writing of a file, so that its half-written temporary is removed. */
#pragma once

#include "common/base/progress.h"

/* The terminal's progress, which cancels once SIGINT, SIGTERM or SIGHUP has come. A second signal
 * ends the process at once. */
const struct bt_progress *bt_interruption_begin(const char *label);

/* Clears the progress. If a signal came, the process now ends by it. */
void bt_interruption_end(void);
