/* Uses signals, timers and threads in the ways that a sampling signal could disturb. */
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>

SEPARATE static void work(void)
{
    SPIN_MICROSECONDS(300000);
}

static void run_thread(void *(*function)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

/* Each of these fails with EINTR after any handler, SA_RESTART or not. */
static void blocks(void)
{
    int epoll = epoll_create1(0);
    struct epoll_event event;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    sigprocmask(SIG_BLOCK, &all, NULL);
    struct timespec moment = {0, 20000};
    for (int i = 0; i < 3000; i++) {
        SPIN_ROUNDS(10000);
        REQUIRE(nanosleep(&moment, NULL) == 0);
        REQUIRE(ppoll(NULL, 0, &moment, &none) == 0);
        REQUIRE(i % 20 || epoll_wait(epoll, &event, 1, 1) == 0);
    }
    work();
    REQUIRE(sigtimedwait(&all, NULL, &moment) == -1);
}

static void *work_with_signals_blocked(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    work();
    return unused;
}

static void resets(void)
{
    for (int number = 1; number <= SIGRTMAX; number++)
        signal(number, SIG_DFL);
    run_thread(work_with_signals_blocked);
}

static volatile sig_atomic_t ticks;

static void tick(int number)
{
    (void)number;
    ticks++;
}

static void own_timers(void)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMAX};
    signal(SIGRTMAX, tick);
    signal(SIGPROF, tick);
    REQUIRE(timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 50000000}}, NULL) == 0);
    REQUIRE(setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {0, 20000}}, NULL) == 0);
    work();
    while (ticks < 2)
        SPIN_ROUNDS(1000);
    REQUIRE(ticks == 2);
}

static void note_cleanup(void *flag)
{
    *(int *)flag = 1;
}

static void *sleep_for_ever(void *flag)
{
    pthread_cleanup_push(note_cleanup, flag);
    for (;;)
        pause();
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancels(void)
{
    for (int i = 0; i < 3; i++) {
        pthread_t thread;
        int was_cleaned = 0;
        void *result;
        REQUIRE(pthread_create(&thread, NULL, sleep_for_ever, &was_cleaned) == 0);
        sleep_milliseconds(10);
        REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        REQUIRE(result == PTHREAD_CANCELED && was_cleaned);
    }
    work();
}

static int work_in_c11_thread(void *unused)
{
    (void)unused;
    work();
    return -7;
}

static void c11(void)
{
    thrd_t thread;
    int result;
    REQUIRE(thrd_create(&thread, work_in_c11_thread, NULL) == thrd_success);
    REQUIRE(thrd_join(thread, &result) == thrd_success && result == -7);
}

static void coroutine(void)
{
    static char stack[65536];
    ucontext_t own, other;
    getcontext(&other);
    other.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    other.uc_link = &own;
    makecontext(&other, work, 0);
    REQUIRE(swapcontext(&own, &other) == 0);
}

static void child(void)
{
    pid_t pid = fork();
    if (pid == 0) {
        work();
        _exit(0);
    }
    reap(pid);
}

/* As sandboxes make their children. No fork handler runs. */
static void bare_clone(void)
{
    pid_t pid = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (pid == 0) {
        run_thread(work_with_signals_blocked);
        exit(0);
    }
    reap(pid);
}

/* A timer's signal that outlived an exec would kill the new program. */
static void execs(void)
{
    for (int i = 0; i < 200; i++) {
        pid_t pid = fork();
        if (pid == 0) {
            execle("/bin/true", "true", NULL, (char *[]){NULL});
            _exit(1);
        }
        reap(pid);
    }
    work();
}

static void *work_and_exit(void *unused)
{
    (void)unused;
    sleep_milliseconds(1200);
    run_thread(work_with_signals_blocked);
    puts("done");
    exit(0);
}

static void main_leaves(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, work_and_exit, NULL) == 0);
    pthread_exit(NULL);
}

static void *work_briefly(void *unused)
{
    SPIN_MICROSECONDS(500);
    return unused;
}

static void brief_threads(void)
{
    for (int i = 0; i < 600; i++)
        run_thread(work_briefly);
    printf("%lld\n", (long long)nanoseconds_on(CLOCK_PROCESS_CPUTIME_ID));
}

static void loads(void)
{
    SPIN_MICROSECONDS(50000);
    double (*gamma)(double) = dlsym(dlopen("libm.so.6", RTLD_NOW), "tgamma");
    REQUIRE(gamma);
    int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + 300000000;
    while (nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int i = 0; i < 5000; i++)
            gamma(i / 100.0);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"work", work},
        {"blocks", blocks},
        {"resets", resets},
        {"own-timers", own_timers},
        {"cancels", cancels},
        {"c11", c11},
        {"coroutine", coroutine},
        {"child", child},
        {"bare-clone", bare_clone},
        {"execs", execs},
        {"main-leaves", main_leaves},
        {"brief-threads", brief_threads},
        {"loads", loads},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
