/* For this folder: the events of a selection, track after track, with progress and cancelling.
 *
 *     BT_AUTO_WALK walk = bt_walk_over(capture, selection, kind, metric, progress, error);
 *     while (bt_walk_next_track(&walk))
 *         for (const struct bt_event *event; (event = bt_walk_next_event(&walk));)
 *     return !walk.is_cancelled;
 *
 * A query that only adds up calls bt_walk_next_share instead, which in a large file decodes just
 * the blocks at the ends of the range.
 *
 * A track comes once for each of the selection's parts in turn, and `scan.range` is that part.
 */
#pragma once

#include "analyzer/model/selection.h"
#include "common/capture/coding/digest.h"
#include "common/capture/scan.h"

#define BT_ANY_METRIC UINT32_MAX

/* One event, or all those of a block that have the same stack and tag. */
struct bt_share {
    int64_t start; /* of the event or the block, not clipped */
    int64_t end;
    int64_t duration; /* within the range */
    double weight;    /* of samples */
    uint32_t stack;
    uint32_t tag;
    uint32_t events;
};

struct bt_walk {
    const struct bt_track *track; /* the current one; `scan.track` is its id */
    bool is_cancelled;            /* the error is then set */
    struct bt_scan scan;
    size_t part;
    const struct bt_selection *selection;
    enum bt_track_kind kind;
    uint32_t metric;
    const struct bt_progress *progress;
    struct bt_error *error;
    uint64_t done;
    uint64_t total;
    uint64_t next_report;
    /* If set, says whether the shares of a block will do in place of its events. */
    bool (*accepts_sums)(const struct bt_summary *block, const bt_sums *sums, void *context);
    void *context;
    const struct bt_summary *summed;
    bt_sums sums;
    size_t next_sum;
};

/* `error` may be NULL when `progress` is. */
struct bt_walk bt_walk_over(const struct bt_capture *capture, const struct bt_selection *selection,
                            enum bt_track_kind kind, uint32_t metric,
                            const struct bt_progress *progress, struct bt_error *error);
bool bt_walk_next_track(struct bt_walk *walk);
const struct bt_event *bt_walk_next_event(struct bt_walk *walk);
/* For bt_walk_next_share: fills `sums` or the scan's events from the track's next block. */
bool bt_walk_next_block(struct bt_walk *walk);
void bt_walk_deinit(struct bt_walk *walk);
#define BT_AUTO_WALK BT_CLEANUP(bt_walk_deinit) struct bt_walk

/* For samples, states and zones. False at the end of the track. */
static inline bool bt_walk_next_share(struct bt_walk *walk, struct bt_share *share)
{
    struct bt_scan *scan = &walk->scan;
    do {
        if (walk->next_sum < walk->sums.count) {
            const struct bt_sum *sum = &walk->sums.items[walk->next_sum++];
            bool is_weight = bt_kind_of(walk->kind)->is_weighed;
            *share = (struct bt_share){
                .start = walk->summed->start,
                .end = walk->summed->end,
                .duration = is_weight ? 0 : sum->amount,
                .weight = is_weight ? (double)sum->amount : 0,
                .stack = sum->stack,
                .tag = sum->tag,
                .events = sum->events,
            };
            return true;
        }
        while (scan->next_event < scan->decoded.count) {
            const struct bt_event *event = &scan->decoded.items[scan->next_event++];
            if (!bt_event_in_range(event, scan->range))
                continue;
            *share = (struct bt_share){
                .start = event->time,
                .end = bt_event_end(event),
                .duration = bt_event_overlap(event, scan->range),
                .weight = event->value,
                .stack = event->stack,
                .tag = event->tag,
                .events = 1,
            };
            return true;
        }
    } while (bt_walk_next_block(walk));
    return false;
}

static inline enum bt_state bt_event_state(const struct bt_event *event)
{
    return event->state & BT_STATE_MASK;
}
