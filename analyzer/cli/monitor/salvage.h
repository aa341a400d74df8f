/* What a monitor that died had written of a `backtrail record`. */
#pragma once

#include <sys/types.h>

/* Finds that monitor's unfinished file for `program` beside `output`, and names it OUTPUT.partial.
 * Returns its path, which the caller frees; or NULL when nothing had been written. */
char *bt_salvage_record(const char *output, pid_t monitor, pid_t program);
