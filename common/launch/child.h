/* A child process that waits before its exec, so that recording can begin ahead of the program's
 * first instruction. Safe in a process that has threads.
 *
 * The caller is the child's parent, and waits for it after a successful release. If the caller dies
 * first, a child that is still held exits without running anything.
 */
#pragma once

#include "common/base/array.h"

#include <sys/resource.h>
#include <sys/types.h>

struct bt_child_request {
    /* The first is looked up in the PATH of `environment`, as a shell would do it. */
    const bt_texts *arguments;
    const bt_texts *environment; /* NAME=VALUE, all of it; NULL for the caller's */
    const char *folder;          /* NULL for the caller's */
    pid_t tracer;                /* who may read the child's memory under Yama; 0 for nobody */
    /* NULL: the child shares the caller's terminal, inheritable descriptors, ignored signals and
     * signal mask, as they are at bt_child_hold. Otherwise it gets a session of its own, default
     * signals, and only these three descriptors as 0, 1 and 2 (-1 for /dev/null). */
    const int *detached_streams;
    const struct rlimit *descriptor_limit; /* NULL for the caller's */
};

struct bt_child {
    pid_t pid;
    int channel;
    char *path;
};

/* Forks. A missing program (code ENOENT), one that may not be run (EACCES) and a bad folder fail
 * here, leaving no child. After success, call bt_child_release or bt_child_abandon. */
bool bt_child_hold(struct bt_child *child, const struct bt_child_request *request,
                   struct bt_error *error);

/* Returns once the exec has happened. When that fails, says why (a missing interpreter, a program
 * for another machine), and the child has been reaped. `pid` stays set. */
bool bt_child_release(struct bt_child *child, struct bt_error *error);

/* Whether the program is there and may be run; if not, fails as bt_child_hold does. */
bool bt_child_check(const struct bt_child_request *request, struct bt_error *error);

/* Runs the program in place of the caller, which it inherits everything from. Of the request only
 * the arguments, the environment and the tracer count. Returns only to say why that failed. */
void bt_child_become(const struct bt_child_request *request, struct bt_error *error);

/* Ends and reaps a held child. */
void bt_child_abandon(struct bt_child *child);
