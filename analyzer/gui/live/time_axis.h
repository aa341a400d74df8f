/* Where the live chart has which time, and which times it knows nothing of. */
#pragma once

#include "analyzer/gui/live/state.h"

#define BT_LIVE_GUTTER 64 /* for the scales, at the left */
#define BT_LIVE_MARGIN 12
/* A report that is this late is missed. */
#define BT_LIVE_LATENESS (700 * BT_MILLISECOND)

/* Between the target's times and the chart's pixels. */
double bt_live_x_of(const struct bt_live_view *view, int64_t time);
int64_t bt_live_time_at(const struct bt_live_view *view, double x);

/* How much of the time in sight nothing is known of, since the recording was first heard of. */
int64_t bt_live_time_missing(const struct bt_live_view *view);

/* The end of the gap that follows a report; its `until` when there is none. */
int64_t bt_live_gap_end(const struct bt_live_view *view, const struct bt_live_recording *recording,
                        const struct bt_watch_report *report);
