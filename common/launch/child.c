#include "common/launch/child.h"

#include "common/base/paths.h"
#include "common/launch/environment.h"
#include "common/launch/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOT_RUN 127
#define DETACHED_CHANNEL 3

/* All that the child needs. It is made before the fork, after which only async-signal-safe calls
 * are allowed. */
struct plan {
    const struct bt_child_request *request;
    const char *path;
    char **shell_arguments; /* /bin/sh, then the program's own */
    char **environment;
    bool is_bare_script;
    sigset_t mask;
};

/* ---- In the child. It reports two errno values: 0 once it is held, and that of a failed exec. */

static void report(int channel, int code)
{
    send(channel, &code, sizeof code, MSG_NOSIGNAL);
}

static _Noreturn void give_up(int channel)
{
    report(channel, errno);
    _exit(NOT_RUN);
}

/* The parent's handlers must not run here, and exec would only reset them later. */
static void reset_signals(bool also_ignored)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && (also_ignored || action.sa_handler != SIG_IGN))
            signal(number, SIG_DFL);
    }
}

static void close_from(int first)
{
    struct rlimit limit;
    if (close_range((unsigned)first, ~0U, 0) == 0 || getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    /* Before Linux 5.9. */
    for (int fd = first; (rlim_t)fd < limit.rlim_cur; fd++)
        close(fd);
}

/* Leaves the streams and the channel as descriptors 0 to 3, and no others. */
static void keep_only(const int streams[3], int channel)
{
    int kept[] = {streams[0], streams[1], streams[2], channel};
    /* Out of the way first: any of them may now have the number that another is to get. */
    for (int i = 0; i <= DETACHED_CHANNEL; i++) {
        int fd = kept[i] < 0 ? open("/dev/null", O_RDWR) : kept[i];
        if ((kept[i] = fcntl(fd, F_DUPFD, DETACHED_CHANNEL + 1)) < 0)
            give_up(channel);
    }
    for (int i = 0; i <= DETACHED_CHANNEL; i++)
        dup3(kept[i], i, i == DETACHED_CHANNEL ? O_CLOEXEC : 0);
    close_from(DETACHED_CHANNEL + 1);
}

static void allow_tracer(const struct bt_child_request *request)
{
    /* Fails on a kernel without Yama, where it is not needed. */
    if (request->tracer)
        prctl(PR_SET_PTRACER, (unsigned long)request->tracer, 0, 0, 0);
}

static void execute(struct plan *plan)
{
    execve(plan->path, plan->shell_arguments + 1, plan->environment);
    if (errno == ENOEXEC && plan->is_bare_script) {
        plan->shell_arguments[1] = (char *)plan->path;
        execve(plan->shell_arguments[0], plan->shell_arguments, plan->environment);
    }
}

static _Noreturn void be_child(struct plan *plan, int channel)
{
    const struct bt_child_request *request = plan->request;
    reset_signals(request->detached_streams != NULL);
    if (request->detached_streams) {
        setsid();
        keep_only(request->detached_streams, channel);
        channel = DETACHED_CHANNEL;
        sigemptyset(&plan->mask);
    }
    if (request->descriptor_limit)
        setrlimit(RLIMIT_NOFILE, request->descriptor_limit);
    if (request->folder && chdir(request->folder) != 0)
        give_up(channel);
    allow_tracer(request);
    report(channel, 0);
    sigprocmask(SIG_SETMASK, &plan->mask, NULL);

    char go;
    if (TEMP_FAILURE_RETRY(recv(channel, &go, 1, 0)) != 1)
        _exit(NOT_RUN);
    execute(plan);
    give_up(channel);
}

/* ---- In the parent. ---- */

/* The texts from index `first` on, with a NULL behind them. */
static char **make_vector(const bt_texts *texts, size_t first)
{
    char **vector = bt_allocate(first + texts->count + 1, sizeof *vector);
    for (size_t i = 0; i < texts->count; i++)
        vector[first + i] = texts->items[i];
    return vector;
}

static struct plan make_plan(const struct bt_child_request *request, const char *path)
{
    struct plan plan = {
        .request = request,
        .path = path,
        .shell_arguments = make_vector(request->arguments, 1),
        .environment = request->environment ? make_vector(request->environment, 0) : environ,
        .is_bare_script = bt_program_is_bare_script(path),
    };
    plan.shell_arguments[0] = "/bin/sh";
    return plan;
}

static void plan_deinit(struct plan *plan)
{
    free(plan->shell_arguments);
    if (plan->request->environment)
        free(plan->environment);
}

/* 0 also when the channel closes, as it does on exec. */
static int read_report(const struct bt_child *child)
{
    int code = 0;
    TEMP_FAILURE_RETRY(recv(child->channel, &code, sizeof code, MSG_WAITALL));
    return code;
}

static void forget(struct bt_child *child)
{
    bt_close_pointer(&child->channel);
    free(child->path);
    child->path = NULL;
}

static char *find_program(const struct bt_child_request *request, struct bt_error *error)
{
    if (!request->arguments->count) {
        bt_error_set(error, "no program to run was named");
        return NULL;
    }
    const char *name = request->arguments->items[0];
    BT_AUTO_FREE char *folder = request->folder ? bt_path_absolute(request->folder) : getcwd(0, 0);
    BT_AUTO_FREE char *inside = bt_format("%s/.", folder ? folder : ".");
    if (request->folder && access(inside, X_OK) != 0) {
        bt_error_set_errno(error, errno, "cannot run %s in the folder %s", name, request->folder);
        return NULL;
    }
    const char *search_path =
        request->environment ? bt_environment_get(request->environment, "PATH") : getenv("PATH");
    return bt_program_find(name, search_path, folder ? folder : ".", error);
}

/* 0, or an errno value. */
static int fork_child(struct bt_child *child, const struct bt_child_request *request)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return errno;
    BT_CLEANUP(plan_deinit) struct plan plan = make_plan(request, child->path);
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &plan.mask);
    child->pid = fork();
    if (child->pid == 0) {
        close(ends[0]);
        be_child(&plan, ends[1]);
    }
    int code = errno;
    pthread_sigmask(SIG_SETMASK, &plan.mask, NULL);
    close(ends[1]);
    child->channel = ends[0];
    return child->pid < 0 ? code : read_report(child);
}

bool bt_child_hold(struct bt_child *child, const struct bt_child_request *request,
                   struct bt_error *error)
{
    *child = (struct bt_child){.pid = -1, .channel = -1, .path = find_program(request, error)};
    if (!child->path)
        return false;
    int code = fork_child(child, request);
    if (code == 0)
        return true;
    bt_error_set_errno(error, code, "cannot start a process for %s", child->path);
    bt_child_abandon(child);
    return false;
}

bool bt_child_release(struct bt_child *child, struct bt_error *error)
{
    /* One that was killed while it was held reports nothing, and its wait status says the rest. */
    send(child->channel, "", 1, MSG_NOSIGNAL);
    int code = read_report(child);
    if (code == 0) {
        forget(child);
        return true;
    }
    bt_program_explain(child->path, code, error);
    bt_child_abandon(child);
    return false;
}

bool bt_child_check(const struct bt_child_request *request, struct bt_error *error)
{
    BT_AUTO_FREE char *path = find_program(request, error);
    return path != NULL;
}

void bt_child_become(const struct bt_child_request *request, struct bt_error *error)
{
    BT_AUTO_FREE char *path = find_program(request, error);
    if (!path)
        return;
    BT_CLEANUP(plan_deinit) struct plan plan = make_plan(request, path);
    allow_tracer(request);
    execute(&plan);
    bt_program_explain(path, errno, error);
}

void bt_child_abandon(struct bt_child *child)
{
    if (child->pid > 0) {
        kill(child->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    forget(child);
}
