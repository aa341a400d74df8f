/* Turns the taps of the watched recordings into reports. For the loop. */
#pragma once

#include "daemon/recorder/live/judge.h"

/* Start with the first two fields. */
struct bt_reporter {
    void (*reported)(void *context, struct bt_live_report *report); /* takes it over */
    void *context;
    BT_ARRAY(struct bt_reported_recording) recordings;
};

/* Forgets every recording. It can be used again. */
void bt_reporter_deinit(struct bt_reporter *reporter);

/* Gives a report for each reading of the load, and at least one. */
void bt_reporter_take(struct bt_reporter *reporter, struct bt_tap *tap);
