/* Uses every mark of backtrail.h. It is valid as C and as C++. */
#include "tests/workloads/scenario.h"
#include "tests/workloads/spin.h"

#include <backtrail.h>

#include <inttypes.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

static void *count_down(void *unused)
{
    for (int left = 9; left >= 0; left--) {
        BACKTRAIL_ZONE("job");
        BACKTRAIL_COUNTER("queue", left);
    }
    return unused;
}

static int leave_early(int round)
{
    BACKTRAIL_ZONE("early");
    if (round % 2)
        return 1;
    BACKTRAIL_ZONE("late");
    return 0;
}

static void everything(void)
{
    char name[32];
    BACKTRAIL_COUNTER("queue", 10.5);
    for (int round = 0; round < 20; round++) {
        {
            BACKTRAIL_ZONE("update");
            leave_early(round);
            snprintf(name, sizeof name, "level %d", round % 2);
            BACKTRAIL_ZONE(name);
            strcpy(name, "overwritten"); /* NOLINT */
        }
        BACKTRAIL_FRAME();
    }
    pthread_t worker;
    REQUIRE(pthread_create(&worker, NULL, count_down, NULL) == 0);
    pthread_join(worker, NULL);
    BACKTRAIL_MARK("all done");
    BACKTRAIL_ZONE("job");
}

/* Prints the clock from before and after each zone, for long enough that the agent's own clock
 * changes over to the CPU's counter. */
static void timed(void)
{
    for (int i = 0; i < 2000; i++) {
        int64_t before = nanoseconds_on(CLOCK_MONOTONIC), first, last;
        {
            BACKTRAIL_ZONE("timed");
            first = nanoseconds_on(CLOCK_MONOTONIC);
            SPIN_ROUNDS(15000);
            last = nanoseconds_on(CLOCK_MONOTONIC);
        }
        int64_t after = nanoseconds_on(CLOCK_MONOTONIC);
        printf("%" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n", before, first, last, after);
    }
}

static jmp_buf landing;

SEPARATE static void jump_out(void)
{
    BACKTRAIL_ZONE("skipped");
    longjmp(landing, 1);
}

static void jumps(void)
{
    BACKTRAIL_ZONE("outer");
    for (volatile int i = 0; i < 10000; i = i + 1)
        if (!setjmp(landing))
            jump_out();
}

/* The test stops the monitor for the flood. */
static void flood(void)
{
    BACKTRAIL_ZONE("whole");
    wait_for_test("ready");
    for (int i = 0; i < 1200000; i++) {
        BACKTRAIL_ZONE("outer");
        BACKTRAIL_ZONE("inner");
    }
    BACKTRAIL_ZONE("begun while full");
    wait_for_test("flooded");
    BACKTRAIL_ZONE("afterwards");
}

/* Marks of 1,000 bytes, no two alike, as a log would make. */
static void logs(void)
{
    char text[1001];
    BACKTRAIL_COUNTER("level", 7);
    for (int line = 0; line < 100000; line++) {
        snprintf(text, sizeof text, "%-1000d", line);
        BACKTRAIL_MARK(text);
        if (line % 100 == 0)
            sleep_milliseconds(1);
    }
    wait_for_test("logged");
}

/* A loop that presents nothing and waits for nothing, until it is ended. */
static void races(void)
{
    for (;;) {
        BACKTRAIL_FRAME();
        SPIN_ROUNDS(1000);
    }
}

static void run_frames(int count, long milliseconds)
{
    for (int i = 0; i < count; i++) {
        {
            BACKTRAIL_ZONE("decode");
            sleep_milliseconds(milliseconds);
        }
        BACKTRAIL_FRAME();
    }
}

static void steady(void)
{
    run_frames(20, 1);
}

static void stutter(void)
{
    run_frames(5, 1);
    run_frames(2, 600);
    run_frames(5, 1);
}

static void plays(void)
{
    for (;;) {
        run_frames(100, 2);
        run_frames(1, 200);
    }
}

static void hang(void)
{
    run_frames(15, 20); /* so that start-up is over */
    BACKTRAIL_ZONE("decode");
    wait_for_test("hanging");
}

static void ask(void)
{
    BACKTRAIL_MARK("before");
    for (int i = 0; i < 100; i++)
        BACKTRAIL_TRIGGER();
}

static void crash(void)
{
    run_frames(3, 1);
    BACKTRAIL_ZONE("doomed");
    raise(SIGSEGV);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"everything", everything},
        {"timed", timed},
        {"jumps", jumps},
        {"flood", flood},
        {"steady", steady},
        {"stutter", stutter},
        {"hang", hang},
        {"ask", ask},
        {"crash", crash},
        {"logs", logs},
        {"races", races},
        {"plays", plays},
        {NULL, NULL},
    };
    return run_scenario(scenarios, argc, argv);
}
