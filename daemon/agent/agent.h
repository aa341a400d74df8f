/* The agent's life in a process: start-up, fork and exit.
 *
 * Rules for all of this folder. The agent is a guest: it prints nothing, keeps no descriptor,
 * starts no thread, waits for nobody (but see timing/), and leaves errno alone. What it cannot do
 * safely, it does not do. What a mark or a sample can reach takes no lock and no heap memory, since
 * it may run inside a signal handler or the program's own malloc. Its system calls all go through
 * system/calls.h.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define BT_EXPORT __attribute__((visibility("default")))

/* Before a `return` whose call must be a jump. GCC makes it one unasked; Clang on i386 does not. */
#ifdef __clang__
#define BT_BY_JUMP __attribute__((musttail))
#else
#define BT_BY_JUMP
#endif
/* The model that never calls into the dynamic linker. */
#define BT_PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))
#define BT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define BT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

static inline uint32_t bt_lesser(uint32_t one, uint32_t other)
{
    return one < other ? one : other;
}

static inline void bt_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Puts errno back at the end of the scope. */
#define BT_KEEP_ERRNO __attribute__((cleanup(bt_restore_errno), unused)) int kept_errno_ = errno

/* The constructors of other libraries run before the agent's, so whatever they can reach calls this
 * first. Only the first call does anything. */
void bt_agent_start(void);

/* False where LD_PRELOAD was dropped and a dlopen brought the agent in. No call to libc then passes
 * its hooks, so it would learn of no seccomp filter and no thread. */
bool bt_agent_is_preloaded(void);

/* The child of a bare clone() has run no fork handler. This does the work, if it is one. */
void bt_agent_catch_up(void);

/* Whether this is the child of a vfork, which must leave its parent's agent alone. */
bool bt_is_borrowing_memory(void);
