/* For a workload that holds several small programs, chosen by its first argument. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

struct scenario {
    const char *name; /* NULL ends the table */
    void (*run)(void);
};

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__LINE__, #condition))

__attribute__((noreturn)) static inline void fail_at(int line, const char *condition)
{
    fprintf(stderr, "line %d: %s is false\n", line, condition);
    _exit(1);
}

static inline void sleep_milliseconds(long milliseconds)
{
    struct timespec length = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    REQUIRE(nanosleep(&length, NULL) == 0);
}

static inline void reap(pid_t child)
{
    int status;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* Says so on standard output, then waits for a byte or the end of standard input. */
static inline void wait_for_test(const char *announcement)
{
    puts(announcement);
    fflush(stdout);
    char byte;
    REQUIRE(read(STDIN_FILENO, &byte, 1) >= 0);
}

static inline int run_scenario(const struct scenario *scenario, int argc, char **argv)
{
    while (scenario->name && (argc < 2 || strcmp(scenario->name, argv[1]) != 0))
        scenario++;
    REQUIRE(scenario->name);
    scenario->run();
    puts("done");
    return 0;
}
