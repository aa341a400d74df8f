/* Times an empty step: a zone (-DZONES), a zone with more marks (-DTASKS=...), one of Tracy's
 * (-DTRACY_ENABLE, as C++), two reads of the CPU's counter (-DCOUNTER), or a call (for
 * -finstrument-functions, or with -DPATCHED for --time).
 *
 * usage: marks bursts|flood|endless
 * Bursts are 20,000 steps back to back, every 4 ms; a flood has no pauses. Prints the steps and the
 * mean ns for each, in which every interruption counts. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#if defined ZONES
#include "daemon/agent/backtrail.h"
#define STEP() BACKTRAIL_ZONE("step")
#elif defined TASKS
#include "daemon/agent/backtrail.h"
#define STEP()                                                                                     \
    BACKTRAIL_ZONE("step");                                                                        \
    TASKS
#elif defined TRACY_ENABLE
#include <tracy/Tracy.hpp>
#define STEP() ZoneScopedN("step")
#elif defined COUNTER
#include "daemon/agent/clock.h"
#define STEP() __asm__ volatile("" : : "r"(bt_counter_read()), "r"(bt_counter_read()))
#else
__attribute__((noinline)) static void step(void)
{
#ifdef PATCHED
    long value = 123456789; /* long enough for a jump to take its place */
    __asm__ volatile("" : "+r"(value));
    __asm__ volatile("" : : "r"(value + 1));
#else
    __asm__ volatile("");
#endif
}
#define STEP() step()
#endif

enum {
#ifdef TASKS
    BURST = 1000,
#else
    BURST = 20000,
#endif
    BURSTS = 250,
    BURST_INTERVAL = 4000000,
};

__attribute__((no_instrument_function)) static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
    const char *pace = argc > 1 ? argv[1] : "bursts";
    int64_t spent = 0, steps = 0;
    for (int burst = 0; burst < BURSTS; burst += strcmp(pace, "endless") != 0) {
        int64_t start = now();
        for (int i = 0; i < BURST; i++) {
            STEP();
            __asm__ volatile("" : : : "memory");
        }
        spent += now() - start;
        steps += BURST;
        while (strcmp(pace, "bursts") == 0 && now() - start < BURST_INTERVAL) {
        }
    }
    printf("%lld %.3f\n", (long long)steps, (double)spent / (double)steps);
    return 0;
}
