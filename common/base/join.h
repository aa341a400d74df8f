/* Waiting for a thread that may never end. */
#pragma once

#include "common/base/clock.h"

#include <pthread.h>
#include <stdbool.h>

static inline bool bt_join_within(pthread_t thread, int64_t duration)
{
    int64_t until = bt_clock_read(CLOCK_REALTIME) + duration;
    return pthread_timedjoin_np(
               thread, NULL,
               &(struct timespec){(time_t)(until / BT_SECOND), (long)(until % BT_SECOND)}) == 0;
}
