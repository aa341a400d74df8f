/* Zones, marked with backtrail.h or by -finstrument-functions.
 *
 * longjmp skips the ends of zones, and so does an exception in code that clang instrumented. Such a
 * zone is ended at the thread's next mark that shows its stack frame to be gone.
 */
#pragma once

#include "daemon/agent/backtrail.h"

uint64_t bt_zone_begin(struct backtrail_site_1 *site, const char *name, int is_literal);
void bt_zone_end(uint64_t token);

/* The compiler's hooks. libc has empty ones, so an instrumented program links without the agent. */
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
