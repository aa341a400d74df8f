/* For the programs in this folder, each of which does something that a guest could trip over. Every
 * scenario prints "done" when it is not recorded. */
#pragma once

#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define FILL 0x5a

static long rounds_of_work;

/* About 80 ms, with no call and hardly any stack. */
SEPARATE static void work(void)
{
    SPIN_ROUNDS(rounds_of_work);
}

/* By the quickest of a few short runs, so as to err towards more work. */
static inline void measure_work(void)
{
    for (int i = 0; i < 5; i++) {
        int64_t start = nanoseconds_on(CLOCK_MONOTONIC);
        SPIN_ROUNDS(20000);
        long rounds = (long)(20000 * INT64_C(80000000) / (nanoseconds_on(CLOCK_MONOTONIC) - start));
        rounds_of_work = rounds > rounds_of_work ? rounds : rounds_of_work;
    }
}

static inline void *work_in_thread(void *unused)
{
    work();
    return unused;
}

static inline void run_thread(void *(*function)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, function, NULL) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

static inline void run_child(void (*function)(void))
{
    pid_t child = fork();
    if (child == 0) {
        function();
        _exit(0);
    }
    reap(child);
}

static inline char *filled_memory(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memset(memory, FILL, size);
}

static inline void require_untouched(const volatile char *memory, size_t size)
{
    for (size_t i = 0; i < size; i++)
        REQUIRE(memory[i] == FILL);
}

static inline void run_coroutine(void (*function)(void), char *stack, size_t size)
{
    static ucontext_t outside, inside;
    REQUIRE(getcontext(&inside) == 0);
    inside.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    inside.uc_link = &outside;
    makecontext(&inside, function, 0);
    REQUIRE(swapcontext(&outside, &inside) == 0);
}

#ifdef __x86_64__
/* As Go does it, where no preloaded library can see. */
static inline long bare_call(long number, long a, long b, long c)
{
    __asm__ volatile("xor %%r10d, %%r10d; xor %%r8d, %%r8d; syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c)
                     : "rcx", "r8", "r10", "r11", "memory");
    return number;
}
#endif
