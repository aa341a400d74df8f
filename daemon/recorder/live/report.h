/* About a tenth of a second of one recording, as viewers are told of it. `Live` in
 * proto/protocol.proto says what each field means. */
#pragma once

#include "common/base/clock.h"
#include "common/base/durations.h"

#include <sys/types.h>

/* How far back reports reach, and how long they wait for a viewer. */
#define BT_LIVE_HISTORY (60 * BT_SECOND)

struct bt_live_hitch {
    int64_t end;
    int64_t duration;
    int64_t typical;
};

typedef BT_ARRAY(struct bt_live_hitch) bt_live_hitches;

struct bt_live_report {
    pid_t pid;
    char *program;
    int64_t started;
    int64_t since, until;
    int64_t held_from;
    bool is_last;

    bool is_busy;
    uint64_t frames;
    int64_t median, worst;
    bt_durations ends, durations;
    int64_t open_since;
    bt_live_hitches hitches;

    bool has_load;
    double load;
    uint64_t missed_frames, missed_hitches;
};

static inline void bt_live_report_destroy(struct bt_live_report *report)
{
    free(report->program);
    bt_array_deinit(&report->ends);
    bt_array_deinit(&report->durations);
    bt_array_deinit(&report->hitches);
    free(report);
}
