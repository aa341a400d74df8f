/* Code whose frames are hard to find on 32-bit ARM, for tests/unit/unwind/check_arm.c to step
 * through. It is built in both instruction sets, with and without each kind of table. */
#include "tests/workloads/spin.h"

#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>
#include <unistd.h>

#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile int three = 3;

SEPARATE static int leaf(int number)
{
    return number * three;
}

SEPARATE static void with_alloca(size_t size)
{
    char *room = alloca(size);
    USE(leaf(1));
    USE(room);
}

SEPARATE static void with_large_frame(void)
{
    char room[9000];
    USE(leaf(2));
    USE(room);
}

SEPARATE static void with_aligned_frame(void)
{
    _Alignas(64) char room[64];
    USE(leaf(3));
    USE(room);
}

SEPARATE static double with_vector_registers(double a, double b)
{
    return leaf(4) * a + b;
}

SEPARATE static int variadic(int count, ...)
{
    va_list list;
    va_start(list, count);
    int sum = 0;
    while (count--)
        sum += leaf(va_arg(list, int));
    va_end(list);
    return sum;
}

/* Its prologue comes after the test. */
SEPARATE static int recursive(int depth)
{
    return depth ? leaf(recursive(depth - 1)) + 1 : 0;
}

SEPARATE static int with_switch(int choice)
{
    switch (choice) {
    case 0:
        return leaf(5) + 1;
    case 1:
        return recursive(1);
    case 2:
        return variadic(1, 2) * 3;
    case 3:
        return leaf(leaf(6));
    case 4:
        return three;
    default:
        return 0;
    }
}

SEPARATE static int tail_call(int (*function)(int))
{
    return function(leaf(0));
}

static int compare(const void *a, const void *b)
{
    return leaf(*(const int *)a - *(const int *)b);
}

static void handler(int number)
{
    USE(leaf(number));
}

static void detailed_handler(int number, siginfo_t *details, void *context)
{
    (void)details, (void)context;
    USE(leaf(number));
}

/* Only its prologue tells its frame. */
SEPARATE static _Noreturn void never_returns(void)
{
    char room[40];
    USE(room);
    for (int i = 0;; i++)
        if (leaf(i) > 6)
            _exit(0);
}

/* Nor do these, more of them than the unwinder will try out one within another. */
SEPARATE static _Noreturn void descend(int depth)
{
    if (!depth)
        never_returns();
    USE(depth); /* keeps a branch from leading to this call's return address */
    descend(depth - 1);
}

static void coroutine(void)
{
    raise(SIGQUIT);
    USE(recursive(2));
    _exit(0);
}

static void *thread(void *unused)
{
    coroutine();
    return unused;
}

SEPARATE static void run(void)
{
    char text[32];
    int numbers[] = {3, 1, 2};
    with_alloca(10 * (size_t)three);
    with_large_frame();
    with_aligned_frame();
    USE(with_vector_registers(three, three) > 0);
    USE(variadic(3, 1, 2, 3));
    USE(recursive(three));
    for (int i = 0; i < 2 * three; i++)
        USE(with_switch(i));
    USE(tail_call(leaf));
    qsort(numbers, 3, sizeof *numbers, compare);
    snprintf(text, sizeof text, "%d %s", three, "words");
    USE(strlen(text));
    raise(SIGUSR1);
    raise(SIGUSR2);
    descend(10 * three);
}

int main(int argc, char **argv)
{
    static char stack[65536];
    static ucontext_t context;
    pthread_t other;
    signal(SIGUSR1, handler);
    sigaction(SIGUSR2,
              &(struct sigaction){.sa_sigaction = detailed_handler, .sa_flags = SA_SIGINFO}, NULL);
    if (argc > 1 && strcmp(argv[1], "thread") == 0 &&
        pthread_create(&other, NULL, thread, NULL) == 0)
        pthread_join(other, NULL);
    if (argc > 1 && getcontext(&context) == 0) {
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
        makecontext(&context, coroutine, 0);
        setcontext(&context);
    }
    raise(SIGQUIT);
    run();
    return 1;
}
