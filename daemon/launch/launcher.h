/* Programs that the monitor starts, and how they ended.
 *
 * A launched program gets a session of its own, default signals, the user's desktop, and none of
 * the monitor's descriptors. It runs on unharmed when the monitor exits or is killed. Everything
 * here happens on the loop.
 */
#pragma once

#include "common/base/array.h"

#include <sys/types.h>
#include <uv.h>

struct bt_launcher;

struct bt_launched {
    pid_t pid;
    char program[256];
    int64_t started; /* ns since 1970 */
    int64_t ended;   /* 0 while it runs */
    int wait_status; /* once it has ended */
    /* The last of its standard error, from the start of a line. Raw bytes. */
    char errors[2048];
};

typedef BT_ARRAY(struct bt_launched) bt_launches;

/* Called for each program that was released, also when it is no longer recorded. */
typedef void bt_launch_ended(void *context, const struct bt_launched *launched);

struct bt_launcher *bt_launcher_create(uv_loop_t *loop, bt_launch_ended *ended,
                                       void *context) BT_RETURNS_NONNULL;
/* No callback follows. The loop must be run to its end afterwards. */
void bt_launcher_close(struct bt_launcher *launcher);

/* Fills an empty `environment` for a launch: the monitor's own, then the variables of the user's
 * desktop, then `changes` (NAME=VALUE). Adds a note when there is no desktop. Fails on a change
 * that has no `=`. */
bool bt_launch_environment(const bt_texts *changes, bt_texts *environment, bt_texts *notes,
                           struct bt_error *error);

/* Forks a program that waits before its exec (common/launch/child.h), and gives its pid, or -1.
 * `folder` is taken from the home folder, which NULL and "" stand for. */
pid_t bt_launcher_hold(struct bt_launcher *launcher, const bt_texts *arguments,
                       const bt_texts *environment, const char *folder, struct bt_error *error);

/* One of these follows. When a release fails the process is gone, and no callback comes for it. */
bool bt_launcher_release(struct bt_launcher *launcher, pid_t pid, struct bt_error *error);
void bt_launcher_abandon(struct bt_launcher *launcher, pid_t pid);

/* Appends the programs that still run and the last 16 that ended, in the order of their starts. */
void bt_launcher_list(const struct bt_launcher *launcher, bt_launches *launches);
