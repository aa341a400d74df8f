/* Compares a percentile of the frames' or of a zone's durations. */
#include "analyzer/model/diff.h"
#include "analyzer/model/diff/noise.h"
#include "analyzer/model/spread.h"
#include "analyzer/model/walk.h"

static void gather_durations(const struct bt_profile *profile, const char *zone,
                             bt_durations *durations)
{
    const struct bt_capture *capture = profile->capture;
    const struct bt_selection every_thread = {.range = profile->selection.range};
    BT_AUTO_WALK walk =
        bt_walk_over(capture, zone ? &profile->selection : &every_thread,
                     zone ? BT_TRACK_ZONES : BT_TRACK_FRAMES, BT_ANY_METRIC, NULL, NULL);
    while (bt_walk_next_track(&walk)) {
        for (const struct bt_event *event; (event = bt_walk_next_event(&walk));) {
            uint32_t function =
                bt_location_function(capture, bt_stack_at(capture, event->stack)->location);
            if (!(event->flags & (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED)) &&
                (!zone || bt_function_is_named(capture, function, zone)))
                bt_array_push(durations, event->duration);
        }
    }
}

/* Ranks count from 1. */
static double at_rank(const bt_durations *sorted, double rank)
{
    return (double)
        sorted->items[(size_t)fmax(1, fmin(ceil(rank - 1e-9), (double)sorted->count)) - 1];
}

/* How many durations lie below the true percentile is binomial, which gives its standard error. */
static bool add_run(const struct bt_profile *profile, const char *zone, double share,
                    struct bt_run_series *series)
{
    bt_durations durations = {0};
    gather_durations(profile, zone, &durations);
    bool has_any = bt_spread_of(&durations).count;
    if (has_any) {
        double rank = (double)durations.count * share, reach = sqrt(rank * (1 - share));
        double deviation =
            (at_rank(&durations, rank + reach) - at_rank(&durations, rank - reach)) / 2;
        bt_run_series_add(series, at_rank(&durations, rank), deviation * deviation);
    }
    bt_array_deinit(&durations);
    return has_any;
}

bool bt_diff_percentile(const struct bt_diff *diff, const struct bt_runs *sides, const char *zone,
                        double percent, struct bt_change *change, struct bt_error *error)
{
    struct bt_run_series series[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        bt_array_for_each(run, &diff->runs[side]) {
            if (!add_run(&sides[side].profiles[*run], zone, percent / 100, &series[side]))
                return bt_fail(error, "cannot compare a percentile: %s has no whole %s%s%s",
                               bt_run_title(sides, side, *run).text, zone ? "zone '" : "frames",
                               zone ? zone : "", zone ? "'" : "");
        }
    }
    *change = (struct bt_change){
        .name = zone ? zone : "frames",
        .binary = "",
        .before = series[0].mean,
        .after = series[1].mean,
        .noise = diff->has_measured_noise
                     ? bt_measured_noise(series, false)
                     : fmax(bt_sampling_noise(series), BT_ASSUMED_VARIATION * series[0].mean),
    };
    return true;
}
