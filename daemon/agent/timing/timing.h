/* --time and --frame-at: diverting chosen functions of the binaries that a process loads.
 *
 * timing.c notices the binaries and asks the monitor about them (exchange.h). patches.c rewrites a
 * function's first instructions; slots.c changes the GOT slots that lead to one which could not be
 * patched. machine.h tells what happens in a call.
 */
#pragma once

#include <stdbool.h>

struct bt_surroundings;

/* Whether the environment asks for any of this. It may be called before the agent has started. */
bool bt_timing_is_wanted(void);

/* Times what has been loaded so far. */
void bt_timing_start(const struct bt_surroundings *surroundings);

/* From a library's start-up code at `caller`: it and those that came with it are relocated, and
 * have not run. */
void bt_timing_note_load(const void *caller);

bool bt_timing_has_started(void);
/* What dlsym is to return, once it has found `name` in a library. */
void *bt_timing_note_lookup(const char *name, void *found);
