#include "analyzer/model/walk.h"

#define EVENTS_BETWEEN_REPORTS 65536

static bool is_wanted(const struct bt_walk *walk, uint32_t id)
{
    const struct bt_track *track = bt_track_at(walk->scan.capture, id);
    return track->kind == walk->kind &&
           (walk->metric == BT_ANY_METRIC || (track->metric && track->metric == walk->metric)) &&
           bt_selection_has_thread(walk->selection, walk->scan.capture, track->thread);
}

struct bt_walk bt_walk_over(const struct bt_capture *capture, const struct bt_selection *selection,
                            enum bt_track_kind kind, uint32_t metric,
                            const struct bt_progress *progress, struct bt_error *error)
{
    struct bt_walk walk = {
        .scan.capture = capture,
        .selection = selection,
        .kind = kind,
        .metric = metric,
        .progress = progress,
        .error = error,
    };
    for (uint32_t id = 1; progress && id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (is_wanted(&walk, id))
            walk.total += bt_track_events_at(capture, id)->count;
    }
    return walk;
}

bool bt_walk_next_track(struct bt_walk *walk)
{
    const struct bt_capture *capture = walk->scan.capture;
    walk->part = walk->track ? (walk->part + 1) % bt_selection_part_count(walk->selection) : 0;
    uint32_t id = walk->scan.track + !walk->part, end = bt_row_count(capture, BT_TABLE_TRACKS);
    while (id < end && !is_wanted(walk, id))
        id++;
    if (id >= end || walk->is_cancelled) {
        walk->track = NULL;
        return false;
    }
    bt_events room = walk->scan.decoded;
    room.count = walk->sums.count = 0;
    walk->scan = bt_scan_track(capture, id, bt_selection_part(walk->selection, walk->part));
    walk->scan.decoded = room;
    walk->track = bt_track_at(capture, id);
    return true;
}

/* False when the walk has been cancelled. */
static bool advance(struct bt_walk *walk, uint64_t events)
{
    if (walk->done >= walk->next_report) {
        walk->next_report = walk->done + EVENTS_BETWEEN_REPORTS;
        walk->is_cancelled =
            !bt_progress_report(walk->progress, walk->done, walk->total, walk->error);
    }
    walk->done += events;
    return !walk->is_cancelled;
}

const struct bt_event *bt_walk_next_event(struct bt_walk *walk)
{
    return advance(walk, 1) ? bt_scan_next(&walk->scan) : NULL;
}

bool bt_walk_next_block(struct bt_walk *walk)
{
    struct bt_scan *scan = &walk->scan;
    const struct bt_track_events *events = bt_track_events_at(scan->capture, scan->track);
    if (scan->next_block == events->blocks.count)
        return false;
    const struct bt_block *block = &events->blocks.items[scan->next_block];
    if (block->summary.start >= scan->range.to || !advance(walk, block->summary.count))
        return false;
    walk->summed = &block->summary;
    walk->next_sum = scan->next_event = scan->decoded.count = 0;
    if (block->summary.start < scan->range.from || block->summary.end >= scan->range.to ||
        !bt_read_sums(scan->capture, scan->track, block, &walk->sums) ||
        (walk->accepts_sums && !walk->accepts_sums(&block->summary, &walk->sums, walk->context))) {
        walk->sums.count = 0;
        bt_read_block(scan->capture, scan->track, scan->next_block, &scan->decoded);
    }
    scan->next_block++;
    return true;
}

void bt_walk_deinit(struct bt_walk *walk)
{
    bt_scan_deinit(&walk->scan);
    bt_array_deinit(&walk->sums);
}
