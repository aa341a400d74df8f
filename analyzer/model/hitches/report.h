/* Hitches as plain text for a bug report. */
#pragma once

#include "analyzer/model/hitches.h"

/* Names the capture and the machine, and gives each hitch with its time, thread, explanation and
 * stack. The text is printable, and the caller frees it. */
char *bt_hitches_report(const struct bt_capture *capture, const char *capture_name,
                        const struct bt_hitch *const *hitches, size_t count);
