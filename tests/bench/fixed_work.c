/* Repeats one kind of step, in turns. Each kind but the first meets something that a recording does
 * by default.
 * usage: fixed_work KIND STEPS-A-TURN */
#include "tests/bench/in_turns.h"
#include "tests/workloads/scenario.h"

#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>

static sem_t ping, pong;

/* Each multiplication waits for the last, so the speed hardly depends on what shares the core. */
static void compute(void)
{
    uint64_t value = 1;
    for (int i = 0; i < 1000; i++) {
        value = value * 6364136223846793005 + 1;
        __asm__ volatile("" : "+r"(value));
    }
}

static void *answer(void *unused)
{
    for (;;) {
        sem_wait(&ping);
        sem_post(&pong);
    }
    return unused;
}

/* On one CPU, this is two switches. */
static void switch_threads(void)
{
    static pthread_t partner;
    if (!partner) {
        sem_init(&ping, 0, 0);
        sem_init(&pong, 0, 0);
        REQUIRE(pthread_create(&partner, NULL, answer, NULL) == 0);
    }
    sem_post(&ping);
    sem_wait(&pong);
}

/* Long enough for the agent to send its stack, which it does once there are threads. */
static void wait_long(void)
{
    static bool has_threads;
    if (!has_threads)
        switch_threads();
    has_threads = true;
    int64_t end = bt_now() + BT_MILLISECOND;
    sem_clockwait(&pong, CLOCK_MONOTONIC, &(struct timespec){end / BT_SECOND, end % BT_SECOND});
}

static void *do_nothing(void *unused)
{
    return unused;
}

static void start_thread(void)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, do_nothing, NULL) == 0);
    pthread_join(thread, NULL);
}

static void fork_child(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static void start_program(void)
{
    pid_t child;
    REQUIRE(posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, environ) == 0);
    REQUIRE(waitpid(child, NULL, 0) == child);
}

static void load_library(void)
{
    void *library = dlopen("libm.so.6", RTLD_NOW);
    REQUIRE(library && dlclose(library) == 0);
}

static void look_up_symbol(void)
{
    REQUIRE(dlsym(RTLD_DEFAULT, "getpid"));
}

static void map_memory(void)
{
    void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED && mprotect(page, 1, PROT_NONE) == 0 && munmap(page, 1) == 0);
}

static void ignore(int number)
{
    (void)number;
}

static void handle_signal(void)
{
    struct sigaction action = {.sa_handler = ignore, .sa_flags = SA_ONSTACK};
    REQUIRE(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static const struct {
    const char *name;
    void (*step)(void);
} kinds[] = {
    {"compute", compute},      {"switch", switch_threads}, {"thread", start_thread},
    {"fork", fork_child},      {"spawn", start_program},   {"dlopen", load_library},
    {"dlsym", look_up_symbol}, {"mmap", map_memory},       {"signal", handle_signal},
    {"wait", wait_long},
};

int main(int argc, char **argv)
{
    size_t kind = 0;
    REQUIRE(argc == 3);
    while (strcmp(kinds[kind].name, argv[1]) != 0)
        REQUIRE(++kind < sizeof kinds / sizeof *kinds);
    for (long steps = strtol(argv[2], NULL, 10);;) {
        await_turn();
        for (long step = 0; step < steps; step++)
            kinds[kind].step();
    }
}
