/* Puts a GPU's ticks on the capture's clock.
 *
 * All that is known of a tick is bounds. Work starts after it was submitted, and ends before it was
 * seen to have finished; a calibration was taken during the call that asked for it. The clock keeps
 * what these bounds leave open, widened by the drift that may have happened since, and an estimate
 * within that. Bounds that cannot all hold are a contradiction.
 */
#pragma once

#include "common/capture/event.h"

struct bt_gpu_clock {
    double period; /* ns a tick, as the driver states it */
    double rate;   /* the same, as measured */
    uint64_t mask; /* of a timestamp's bits */

    bool is_set;
    uint64_t ticks;
    int64_t time, earliest, latest; /* of those ticks */

    bool is_calibrated;
    int64_t base_time; /* of the calibration from which the rate is measured */
    double ticks_since_base;

    uint64_t last_start, last_end;
};

/* False when no clock can have that period or those bits. */
bool bt_gpu_clock_init(struct bt_gpu_clock *clock, double period, unsigned bits);

/* The clock read `ticks` at some time in that range, with its end. False for a contradiction. */
bool bt_gpu_clock_calibrate(struct bt_gpu_clock *clock, uint64_t ticks, struct bt_range asked);

struct bt_gpu_work {
    uint64_t start, end; /* ticks */
    int64_t earliest_start, earliest_end, latest_end;
    bool waits; /* for something other than the work before it */
};

enum bt_gpu_placing {
    BT_GPU_PLACED,
    BT_GPU_PLACED_ANEW, /* after a contradiction: the clock has jumped, or is untrue */
    BT_GPU_AMBIGUOUS,   /* the clock may have wrapped all the way round meanwhile */
    BT_GPU_IMPOSSIBLE,
};

/* Sets `*range` for the first two. Give it a queue's work in order. */
enum bt_gpu_placing bt_gpu_clock_place(struct bt_gpu_clock *clock, const struct bt_gpu_work *work,
                                       struct bt_range *range);
