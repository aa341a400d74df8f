/* Time. Every event is stamped with CLOCK_MONOTONIC, in signed 64-bit nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define BT_MICROSECOND INT64_C(1000)
#define BT_MILLISECOND INT64_C(1000000)
#define BT_SECOND INT64_C(1000000000)

static inline int64_t bt_clock_read(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * BT_SECOND + now.tv_nsec;
}

static inline int64_t bt_now(void)
{
    return bt_clock_read(CLOCK_MONOTONIC);
}
