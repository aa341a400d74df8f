/* Ways into and out of a function, which timing it must not disturb. Those to time begin with
 * "timed_". Each scenario checks its own results. */
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <errno.h>
#include <execinfo.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/time.h>
#include <ucontext.h>

static volatile long work;

SEPARATE static long timed_leaf(long value)
{
    work++;
    return value + 1;
}

/* ---- Arguments, results, recursion and tail calls ---- */

SEPARATE static double timed_many(long a, long b, long c, long d, long e, long f, long g, long h,
                                  long i, double x, float y, long double z)
{
    work++;
    return (double)(a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i) + x * y +
           (double)z;
}

SEPARATE static double timed_variadic(int count, ...)
{
    va_list numbers;
    va_start(numbers, count);
    double sum = 0;
    while (count--)
        sum += va_arg(numbers, double);
    va_end(numbers);
    return sum;
}

SEPARATE static int timed_errno(void)
{
    int before = errno;
    errno = EDOM;
    return before;
}

SEPARATE static long timed_recursive(long n)
{
    long sum = n < 2 ? n : timed_recursive(n - 1) + timed_recursive(n - 2);
    work++;
    return sum;
}

static long timed_odd(long n);

SEPARATE static long timed_even(long n)
{
    work++;
    return n ? timed_odd(n - 1) : 1;
}

SEPARATE static long timed_odd(long n)
{
    work++;
    return n ? timed_even(n - 1) : 0;
}

static void values(void)
{
    for (int i = 0; i < 100; i++) {
        errno = EILSEQ;
        REQUIRE(timed_errno() == EILSEQ && errno == EDOM);
        REQUIRE(timed_many(1, 2, 3, 4, 5, 6, 7, 8, 9, 0.5, 3, 0.25L) == 286.75);
        REQUIRE(timed_variadic(3, 1.5, 2.5, 4.0) == 8);
    }
    REQUIRE(timed_recursive(15) == 610);
    REQUIRE(timed_even(19999) == 0);
}

/* ---- Leaving without a return ---- */

static sigjmp_buf landing;

SEPARATE static void timed_jumper(int depth)
{
    if (depth)
        timed_jumper(depth - 1);
    else if (work >= 0)
        siglongjmp(landing, 1);
    work++;
}

static void jumps(void)
{
    for (volatile int i = 0; i < 20; i++) {
        if (!sigsetjmp(landing, 0))
            timed_jumper(4);
    }
    sleep_milliseconds(300); /* which is no part of the last call */
    timed_leaf(0);
}

static void clean_up(void *count)
{
    ++*(int *)count;
}

SEPARATE static void timed_ender(int *cleanups, int is_cancelled)
{
    pthread_cleanup_push(clean_up, cleanups);
    if (is_cancelled && pthread_cancel(pthread_self()) == 0)
        pause();
    pthread_exit(NULL);
    pthread_cleanup_pop(0);
}

SEPARATE static void *timed_thread(void *cleanups)
{
    pthread_cleanup_push(clean_up, cleanups);
    timed_ender(cleanups, *(int *)cleanups % 4);
    pthread_cleanup_pop(0);
    return NULL;
}

static void thread_ends(void)
{
    for (int i = 0, cleanups = 0; i < 10; i++) {
        pthread_t thread;
        REQUIRE(pthread_create(&thread, NULL, timed_thread, &cleanups) == 0);
        REQUIRE(pthread_join(thread, NULL) == 0 && cleanups == 2 * i + 2);
    }
}

/* ---- A call that begins on one thread and ends on another ---- */

static ucontext_t scheduler, coroutine;

SEPARATE static long timed_yield(long value)
{
    swapcontext(&coroutine, &scheduler);
    return value + 1;
}

SEPARATE static void timed_coroutine(void)
{
    for (long i = 0; i < 20; i++)
        REQUIRE(timed_yield(i) == i + 1);
}

SEPARATE static void *timed_resume(void *unused)
{
    swapcontext(&scheduler, &coroutine);
    work++;
    return unused;
}

static void coroutines(void)
{
    static char stack[65536];
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, timed_coroutine, 0);
    for (int i = 0; i < 21; i++) {
        pthread_t thread;
        if (i % 2)
            timed_resume(NULL);
        else
            REQUIRE(!pthread_create(&thread, NULL, timed_resume, NULL) &&
                    !pthread_join(thread, NULL));
    }
}

/* ---- Signals, which may come at any instruction, and unwind from there ---- */

static volatile int signals_seen;
static void *outermost;

static void *outermost_frame(void)
{
    void *frames[64];
    return frames[backtrace(frames, 64) - 1]; // NOLINT: safe once libgcc has been loaded
}

static void on_alarm(int number)
{
    signals_seen += timed_leaf(number) == number + 1;
    /* A stub has no unwind tables, so some end there. */
    work += outermost_frame() == outermost;
    /* On a slow machine this outlasts the timer's period, and nothing else would ever run. */
    if (signals_seen >= 500)
        signal(SIGALRM, SIG_IGN);
}

SEPARATE static void *timed_backtrace(void)
{
    void *frame = outermost_frame();
    work++;
    return frame;
}

static void signals(void)
{
    outermost = outermost_frame();
    REQUIRE(timed_backtrace() == outermost);
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    long calls = 0;
    while (signals_seen < 500)
        calls = timed_leaf(calls);
    signal(SIGALRM, SIG_IGN);
    printf("%ld\n", calls + signals_seen + 1);
}

/* ---- Other processes ---- */

SEPARATE static pid_t timed_fork(void)
{
    pid_t child = fork();
    work++;
    return child;
}

static void children(void)
{
    for (int i = 0; i < 2; i++) {
        pid_t child = timed_fork();
        timed_leaf(0);
        if (!child && i)
            execl("/proc/self/exe", "flows", "leaf", NULL);
        if (!child)
            _exit(0);
        reap(child);
    }
}

static void leaf(void)
{
    timed_leaf(0);
}

/* ---- For samples, frames and triggers ---- */

SEPARATE static void timed_busy(void)
{
    for (int i = 0; i < 200; i++) {
        SPIN_ROUNDS(50);
        timed_leaf(i);
    }
    work++;
}

SEPARATE static void timed_waiter(void)
{
    sleep_milliseconds(100);
    work++;
}

SEPARATE static void timed_outer(void)
{
    for (int64_t end = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + 150000000;
         nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        timed_busy();
    timed_waiter();
    work++;
}

static void stacks(void)
{
    pid_t child = fork();
    timed_outer();
    if (!child)
        _exit(0);
    reap(child);
}

SEPARATE static void timed_step(int number)
{
    SPIN_MICROSECONDS(number == 30 ? 150000 : 1000);
}

static void steps(void)
{
    for (int i = 0; i < 50; i++)
        timed_step(i);
}

static void lingers(void)
{
    steps();
    wait_for_test("stepped");
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"values", values},
                                                {"jumps", jumps},
                                                {"thread-ends", thread_ends},
                                                {"coroutines", coroutines},
                                                {"signals", signals},
                                                {"children", children},
                                                {"leaf", leaf},
                                                {"stacks", stacks},
                                                {"steps", steps},
                                                {"lingers", lingers},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
