/* What a listening helper tells the monitor: lines of tab-separated fields on standard output.
 *
 *     ready        CHORD  WHERE
 *     unavailable  WHY
 *     press        FOCUS OWNER...    (pids, with spaces between them)
 *
 * Texts are printable, so they hold no tabs or line ends.
 */
#pragma once

#include "common/base/array.h"

#include <sys/types.h>

typedef BT_ARRAY(pid_t) bt_pids;

/* Makes the process exit after its next report. */
void bt_report_only_once(void);

void bt_report_ready(const char *chord, const char *where);
/* The helper may carry on, and become ready later. */
void bt_report_unavailable(const char *why);
/* `focus` is 0 and `owners` NULL when windows are not known. */
void bt_report_press(pid_t focus, const bt_pids *owners);
