#include "daemon/launch/launcher.h"

#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/launch/child.h"
#include "common/launch/environment.h"
#include "daemon/launch/error_tail.h"
#include "daemon/launch/session.h"

#include <sys/wait.h>

#define ENDINGS_KEPT 16

struct launch {
    struct bt_launched launched;
    struct bt_child child;
    struct bt_error_tail *tail;
    enum {
        HELD,
        RUNNING,
        ENDED,
        FORGOTTEN, /* and waiting for its descendants to close the standard error */
    } state;
};

struct bt_launcher {
    uv_signal_t child_signal;
    BT_ARRAY(struct launch *) launches;
    bt_launch_ended *ended;
    void *context;
};

/* The monitor raises its own, and a program that uses select() must not inherit that. */
static struct rlimit first_descriptor_limit;

__attribute__((constructor)) static void read_descriptor_limit(void)
{
    getrlimit(RLIMIT_NOFILE, &first_descriptor_limit);
}

static struct launch *find(const struct bt_launcher *launcher, pid_t held)
{
    bt_array_for_each(launch, &launcher->launches) {
        if ((*launch)->state == HELD && (*launch)->child.pid == held)
            return *launch;
    }
    return NULL;
}

static void forget_oldest_endings(struct bt_launcher *launcher)
{
    for (;;) {
        struct launch *oldest = NULL;
        size_t count = 0;
        bt_array_for_each(launch, &launcher->launches) {
            if ((*launch)->state != ENDED)
                continue;
            count++;
            if (!oldest || (*launch)->launched.ended < oldest->launched.ended)
                oldest = *launch;
        }
        if (count <= ENDINGS_KEPT)
            return;
        oldest->state = FORGOTTEN;
    }
}

static void free_forgotten(struct bt_launcher *launcher)
{
    for (size_t i = launcher->launches.count; i-- > 0;) {
        struct launch *launch = launcher->launches.items[i];
        if (launch->state == FORGOTTEN && bt_error_tail_is_over(launch->tail)) {
            bt_error_tail_close(launch->tail);
            free(launch);
            bt_array_remove(&launcher->launches, i, 1);
        }
    }
}

static struct bt_launched describe(const struct launch *launch)
{
    struct bt_launched launched = launch->launched;
    bt_error_tail_read(launch->tail, launched.errors, sizeof launched.errors);
    return launched;
}

/* Waits by pid, since the monitor's other children belong to other modules. */
static void on_child_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct bt_launcher *launcher = signal->data;
    /* By index: the callback may launch another, or close the launcher. */
    for (size_t i = 0; i < launcher->launches.count; i++) {
        struct launch *launch = launcher->launches.items[i];
        if (launch->state != RUNNING ||
            waitpid(launch->child.pid, &launch->launched.wait_status, WNOHANG) <= 0)
            continue;
        launch->state = ENDED;
        launch->launched.ended = bt_clock_read(CLOCK_REALTIME);
        struct bt_launched launched = describe(launch);
        launcher->ended(launcher->context, &launched);
    }
    forget_oldest_endings(launcher);
    free_forgotten(launcher);
}

struct bt_launcher *bt_launcher_create(uv_loop_t *loop, bt_launch_ended *ended, void *context)
{
    struct bt_launcher *launcher = bt_new(struct bt_launcher);
    *launcher =
        (struct bt_launcher){.child_signal.data = launcher, .ended = ended, .context = context};
    uv_signal_init(loop, &launcher->child_signal);
    uv_signal_start(&launcher->child_signal, on_child_signal, SIGCHLD);
    return launcher;
}

static void on_closed(uv_handle_t *signal)
{
    free(signal->data);
}

void bt_launcher_close(struct bt_launcher *launcher)
{
    bt_array_for_each(launch, &launcher->launches) {
        if ((*launch)->state == HELD)
            bt_child_abandon(&(*launch)->child);
        bt_error_tail_close((*launch)->tail);
        free(*launch);
    }
    bt_array_deinit(&launcher->launches);
    uv_close((uv_handle_t *)&launcher->child_signal, on_closed);
}

bool bt_launch_environment(const bt_texts *changes, bt_texts *environment, bt_texts *notes,
                           struct bt_error *error)
{
    bt_environment_add_own(environment);
    /* They would point a shell, or a service, at the monitor's folder and sockets. */
    static const char *const private[] = {"PWD", "OLDPWD", "NOTIFY_SOCKET", "JOURNAL_STREAM"};
    for (size_t i = 0; i < BT_COUNT_OF(private); i++)
        bt_environment_set(environment, private[i], NULL);
    if (!bt_session_join(environment, bt_environment_get(changes, "DISPLAY")) &&
        !bt_environment_get(changes, "WAYLAND_DISPLAY"))
        bt_texts_add(notes, "the user has no desktop session on the target, so the program has no "
                            "display; to name one, add --env DISPLAY=:0");

    bt_array_for_each(change, changes) {
        const char *equals = strchr(*change, '=');
        if (!equals || equals == *change) {
            BT_AUTO_FREE char *printable = bt_text_printable(*change);
            return bt_fail(error, "\"%.200s\" does not set a variable; write NAME=VALUE",
                           printable);
        }
        BT_AUTO_FREE char *name = bt_format("%.*s", (int)(equals - *change), *change);
        bt_environment_set(environment, name, equals + 1);
    }
    return true;
}

/* No shell has expanded a `~` for the target, so that is done here. */
static char *folder_from_home(const char *folder, struct bt_error *error)
{
    if (folder && folder[0] == '/')
        return bt_copy_text(folder);
    if (folder && (strcmp(folder, "~") == 0 || bt_text_starts_with(folder, "~/")))
        folder += strspn(folder + 1, "/") + 1;
    BT_AUTO_FREE char *home = bt_path_home(error);
    if (!home)
        return NULL;
    return folder && *folder ? bt_format("%s/%s", home, folder) : bt_copy_text(home);
}

pid_t bt_launcher_hold(struct bt_launcher *launcher, const bt_texts *arguments,
                       const bt_texts *environment, const char *folder, struct bt_error *error)
{
    BT_AUTO_FREE char *absolute = folder_from_home(folder, error);
    BT_AUTO_CLOSE int errors = -1;
    struct bt_error_tail *tail =
        absolute ? bt_error_tail_create(launcher->child_signal.loop, &errors, error) : NULL;
    if (!tail)
        return -1;
    struct launch *launch = bt_new(struct launch);
    *launch = (struct launch){.tail = tail, .state = FORGOTTEN};
    bt_array_push(&launcher->launches, launch);

    /* Yama lets an ancestor read the program's memory; no tracer need be named. */
    struct bt_child_request request = {.arguments = arguments,
                                       .environment = environment,
                                       .folder = absolute,
                                       .detached_streams = (int[]){-1, -1, errors},
                                       .descriptor_limit = &first_descriptor_limit};
    if (!bt_child_hold(&launch->child, &request, error))
        return -1;
    launch->state = HELD;
    launch->launched.pid = launch->child.pid;
    launch->launched.started = bt_clock_read(CLOCK_REALTIME);
    snprintf(launch->launched.program, sizeof launch->launched.program, "%s",
             bt_path_name(arguments->items[0]));
    return launch->child.pid;
}

bool bt_launcher_release(struct bt_launcher *launcher, pid_t pid, struct bt_error *error)
{
    struct launch *launch = find(launcher, pid);
    if (!launch)
        return bt_fail(error, "process %d is not waiting to be started", pid);
    launch->state = bt_child_release(&launch->child, error) ? RUNNING : FORGOTTEN;
    /* It may have been killed while it was held, and that signal is spent. */
    raise(SIGCHLD);
    return launch->state == RUNNING;
}

void bt_launcher_abandon(struct bt_launcher *launcher, pid_t pid)
{
    struct launch *launch = find(launcher, pid);
    if (!launch)
        return;
    bt_child_abandon(&launch->child);
    launch->state = FORGOTTEN;
}

void bt_launcher_list(const struct bt_launcher *launcher, bt_launches *launches)
{
    bt_array_for_each(launch, &launcher->launches) {
        if ((*launch)->state == RUNNING || (*launch)->state == ENDED)
            bt_array_push(launches, describe(*launch));
    }
}
