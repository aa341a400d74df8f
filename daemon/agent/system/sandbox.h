/* What the process's seccomp filters leave the agent to do. All but bt_sandbox_start is
 * async-signal-safe.
 *
 * A filter that is installed through libc is seen, and judged against each row of calls.h. One that
 * was there at the exec is taken to allow what the program before did not find it to forbid. Any
 * other cannot be read, so it forbids everything. Filters belong to threads, but all of this is
 * kept for the process.
 */
#pragma once

#include "daemon/agent/system/calls.h"
#include "daemon/agent/wire.h"

#include <linux/filter.h>

/* What /proc/thread-self/status tells. */
struct bt_surroundings {
    uint32_t filters;
    uint32_t threads;        /* 0 when it is not known */
    uint64_t caught_signals; /* by the kernel's word, which differs under an emulator */
    uint64_t blocked_signals;
    bool has_shadow_stack;
    bool has_tracer;
};

/* Forbids what BT_VARIABLE_FORBIDDEN does. Call it before any system call that may come before the
 * agent's start, or without one. */
void bt_sandbox_inherit(void);

/* Before the first system call of the agent's start. */
void bt_sandbox_start(struct bt_surroundings *found);

/* Looks for a filter that came unseen. Call it before a run of calls that comes long after the
 * last. It opens a file for some microseconds. */
void bt_sandbox_look(void);

/* Sees less, but opens nothing, where another thread might be counting on a descriptor's number. */
void bt_sandbox_glance(void);

/* Whether a filter that was seen forbids the call, and not mere caution. */
bool bt_sandbox_forbids(enum bt_call call);

/* The filters that are accounted for. */
uint32_t bt_sandbox_known_filters(void);

/* Why calls are forbidden, when any are. */
enum bt_wire_obstacle bt_sandbox_obstacle(void);

/* These stand around the program's own calls, and pause or resume the sampler. */

/* It gives up new privileges, as it must before a filter. All stops until the filter is seen. */
void bt_sandbox_expect_filter(void);
/* What followed shows that the program has asked for something else, such as Landlock. */
void bt_sandbox_expect_nothing(void);
/* The calls that the filter would not let through. */
uint64_t bt_sandbox_judge(const struct sock_fprog *filter);
/* These calls are about to be forbidden. Returns what bt_sandbox_undo needs if that fails. */
uint64_t bt_sandbox_forbid(uint64_t calls);
void bt_sandbox_undo(uint64_t before);
/* The same in the child of a vfork, which changes nothing but the environment. */
void bt_sandbox_forbid_after_exec(uint64_t calls);
/* Brings BT_VARIABLE_FORBIDDEN up to date, in place, in an environment that is about to be used. */
void bt_sandbox_hand_on(char *const *environment);
