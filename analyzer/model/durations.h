/* How the durations of a profile's zones are spread, for each function. */
#pragma once

#include "analyzer/model/profile.h"
#include "analyzer/model/spread.h"

/* Starts as `{0}`. Millions of functions may each have a zone or two, so the first few of each are
 * only chained together. */
struct bt_zone_durations {
    uint32_t *heads; /* by function: its last link, or its tally; NULL when there are no zones */
    BT_ARRAY(struct bt_duration_link) links;
    BT_ARRAY(struct bt_tally) tallies;
};

/* Reads the events again, for the whole durations of the zones that touch the range. Those that
 * were cut short are left out. Call bt_zone_durations_deinit after a failure too. */
bool bt_zone_durations_init(struct bt_zone_durations *durations, const struct bt_profile *profile,
                            const struct bt_progress *progress, struct bt_error *error);
void bt_zone_durations_deinit(struct bt_zone_durations *durations);

/* Of any function of profile.h. */
struct bt_spread bt_zone_durations_of(const struct bt_zone_durations *durations, uint32_t function);
