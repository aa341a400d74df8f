/* CPU work of a known length, whatever else the machine is doing. */
#pragma once

#include <stdint.h>
#include <time.h>

/* Keeps a function whole and under its own name. */
#ifdef __clang__
#define SEPARATE __attribute__((noinline))
#else
#define SEPARATE __attribute__((noipa))
#endif

static inline int64_t nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* Macros, so that the time is the calling function's own and not that of an inlined one. */
#define SPIN_ROUNDS(rounds)                                                                        \
    do {                                                                                           \
        uint64_t mixed_ = 1;                                                                       \
        for (long round_ = (rounds); round_ > 0; round_--) {                                       \
            mixed_ = mixed_ * 0x5851f42d4c957f2d + 1;                                              \
            __asm__ volatile("" : "+r"(mixed_));                                                   \
        }                                                                                          \
    } while (0)

#define SPIN_MICROSECONDS(microseconds)                                                            \
    do {                                                                                           \
        int64_t end_ = nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) + INT64_C(1000) * (microseconds);   \
        while (nanoseconds_on(CLOCK_THREAD_CPUTIME_ID) < end_)                                     \
            SPIN_ROUNDS(50000);                                                                    \
    } while (0)
