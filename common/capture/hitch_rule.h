/* What counts as a hitch (docs/hitches.md). The analyzer judges captures by this, and the monitor
 * judges frames as they come. */
#pragma once

#include "common/base/clock.h"
#include "common/base/memory.h"
#include "common/capture/event.h"

#define BT_NEIGHBOURS 30 /* on each side */
#define BT_LEAST_NEIGHBOURS 2
/* A little under 2, so that one missed vertical blank counts. */
#define BT_SLOWER_BY 1.8
#define BT_DEVIATIONS 5
#define BT_LEAST_FRAME_EXCESS (5 * BT_MILLISECOND)

/* How far above the neighbours' median a hitch begins, given their median deviation from it. */
static inline int64_t bt_hitch_least_excess(int64_t typical, int64_t deviation, int64_t least)
{
    double excess = BT_MAX(BT_DEVIATIONS * (double)deviation, (BT_SLOWER_BY - 1) * (double)typical);
    return BT_MAX((int64_t)BT_MIN(excess, (double)BT_TIME_LIMIT), least);
}
