/* What counts as a hitch (docs/hitches.md). The analyzer judges captures by this, and the monitor
 * judges frames as they come. */
#pragma once

#include "common/base/clock.h"
#include "common/base/durations.h"
#include "common/capture/event.h"

#define BT_NEIGHBOURS 30 /* on each side */
#define BT_LEAST_NEIGHBOURS 2
/* A little under 2, so that one missed vertical blank counts. */
#define BT_SLOWER_BY 1.8
#define BT_DEVIATIONS 5
#define BT_LEAST_FRAME_EXCESS (5 * BT_MILLISECOND)

/* The median of the neighbours' durations, which it overwrites. Raises `least_excess` to how far
 * above that a hitch begins. */
static inline int64_t bt_hitch_typical(int64_t *neighbours, size_t count, int64_t *least_excess)
{
    int64_t typical = bt_durations_median(neighbours, count);
    for (size_t i = 0; i < count; i++)
        neighbours[i] = llabs(neighbours[i] - typical);
    double deviation = (double)bt_durations_median(neighbours, count);
    double excess = BT_MAX(BT_DEVIATIONS * deviation, (BT_SLOWER_BY - 1) * (double)typical);
    *least_excess = BT_MAX((int64_t)BT_MIN(excess, (double)BT_TIME_LIMIT), *least_excess);
    return typical;
}
