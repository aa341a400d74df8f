/* Compares a percentile of the frames' or of a zone's durations. */
#include "analyzer/model/diff/noise.h"
#include "analyzer/model/walk.h"

/* Where so many are expected above the true percentile, none is there once in 50. */
#define FEWEST_ABOVE 4

static void gather_durations(const struct bt_profile *profile, const char *zone,
                             bt_durations *durations)
{
    const struct bt_capture *capture = profile->capture;
    const struct bt_selection every_thread = {.range = profile->selection.range,
                                              .parts = profile->selection.parts};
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

bool bt_diff_percentile(const struct bt_diff *diff, const struct bt_runs *sides, const char *zone,
                        double percent, struct bt_change *change, struct bt_error *error)
{
    struct bt_run_series series[2] = {0};
    uint64_t counts[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        bt_array_for_each(run, &diff->runs[side]) {
            bt_durations durations = {0};
            gather_durations(&sides[side].profiles[*run], zone, &durations);
            uint64_t count = bt_spread_of(&durations).count;
            if (count)
                bt_run_series_add_percentile(&series[side], &durations, percent);
            bt_array_deinit(&durations);
            if (!count)
                return bt_fail(error, "cannot compare a percentile: %s has no whole %s%s%s",
                               bt_run_title(sides, side, *run).text, zone ? "zone '" : "frames",
                               zone ? zone : "", zone ? "'" : "");
            counts[side] += count;
        }
    }
    *change = bt_percentile_change(series);
    change->name = zone ? zone : "frames";
    change->calls_before = counts[0];
    change->calls_after = counts[1];
    return true;
}

bool bt_percentile_has_too_few(const struct bt_change *change, double percent)
{
    double fewest = (double)BT_MIN(change->calls_before, change->calls_after);
    return fewest * (100 - percent) < 100 * FEWEST_ABOVE;
}
