#include "daemon/recorder/live/tapping.h"

#include "daemon/recorder/feed.h"
#include "daemon/recorder/live/report.h"

int64_t bt_recording_held_from(const struct bt_recording *recording)
{
    const struct bt_chunk_ring *ring = &recording->ring;
    if (recording->is_spooling)
        return 0;
    return BT_MAX(BT_MAX(recording->info.start, ring->now - ring->retention),
                  ring->queues[BT_QUEUE_MAIN].whole_from);
}

void bt_recording_set_tap(struct bt_recording *recording, bool is_watched, int64_t now)
{
    bt_tap_destroy(recording->tap);
    recording->tap = NULL;
    if (!is_watched)
        return;
    if (recording->is_spooling || now <= recording->info.start) {
        recording->tap = bt_tap_create(BT_MAX(now, recording->info.start));
        return;
    }
    recording->tap =
        bt_tap_create(BT_MAX(bt_recording_held_from(recording), now - BT_LIVE_HISTORY));
    bt_tap_pin_past(recording->tap, &recording->ring);
}

struct bt_tap *bt_recording_take_tap(struct bt_recording *recording, int64_t now, bool is_last)
{
    struct bt_tap *tap = recording->tap;
    if (!tap)
        return NULL;
    /* In step with the readings of the load, so that each report has one. */
    if (!is_last && !tap->past.count && !tap->loads.count &&
        now - tap->since < 2 * BT_COUNTER_INTERVAL) {
        memset(tap->open_since, 0, sizeof tap->open_since);
        return NULL;
    }
    tap->pid = recording->pid;
    tap->program = bt_copy_text(recording->info.program);
    tap->started = recording->info.start;
    tap->until = BT_MAX(now, tap->since);
    tap->held_from = bt_recording_held_from(recording);
    tap->is_last = is_last;
    recording->tap = is_last ? NULL : bt_tap_create(tap->until);
    return tap;
}
