/* For this folder: the events of a selection, track after track, with progress and cancelling.
 *
 *     BT_AUTO_WALK walk = bt_walk_over(capture, selection, kind, metric, progress, error);
 *     while (bt_walk_next_track(&walk))
 *         for (const struct bt_event *event; (event = bt_walk_next_event(&walk));)
 *     return !walk.is_cancelled;
 */
#pragma once

#include "analyzer/model/selection.h"
#include "common/capture/scan.h"

#define BT_ANY_METRIC UINT32_MAX

struct bt_walk {
    const struct bt_track *track; /* the current one; `scan.track` is its id */
    bool is_cancelled;            /* the error is then set */
    struct bt_scan scan;
    const struct bt_selection *selection;
    enum bt_track_kind kind;
    uint32_t metric;
    const struct bt_progress *progress;
    struct bt_error *error;
    uint64_t done;
    uint64_t total;
};

/* `error` may be NULL when `progress` is. */
struct bt_walk bt_walk_over(const struct bt_capture *capture, const struct bt_selection *selection,
                            enum bt_track_kind kind, uint32_t metric,
                            const struct bt_progress *progress, struct bt_error *error);
bool bt_walk_next_track(struct bt_walk *walk);
const struct bt_event *bt_walk_next_event(struct bt_walk *walk);
void bt_walk_deinit(struct bt_walk *walk);
#define BT_AUTO_WALK BT_CLEANUP(bt_walk_deinit) struct bt_walk

static inline enum bt_state bt_event_state(const struct bt_event *event)
{
    return event->state & BT_STATE_MASK;
}
