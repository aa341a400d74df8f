/* Zones, marked with backtrail.h or by -finstrument-functions.
 *
 * longjmp skips the ends of zones, and so does an exception in code that clang instrumented. Such a
 * zone is ended at the thread's next mark that shows its stack frame to be gone.
 */
#pragma once

#include "daemon/agent/backtrail.h"

uint64_t bt_zone_begin(struct backtrail_site_1 *site, const char *name, int is_literal);
void bt_zone_end(uint64_t token);

struct bt_marker;

/* For names that come from no place in the source. */
extern struct backtrail_site_1 bt_no_site;

/* An explicit zone is not tied to a scope: a script's, or an ITT task. It lasts until it is closed,
 * or a zone around it is. It is named after `function`, unless that is NULL. Returns its token, or
 * 0 when it is too deep. */
uint64_t bt_zone_begin_explicit(struct bt_marker *marker, const char *name, const void *function);

/* Of the open zone with that token, or for 0 of the innermost one that is no instrumented call. The
 * marker's own depth when there is none. */
uint32_t bt_zone_depth(const struct bt_marker *marker, uint64_t token);

/* The compiler's hooks. libc has empty ones, so an instrumented program links without the agent. */
void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);
