/* Seccomp filters and namespaces. */
#include "tests/workloads/hosts/host.h"

#include <backtrail.h>

#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#define ROOM 65536
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static struct sock_filter steps[16];

/* Gives the listed calls one answer, and all others the opposite. */
static struct sock_fprog filter_of(const int *calls, unsigned count, int allows_them)
{
    unsigned listed = allows_them ? SECCOMP_RET_ALLOW : SECCOMP_RET_KILL_PROCESS;
    unsigned others = allows_them ? SECCOMP_RET_KILL_PROCESS : SECCOMP_RET_ALLOW;
    steps[0] =
        (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    for (unsigned i = 0; i < count; i++)
        steps[1 + i] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, calls[i], count - i, 0);
    steps[count + 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
    steps[count + 2] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
    return (struct sock_fprog){count + 3, steps};
}

static void give_up_privileges(void)
{
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
}

static void forbid(int call)
{
    struct sock_fprog filter = filter_of(&call, 1, 0);
    give_up_privileges();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static void mark_and_work(void)
{
    BACKTRAIL_ZONE("inside");
    work();
}

static void *mark_and_work_in_thread(void *unused)
{
    mark_and_work();
    return unused;
}

/* All that makes the agent act. */
static void live_a_full_life(void)
{
    run_thread(mark_and_work_in_thread);
    run_child(mark_and_work);
    run_coroutine(mark_and_work, filled_memory(ROOM), ROOM);
    BACKTRAIL_FRAME();
}

static void exec_self(const char *scenario)
{
    execl("/proc/self/exe", "sandboxes", scenario, NULL);
    REQUIRE(!"exec returned");
}

static void briefly(void)
{
    rounds_of_work /= 8;
    live_a_full_life();
    _exit(0);
}

/* None of these does the program need itself. */
static const int spare_calls[] = {
    SYS_prctl,        SYS_process_vm_readv, SYS_timer_create, SYS_timer_settime,
    SYS_timer_delete, SYS_memfd_create,     SYS_socket,       SYS_connect,
    SYS_sendmsg,      SYS_getsockopt,       SYS_flock,        SYS_ftruncate,
    SYS_sigaltstack,  SYS_rt_sigreturn,     SYS_gettid,       SYS_getpid,
    SYS_mremap,       SYS_munlock,          SYS_fcntl,        SYS_sched_getaffinity,
};
static int chosen_call;

static void forbid_and_exec(void)
{
    forbid(chosen_call);
    live_a_full_life();
    exec_self("briefly");
}

static void for_each_spare_call(void (*function)(void))
{
    rounds_of_work /= 8;
    for (size_t i = 0; i < COUNT_OF(spare_calls); i++) {
        chosen_call = spare_calls[i];
        run_child(function);
    }
}

static void forbid_each(void)
{
    for_each_spare_call(forbid_and_exec);
    rounds_of_work *= 8;
    work();
}

static void work_after_exec(void)
{
    run_thread(work_in_thread);
}

/* As a container's filter does. */
static void harmless_filter(void)
{
    forbid(SYS_reboot);
    exec_self("work-after-exec");
}

/* As Python does with ctypes and os.environ. */
static void as_a_script(void)
{
    static char *copy[256];
    for (size_t i = 0; environ[i] && i < COUNT_OF(copy) - 1; i++)
        copy[i] = strdup(environ[i]);
    int (*control)(int, ...) = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");
    struct sock_fprog filter = filter_of((int[]){SYS_socket}, 1, 0);
    work();
    REQUIRE(control && control(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    REQUIRE(control(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    execle("/proc/self/exe", "sandboxes", "work-after-exec", NULL, copy);
}

static void say_done(int number)
{
    _exit(write(STDOUT_FILENO, "done\n", 5) != 5 || number != SIGUSR1);
}

static void handler_never_returns(void)
{
    struct sigaction action = {.sa_handler = say_done, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0);
    forbid(SYS_rt_sigreturn);
    work();
    REQUIRE(!raise(SIGUSR1) && !"the handler returned");
}

static void no_timers(void)
{
    forbid(SYS_timer_create);
    run_thread(work_in_thread);
}

/* As a browser's: the sampler's calls are forbidden, and so are further filters. */
static void last_filter(void)
{
    static const int calls[] = {SYS_timer_create, SYS_timer_settime, SYS_prctl, SYS_seccomp};
    struct sock_fprog filter = filter_of(calls, COUNT_OF(calls), 0);
    give_up_privileges();
    REQUIRE(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
    work();
}

static void stacked_filters(void)
{
    forbid(SYS_timer_settime);
    forbid(SYS_rt_sigreturn);
    work();
}

static const int bare_necessities[] = {SYS_write, SYS_exit_group};
static volatile int is_confined;

static void *work_until_confined(void *unused)
{
    while (!is_confined)
        SPIN_ROUNDS(1000);
    work();
    _exit(write(STDOUT_FILENO, "done\n", 5) != 5);
    return unused;
}

/* The filter takes hold of a thread that is running, and does not even let it return from a signal.
 */
static void compute_only(void)
{
    pthread_t thread;
    struct sock_fprog filter = filter_of(bare_necessities, COUNT_OF(bare_necessities), 1);
    REQUIRE(pthread_create(&thread, NULL, work_until_confined, NULL) == 0);
    SPIN_MICROSECONDS(20000);
    give_up_privileges();
    REQUIRE(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) == 0);
    for (is_confined = 1;;)
        SPIN_ROUNDS(1000);
}

/* The kernel refuses this mode to a process that has a filter already, as in a container. */
static void strict(void)
{
    mark_and_work();
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
        return;
    mark_and_work();
    syscall(SYS_exit, write(STDOUT_FILENO, "done\n", 5) != 5);
}

static void no_new_privileges(void)
{
    give_up_privileges();
    work();
}

/* As xz does. A kernel without Landlock refuses both calls. */
static void landlock(void)
{
    struct landlock_ruleset_attr rules = {.handled_access_fs = LANDLOCK_ACCESS_FS_WRITE_FILE};
    long set = syscall(SYS_landlock_create_ruleset, &rules, sizeof rules, 0);
    give_up_privileges();
    syscall(SYS_landlock_restrict_self, set, 0);
    run_thread(work_in_thread);
}

#ifdef __x86_64__
static void filter_unseen(void)
{
    struct sock_fprog filter = filter_of(bare_necessities, COUNT_OF(bare_necessities), 1);
    give_up_privileges();
    REQUIRE(bare_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter) == 0);
    is_confined = 1;
    work_until_confined(NULL);
}

static void forbid_unseen(void)
{
    struct sock_fprog filter = filter_of(&chosen_call, 1, 0);
    /* No guest could survive this one. */
    if (chosen_call == SYS_rt_sigreturn)
        return;
    REQUIRE(bare_call(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0) == 0);
    REQUIRE(bare_call(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, (long)&filter) == 0);
    live_a_full_life();
}

static void forbid_each_unseen(void)
{
    for_each_spare_call(forbid_unseen);
    rounds_of_work *= 8;
    work();
}
#endif

/* ---- Namespaces ---- */

SEPARATE static void before(void)
{
    SPIN_MICROSECONDS(100000);
}

static void leaves_network(void)
{
    before();
    REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0);
    run_thread(mark_and_work_in_thread);
}

static void hides_monitor(void)
{
    mkdir("empty", 0700);
    REQUIRE(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 && chroot("empty") == 0);
    run_thread(mark_and_work_in_thread);
    run_child(mark_and_work);
}

static void coroutine(void)
{
    rounds_of_work *= 4;
    run_coroutine(mark_and_work, filled_memory(ROOM), ROOM);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"briefly", briefly},
        {"work-after-exec", work_after_exec},
        {"forbid-each", forbid_each},
        {"harmless-filter", harmless_filter},
        {"as-a-script", as_a_script},
        {"handler-never-returns", handler_never_returns},
        {"no-timers", no_timers},
        {"last-filter", last_filter},
        {"stacked-filters", stacked_filters},
        {"compute-only", compute_only},
        {"strict", strict},
        {"no-new-privileges", no_new_privileges},
        {"landlock", landlock},
#ifdef __x86_64__
        {"filter-unseen", filter_unseen},
        {"forbid-each-unseen", forbid_each_unseen},
#endif
        {"leaves-network", leaves_network},
        {"hides-monitor", hides_monitor},
        {"marks", mark_and_work},
        {"coroutine", coroutine},
        {NULL, NULL},
    };
    measure_work();
    return run_scenario(scenarios, argc, argv);
}
