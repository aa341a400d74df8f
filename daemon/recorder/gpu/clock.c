#include "daemon/recorder/gpu/clock.h"

#include "common/base/clock.h"
#include "common/base/memory.h"

#include <math.h>

/* A clock that is further from its stated period is not believed. */
#define MOST_DRIFT 0.03
/* What an estimate without calibrations can follow: ten times that of a poor crystal. */
#define FOLLOWED_DRIFT 0.002
#define SLACK (BT_MILLISECOND / 2)
#define RATE_INTERVAL BT_SECOND
/* A calibration that took longer is only a bound. */
#define LONGEST_CALIBRATION (BT_MILLISECOND / 4)
#define IDLE_GAP (BT_MILLISECOND / 5)
#define FURTHEST_MOVE 1e17

bool bt_gpu_clock_init(struct bt_gpu_clock *clock, double period, unsigned bits)
{
    *clock = (struct bt_gpu_clock){period, period,
                                   .mask = bits < 64 ? (UINT64_C(1) << bits) - 1 : UINT64_MAX};
    return period >= 1e-4 && period <= 1e6 && bits >= 16;
}

/* The ticks from `from` to `to`, which may be negative, with as many wraps as come nearest to
 * `expected`. */
static double distance(const struct bt_gpu_clock *clock, uint64_t from, uint64_t to,
                       double expected)
{
    uint64_t ahead = (to - from) & clock->mask;
    double ticks = ahead > clock->mask / 2 ? -(double)((from - to) & clock->mask) : (double)ahead;
    double wrap = (double)clock->mask + 1;
    return ticks + round((expected - ticks) / wrap) * wrap;
}

/* Moves on to ticks that were read between those times, with the estimate shifted by `pull` for
 * each ns on the way. */
static bool move(struct bt_gpu_clock *clock, uint64_t ticks, int64_t earliest, int64_t latest,
                 double pull)
{
    int64_t middle = earliest + (latest - earliest) / 2;
    double expected = (double)(middle - clock->time) / clock->rate;
    double passed = distance(clock, clock->ticks, ticks, expected);
    double time = fmax(fmin(passed * clock->rate, FURTHEST_MOVE), -FURTHEST_MOVE);
    int64_t low = clock->earliest + (int64_t)(time - fabs(time) * MOST_DRIFT);
    int64_t high = clock->latest + (int64_t)(time + fabs(time) * MOST_DRIFT);
    bool holds = clock->is_set && low <= latest + SLACK && high >= earliest - SLACK;
    bool is_contradicted = clock->is_set && !holds;
    clock->earliest = holds ? BT_MIN(BT_MAX(low, earliest), latest) : earliest;
    clock->latest = holds ? BT_MAX(BT_MIN(high, latest), earliest) : latest;
    int64_t estimate = holds ? clock->time + (int64_t)(time + fabs(time) * pull) : earliest;
    clock->time = BT_MIN(BT_MAX(estimate, clock->earliest), clock->latest);
    clock->ticks = ticks;
    clock->ticks_since_base += passed;
    clock->is_calibrated &= holds;
    clock->is_set = true;
    return !is_contradicted;
}

bool bt_gpu_clock_calibrate(struct bt_gpu_clock *clock, uint64_t ticks, struct bt_range asked)
{
    bool holds = move(clock, ticks, asked.from, asked.to, 0);
    if (asked.to - asked.from > LONGEST_CALIBRATION)
        return holds;
    clock->time = clock->earliest + (clock->latest - clock->earliest) / 2;
    int64_t interval = clock->time - clock->base_time;
    if (clock->is_calibrated && interval < RATE_INTERVAL)
        return holds;
    if (clock->is_calibrated && fabs(clock->ticks_since_base * clock->period - (double)interval) <
                                    MOST_DRIFT * (double)interval)
        clock->rate = (double)interval / clock->ticks_since_base;
    clock->is_calibrated = true;
    clock->base_time = clock->time;
    clock->ticks_since_base = 0;
    return holds;
}

/* Without calibrations, drift is followed by leaning on the bound that is likely to be close. An
 * idle GPU starts at once. A busy one has a program waiting for it, which sees the end at once. */
static double pull_for(const struct bt_gpu_clock *clock, const struct bt_gpu_work *work)
{
    if (clock->is_calibrated)
        return 0;
    if (distance(clock, clock->last_end, work->start, 0) * clock->rate < (double)IDLE_GAP)
        return FOLLOWED_DRIFT;
    return work->waits ? 0 : -FOLLOWED_DRIFT;
}

enum bt_gpu_placing bt_gpu_clock_place(struct bt_gpu_clock *clock, const struct bt_gpu_work *work,
                                       struct bt_range *range)
{
    int64_t room = BT_MAX(work->latest_end - work->earliest_start, 0);
    double length = (double)((work->end - work->start) & clock->mask) * clock->rate;
    bool is_stuck = work->start == clock->last_start && work->end == clock->last_end &&
                    (work->start == work->end) &&
                    (!clock->is_set || work->earliest_start - clock->latest > SLACK);
    if ((double)room >= (double)clock->mask * clock->rate)
        return BT_GPU_AMBIGUOUS;
    if (is_stuck || length > (double)room * (1 + MOST_DRIFT) + (double)SLACK)
        return BT_GPU_IMPOSSIBLE;
    int64_t duration = BT_MIN((int64_t)length, room);
    int64_t latest = work->earliest_start + room - duration;
    int64_t earliest = BT_MIN(BT_MAX(work->earliest_start, work->earliest_end - duration), latest);
    bool holds = move(clock, work->start, earliest, latest, pull_for(clock, work));
    clock->last_start = work->start;
    clock->last_end = work->end;
    *range = (struct bt_range){clock->time, clock->time + duration};
    return holds ? BT_GPU_PLACED : BT_GPU_PLACED_ANEW;
}
