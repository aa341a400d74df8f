/* Programs that the monitor starts, and how they ended.
 *
 * A launched program gets a session of its own, default signals, the user's desktop, and none of
 * the monitor's descriptors. It runs on unharmed when the monitor exits or is killed. Everything
 * here happens on the loop.
 */
#pragma once

#include "common/base/buffer.h"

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

/* Called for each program that was released, also when it is no longer recorded. No callback may
 * close the launcher. */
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
 * `folder` is taken from the home folder, which NULL and "" stand for. `order` is the caller's
 * description of this launch, of which a copy is kept for bt_launcher_clear. */
pid_t bt_launcher_hold(struct bt_launcher *launcher, const bt_texts *arguments,
                       const bt_texts *environment, const char *folder, const bt_buffer *order,
                       struct bt_error *error);

/* One of these follows. When a release fails the process is gone, and no callback comes for it. */
bool bt_launcher_release(struct bt_launcher *launcher, pid_t pid, struct bt_error *error);
void bt_launcher_abandon(struct bt_launcher *launcher, pid_t pid);

/* These two take a program of bt_launcher_list, by its pid and its `started`; with 0 for that, the
 * latest with the pid. They fail with ESRCH for any other. Signals go to its process group, also
 * when only descendants are left in it, and never to a later group of the same number. */

/* Sends SIGTERM, or SIGKILL. Nothing is sent when all of it has ended. */
bool bt_launcher_end(struct bt_launcher *launcher, pid_t pid, int64_t started, bool by_force,
                     struct bt_error *error);

/* With an error when it could not be ended, or when the launcher is being closed. */
typedef void bt_launch_cleared(void *context, const bt_buffer *order, const struct bt_error *error);

/* Ends it, by force after 5 s, and calls back from the loop once its whole group is gone. */
bool bt_launcher_clear(struct bt_launcher *launcher, pid_t pid, int64_t started,
                       bt_launch_cleared *cleared, void *context, struct bt_error *error);

/* Appends the programs that still run and the last 16 that ended, in the order of their starts. */
void bt_launcher_list(const struct bt_launcher *launcher, bt_launches *launches);
