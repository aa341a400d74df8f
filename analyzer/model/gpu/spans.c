#include "analyzer/model/gpu/spans.h"

#include "analyzer/model/stretches.h"

static bool is_of_queue(const struct bt_capture *capture, const struct bt_track *track)
{
    return bt_thread_at(capture, track->thread)->kind == BT_OWNER_GPU_QUEUE;
}

bool bt_track_is_gpu(const struct bt_capture *capture, uint32_t track)
{
    const struct bt_track *row = bt_track_at(capture, track);
    return row->kind == BT_TRACK_SPANS && is_of_queue(capture, row);
}

uint32_t bt_gpu_metric(const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_is_gpu(capture, id))
            return bt_track_at(capture, id)->metric;
    }
    return 0;
}

bool bt_selection_has_gpu_track(const struct bt_selection *selection,
                                const struct bt_capture *capture, uint32_t track)
{
    const struct bt_track *row = bt_track_at(capture, track);
    if (!is_of_queue(capture, row))
        return false;
    bt_array_for_each(id, &selection->threads) {
        const struct bt_thread *thread = bt_thread_at(capture, *id);
        if (thread->kind == BT_OWNER_THREAD &&
            thread->pid == bt_thread_at(capture, row->thread)->pid)
            return true;
    }
    return bt_selection_has_thread(selection, capture, row->thread);
}

bool bt_selection_has_upper_bounds(const struct bt_selection *selection,
                                   const struct bt_capture *capture)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_SPANS && track->metric == selection->metric &&
            track->flags & BT_TRACK_ESTIMATED && bt_selection_has_gpu_track(selection, capture, id))
            return true;
    }
    return false;
}

struct bt_gpu_scan bt_gpu_scan_track(const struct bt_capture *capture, uint32_t track,
                                     struct bt_range range)
{
    return (struct bt_gpu_scan){bt_scan_track(capture, track, range), -BT_TIME_LIMIT};
}

bool bt_gpu_scan_next(struct bt_gpu_scan *scan, struct bt_gpu_span *span)
{
    const struct bt_event *event = bt_scan_next(&scan->scan);
    if (!event)
        return false;
    int64_t end = bt_event_end(event);
    *span = (struct bt_gpu_span){
        event,
        {BT_MIN(BT_MAX(event->time, scan->reached), end), end},
        event->time - (int64_t)fmin(fmax(event->value, 0), (double)BT_TIME_LIMIT),
    };
    scan->reached = BT_MAX(scan->reached, end);
    return true;
}

void bt_gpu_scan_deinit(struct bt_gpu_scan *scan)
{
    bt_scan_deinit(&scan->scan);
}

struct bt_gpu_totals bt_gpu_totals_of(const struct bt_capture *capture,
                                      const struct bt_selection *selection)
{
    struct bt_gpu_totals totals = {0};
    BT_AUTO_STRETCHES busy = {0};
    double lost = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (!bt_selection_has_gpu_track(selection, capture, id))
            continue;
        const struct bt_track *track = bt_track_at(capture, id);
        size_t earlier = busy.count;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, selection->range);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            if (!bt_selection_touches(selection, event))
                continue;
            if (track->kind == BT_TRACK_MARKS && event->mark == BT_MARK_LOST_SPANS)
                lost += fmax(event->value, 0);
            totals.spans += track->kind == BT_TRACK_SPANS;
            if (track->kind == BT_TRACK_SPANS && !track->depth)
                bt_array_push(&busy, (struct bt_range){event->time, bt_event_end(event)});
        }
        totals.queues += busy.count > earlier;
        totals.is_estimated |= busy.count > earlier && track->flags & BT_TRACK_ESTIMATED;
    }
    bt_stretches_join(&busy);
    totals.busy = bt_stretches_cover(&busy, selection->parts.count ? &selection->parts : NULL,
                                     selection->range);
    totals.lost_spans = (uint64_t)fmin(lost, 0x1p62);
    return totals;
}
