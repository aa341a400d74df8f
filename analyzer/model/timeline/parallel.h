/* Spreads the work that delays a first picture over the machine's CPUs. */
#pragma once

#include <stddef.h>

/* Calls `job` once for each index below `count`, in any order and on any thread, and returns when
 * all are done. The caller's thread takes part, so this cannot fail. */
void bt_run_in_parallel(size_t count, void (*job)(void *context, size_t index), void *context);
