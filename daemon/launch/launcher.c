#include "daemon/launch/launcher.h"

#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/launch/child.h"
#include "daemon/launch/error_tail.h"
#include "daemon/sources/procfs.h"

#include <errno.h>
#include <sys/wait.h>

#define ENDINGS_KEPT 16
#define TIME_TO_END (5 * BT_SECOND)
#define POLL_MILLISECONDS 100

struct launch {
    struct bt_launched launched;
    struct bt_child child;
    struct bt_error_tail *tail;
    enum {
        HELD,
        RUNNING,
        OUTLIVED, /* it has ended, and others of its group run on */
        ENDED,
        FORGOTTEN, /* and waiting for its descendants to close the standard error */
    } state;
    pid_t survivor; /* one of those others */
    bt_buffer order;

    bt_launch_cleared *cleared; /* NULL unless somebody waits for its end */
    void *context;
    int64_t clearing_since;
};

struct bt_launcher {
    uv_signal_t child_signal;
    uv_timer_t poll; /* runs only while a launch is outlived or being cleared */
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
            if ((*launch)->state != ENDED || (*launch)->cleared)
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

static void free_launch(struct launch *launch)
{
    bt_error_tail_close(launch->tail);
    bt_buffer_deinit(&launch->order);
    free(launch);
}

static void free_forgotten(struct bt_launcher *launcher)
{
    for (size_t i = launcher->launches.count; i-- > 0;) {
        struct launch *launch = launcher->launches.items[i];
        if (launch->state == FORGOTTEN && bt_error_tail_is_over(launch->tail)) {
            free_launch(launch);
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

/* Waits by pid, since the monitor's other children belong to other modules. It leaves no zombie,
 * because an updater that the program started may wait for its pid to go. */
static bool has_ended(struct launch *launch)
{
    if (waitpid(launch->child.pid, &launch->launched.wait_status, WNOHANG) <= 0)
        return false;
    launch->launched.ended = bt_clock_read(CLOCK_REALTIME);
    return true;
}

/* The kernel gives the group's number to no process while the group has a member. So a process
 * that has it shows that ours is gone. */
static void look_for_survivor(struct launch *launch)
{
    pid_t group = launch->child.pid;
    launch->survivor = getpgid(group) < 0 ? bt_proc_find_in_group(group, launch->survivor) : 0;
    launch->state = launch->survivor ? OUTLIVED : ENDED;
}

static bool signal_group(struct launch *launch, int number, struct bt_error *error)
{
    if (launch->state == OUTLIVED)
        look_for_survivor(launch);
    if (launch->state == ENDED)
        return true;
    if (kill(-launch->child.pid, number) != 0 && errno != ESRCH)
        return bt_fail_errno(error, errno, "cannot end process %d", launch->child.pid);
    /* One that is stopped would not act on SIGTERM. */
    kill(-launch->child.pid, SIGCONT);
    return true;
}

static void tell_cleared(struct launch *launch, const struct bt_error *error)
{
    bt_launch_cleared *cleared = launch->cleared;
    launch->cleared = NULL;
    cleared(launch->context, &launch->order, error);
}

static void go_on_clearing(struct launch *launch)
{
    struct bt_error error;
    int64_t waited = bt_now() - launch->clearing_since;
    if (launch->state == ENDED) {
        tell_cleared(launch, NULL);
    } else if (waited > 3 * TIME_TO_END) {
        bt_error_set(&error, "process %d does not end, even by force; it may be stuck in a driver",
                     launch->child.pid);
        tell_cleared(launch, &error);
    } else if (waited > TIME_TO_END) {
        signal_group(launch, SIGKILL, &error);
    }
}

static void on_poll(uv_timer_t *poll)
{
    struct bt_launcher *launcher = poll->data;
    /* By index: a callback may launch another. */
    for (size_t i = 0; i < launcher->launches.count; i++) {
        struct launch *launch = launcher->launches.items[i];
        bool is_news = launch->state == RUNNING && has_ended(launch);
        if (is_news || launch->state == OUTLIVED)
            look_for_survivor(launch);
        if (is_news) {
            struct bt_launched launched = describe(launch);
            launcher->ended(launcher->context, &launched);
        }
        if (launch->cleared)
            go_on_clearing(launch);
    }
    forget_oldest_endings(launcher);
    free_forgotten(launcher);
    bt_array_for_each(launch, &launcher->launches) {
        if ((*launch)->state == OUTLIVED || (*launch)->cleared)
            uv_timer_start(poll, on_poll, POLL_MILLISECONDS, 0);
    }
}

static void on_child_signal(uv_signal_t *signal, int number)
{
    (void)number;
    struct bt_launcher *launcher = signal->data;
    on_poll(&launcher->poll);
}

struct bt_launcher *bt_launcher_create(uv_loop_t *loop, bt_launch_ended *ended, void *context)
{
    struct bt_launcher *launcher = bt_new(struct bt_launcher);
    *launcher =
        (struct bt_launcher){.child_signal.data = launcher, .ended = ended, .context = context};
    launcher->poll.data = launcher;
    uv_timer_init(loop, &launcher->poll);
    uv_signal_init(loop, &launcher->child_signal);
    uv_signal_start(&launcher->child_signal, on_child_signal, SIGCHLD);
    return launcher;
}

static void on_closed(uv_handle_t *signal)
{
    free(signal->data);
}

static void on_poll_closed(uv_handle_t *poll)
{
    struct bt_launcher *launcher = poll->data;
    uv_close((uv_handle_t *)&launcher->child_signal, on_closed);
}

void bt_launcher_close(struct bt_launcher *launcher)
{
    uv_signal_stop(&launcher->child_signal);
    bt_array_for_each(launch, &launcher->launches) {
        if ((*launch)->state == HELD)
            bt_child_abandon(&(*launch)->child);
        if ((*launch)->cleared)
            tell_cleared(*launch, &(struct bt_error){.message = "the monitor is shutting down"});
        free_launch(*launch);
    }
    bt_array_deinit(&launcher->launches);
    uv_close((uv_handle_t *)&launcher->poll, on_poll_closed);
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
                       const bt_texts *environment, const char *folder, const bt_buffer *order,
                       struct bt_error *error)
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
    bt_buffer_add(&launch->order, order->items, order->count);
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

static bool is_listed(const struct launch *launch)
{
    return launch->state != HELD && launch->state != FORGOTTEN;
}

static struct launch *find_listed(const struct bt_launcher *launcher, pid_t pid, int64_t started,
                                  struct bt_error *error)
{
    for (size_t i = launcher->launches.count; i-- > 0;) {
        struct launch *launch = launcher->launches.items[i];
        if (is_listed(launch) && launch->launched.pid == pid &&
            (!started || launch->launched.started == started))
            return launch;
    }
    bt_error_set(error,
                 "this monitor launched no such program with the pid %d; `backtrail status` lists "
                 "those that it did",
                 pid);
    error->code = ESRCH;
    return NULL;
}

bool bt_launcher_end(struct bt_launcher *launcher, pid_t pid, int64_t started, bool by_force,
                     struct bt_error *error)
{
    struct launch *launch = find_listed(launcher, pid, started, error);
    return launch && signal_group(launch, by_force ? SIGKILL : SIGTERM, error);
}

bool bt_launcher_clear(struct bt_launcher *launcher, pid_t pid, int64_t started,
                       bt_launch_cleared *cleared, void *context, struct bt_error *error)
{
    struct launch *launch = find_listed(launcher, pid, started, error);
    if (launch && launch->cleared)
        return bt_fail(error, "process %d is already being restarted", pid);
    if (!launch || !signal_group(launch, SIGTERM, error))
        return false;
    launch->cleared = cleared;
    launch->context = context;
    launch->clearing_since = bt_now();
    uv_timer_start(&launcher->poll, on_poll, 0, 0);
    return true;
}

void bt_launcher_list(const struct bt_launcher *launcher, bt_launches *launches)
{
    bt_array_for_each(launch, &launcher->launches) {
        if (is_listed(*launch))
            bt_array_push(launches, describe(*launch));
    }
}
