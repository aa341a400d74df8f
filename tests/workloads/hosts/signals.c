/* Signal stacks, handlers and masks. Build it with _FORTIFY_SOURCE, for the checked longjmp. */
#include "tests/workloads/hosts/host.h"

#include <errno.h>
#include <execinfo.h>
#include <setjmp.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/time.h>

#define ROOM 131072
#define AUTO_DISARM ((int)(1U << 31))
#define LIBCS_SIGNAL 32

typedef void handler(int number, siginfo_t *info, void *context);

static char *signal_stack;
static volatile sig_atomic_t handled;

static void handle_with(int number, handler *function, int flags)
{
    struct sigaction action = {.sa_sigaction = function, .sa_flags = SA_SIGINFO | flags};
    sigaddset(&action.sa_mask, SIGWINCH);
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void set_signal_stack(size_t size, int flags)
{
    signal_stack = filled_memory(ROOM);
    stack_t stack = {.ss_sp = signal_stack, .ss_flags = flags, .ss_size = size};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
}

static int is_on_signal_stack(void)
{
    return (uintptr_t)__builtin_frame_address(0) - (uintptr_t)signal_stack < ROOM;
}

static int is_blocked(int number)
{
    sigset_t mask;
    REQUIRE(sigprocmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, number);
}

static void count(int number, siginfo_t *info, void *context)
{
    REQUIRE(info->si_signo == number && context && is_on_signal_stack());
    handled++;
}

/* ---- Stacks that no signal may touch ---- */

static void unused_stack(void)
{
    set_signal_stack(ROOM, 0);
    handle_with(SIGSEGV, count, SA_ONSTACK);
    work();
    require_untouched(signal_stack, ROOM);
    REQUIRE(munmap(signal_stack, ROOM) == 0);
    work();
}

static void stack_set_by_number(void)
{
    signal_stack = filled_memory(ROOM);
    stack_t stack = {.ss_sp = signal_stack, .ss_size = ROOM}, old;
    REQUIRE(syscall(SYS_sigaltstack, &stack, &old) == 0 && old.ss_flags == SS_DISABLE);
    work();
    require_untouched(signal_stack, ROOM);
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = 100}, NULL) == -1 &&
            errno == ENOMEM);
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, &old) == 0);
    REQUIRE(old.ss_sp == signal_stack && old.ss_size == ROOM && old.ss_flags == 0);
}

/* ---- Handlers ---- */

static void *return_address;

static void look_around(int number, siginfo_t *info, void *context)
{
    stack_t stack;
    count(number, info, context);
    REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    REQUIRE(stack.ss_sp == signal_stack && sigaltstack(&stack, NULL) == -1 && errno == EPERM);
    REQUIRE(is_blocked(number) && is_blocked(SIGWINCH) && !is_blocked(SIGUSR2));
    void *frames[64];
    int depth = backtrace(frames, 64);
    while (depth > 0 && (uintptr_t)return_address - (uintptr_t)frames[depth - 1] > 1) /* Thumb */
        depth--;
    REQUIRE(depth > 0);
    REQUIRE(raise(SIGUSR2) == 0 && handled == 2);
    work();
    sigaddset(&((ucontext_t *)context)->uc_sigmask, SIGHUP);
}

SEPARATE static void handlers(void)
{
    return_address = __builtin_return_address(0);
    set_signal_stack(ROOM, 0);
    handle_with(SIGUSR1, look_around, SA_ONSTACK);
    handle_with(SIGUSR2, count, SA_ONSTACK);
    REQUIRE(raise(SIGUSR1) == 0 && handled == 2 && !is_blocked(SIGUSR1) && is_blocked(SIGHUP));

    /* Two at once: the kernel builds both frames before either handler runs. */
    sigset_t both;
    sigemptyset(&both);
    sigaddset(&both, SIGUSR1);
    sigaddset(&both, SIGUSR2);
    handle_with(SIGUSR1, count, SA_ONSTACK);
    handle_with(SIGUSR2, count, 0);
    REQUIRE(sigprocmask(SIG_BLOCK, &both, NULL) == 0 && raise(SIGUSR1) == 0 && raise(SIGUSR2) == 0);
    REQUIRE(sigprocmask(SIG_UNBLOCK, &both, NULL) == 0 && handled == 4);
}

static volatile double disturbance;

static void use_vector_registers(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    disturbance = disturbance * 0.5 + handled;
}

SEPARATE static double long_sum(void)
{
    double sum = 0;
    for (long i = 0; i < rounds_of_work / 100; i++)
        sum = sum * 0.999 + (double)i;
    return sum;
}

static void storm(void)
{
    volatile double truth = long_sum();
    set_signal_stack(ROOM, 0);
    handle_with(SIGALRM, use_vector_registers, SA_ONSTACK | SA_RESTART);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL) == 0);
    while (handled < 200) {
        volatile double sum = long_sum();
        REQUIRE(sum == truth);
    }
    work();
}

static void use_a_megabyte(int number, siginfo_t *info, void *context)
{
    volatile char room[1 << 20];
    for (size_t i = sizeof room; i > 0; i -= 1024)
        room[i - 1] = (char)number;
    handled = info && context && room[1023] == number;
}

/* Without a signal stack, SA_ONSTACK means the thread's own. */
static void deep_handler(void)
{
    handle_with(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    REQUIRE(raise(SIGUSR1) == 0 && handled);
    work();
}

static void actions(void)
{
    struct sigaction old;
    set_signal_stack(ROOM, 0);
    handle_with(SIGUSR1, count, SA_ONSTACK | SA_RESETHAND);
    REQUIRE(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_sigaction == count);
    REQUIRE(sigismember(&old.sa_mask, SIGWINCH) && !sigismember(&old.sa_mask, SIGHUP));
    REQUIRE(raise(SIGUSR1) == 0 && handled == 1 && sigaction(SIGUSR1, NULL, &old) == 0);
    REQUIRE(old.sa_handler == SIG_DFL && !sigismember(&old.sa_mask, SIGHUP));
    handle_with(SIGUSR1, count, SA_ONSTACK);
    REQUIRE((void *)signal(SIGUSR1, SIG_IGN) == (void *)count);
    work();
}

static sigjmp_buf before_overflow;

static void recover(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    siglongjmp(before_overflow, 1);
}

SEPARATE static int recurse(int depth) // NOLINT(misc-no-recursion)
{
    volatile char room[256] = {(char)depth};
    return depth < 0 ? 0 : recurse(depth + 1) + room[0];
}

static void *overflow_in_thread(void *unused)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = ROOM}, NULL) == 0);
    while (handled < 3) {
        if (!sigsetjmp(before_overflow, 1))
            recurse(0);
    }
    work();
    return unused;
}

/* The signal stack lies above the thread's, so the jump out of the handler is one downwards. */
static void overflow(void)
{
    char room[ROOM];
    signal_stack = room;
    handle_with(SIGSEGV, recover, SA_ONSTACK);
    run_thread(overflow_in_thread);
    signal_stack = NULL;
}

static void require_disarmed(int number, siginfo_t *info, void *context)
{
    stack_t stack;
    count(number, info, context);
    REQUIRE(sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE);
}

static void auto_disarm(void)
{
    set_signal_stack(ROOM, AUTO_DISARM);
    work();
    require_untouched(signal_stack, ROOM);
    handle_with(SIGUSR1, require_disarmed, SA_ONSTACK);
    REQUIRE(raise(SIGUSR1) == 0 && handled == 1);
}

/* ---- What libc would refuse ---- */

static void reset_by_number(void)
{
    for (int number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, (long[8]){0}, NULL, 8);
    work();
    long old[8] = {1};
    REQUIRE(syscall(SYS_rt_sigaction, LIBCS_SIGNAL, NULL, old, 8) == 0 && old[0] == 0);

    int status;
    pid_t child = fork();
    if (child == 0)
        _exit(kill(getpid(), LIBCS_SIGNAL));
    REQUIRE(waitpid(child, &status, 0) == child && WIFSIGNALED(status));
    REQUIRE(WTERMSIG(status) == LIBCS_SIGNAL);
}

static void blocked_by_number(void)
{
    uint64_t all = UINT64_MAX, pending = 1;
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &all, NULL, 8) == 0);
    work();
    REQUIRE(syscall(SYS_rt_sigpending, &pending, 8) == 0 && !pending);
    REQUIRE(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &all, NULL, 8) == 0);
    SPIN_MICROSECONDS(20000);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

static void *sleep_for_ever(void *has_cleaned_up)
{
    pthread_cleanup_push(set_flag, has_cleaned_up);
    for (;;)
        pause();
    pthread_cleanup_pop(false);
    return NULL;
}

static void cancel_a_thread(void)
{
    pthread_t thread;
    bool has_cleaned_up = false;
    REQUIRE(pthread_create(&thread, NULL, sleep_for_ever, &has_cleaned_up) == 0);
    sleep_milliseconds(5);
    REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0 && has_cleaned_up);
}

SEPARATE static void change_everything(void)
{
    for (int number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, (long[8]){0}, NULL, 8);
    handle_with(SIGUSR1, recover, SA_ONSTACK);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    _exit(0);
}

/* The child shares the memory, but has handlers and a signal stack of its own. */
static void vforks(void)
{
    set_signal_stack(ROOM, 0);
    handle_with(SIGUSR1, count, SA_ONSTACK);
    cancel_a_thread();
    pid_t child = vfork(); // NOLINT(clang-analyzer-*)
    if (child == 0)
        change_everything(); // NOLINT(clang-analyzer-*)
    reap(child);
    REQUIRE(raise(SIGUSR1) == 0 && handled == 1);
    cancel_a_thread();
    run_thread(work_in_thread);
}

static void traced(void)
{
    pid_t child = fork();
    if (child == 0) {
        REQUIRE(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0);
        work();
        _exit(0);
    }
    reap(child);
}

static void *look_at_mask(void *unused)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = ROOM}, NULL) == 0);
    REQUIRE(raise(SIGUSR1) == 0 && handled == 1);
    return unused;
}

static void require_own_mask(int number, siginfo_t *info, void *context)
{
    count(number, info, context);
    REQUIRE(!is_blocked(number) && !is_blocked(SIGHUP) && is_blocked(SIGWINCH));
}

/* The agent leaves this thread alone, and yet its signals pass through the agent. */
static void unsampled_thread(void)
{
    work();
    set_signal_stack(ROOM, 0);
    handle_with(SIGUSR1, require_own_mask, SA_ONSTACK | SA_NODEFER);
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    run_thread(look_at_mask);
}

/* ---- Each in turn, for a virtual machine ---- */

static void all(void)
{
    void (*const each[])(void) = {unused_stack, stack_set_by_number, handlers,
                                  storm,        deep_handler,        actions,
                                  overflow,     reset_by_number};
    for (size_t i = 0; i < sizeof each / sizeof *each; i++)
        run_child(each[i]);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"unused-stack", unused_stack},
        {"stack-set-by-number", stack_set_by_number},
        {"handlers", handlers},
        {"storm", storm},
        {"deep-handler", deep_handler},
        {"actions", actions},
        {"overflow", overflow},
        {"auto-disarm", auto_disarm},
        {"reset-by-number", reset_by_number},
        {"blocked-by-number", blocked_by_number},
        {"vforks", vforks},
        {"traced", traced},
        {"unsampled-thread", unsampled_thread},
        {"all", all},
        {NULL, NULL},
    };
    measure_work();
    return run_scenario(scenarios, argc, argv);
}
