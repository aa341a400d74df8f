#include "common/capture/scan.h"

#include "common/capture/coding/digest.h"
#include "common/capture/section.h"

size_t bt_first_block_reaching(const struct bt_track_events *events, int64_t time)
{
    return bt_array_bisect(block, &events->blocks, block->reach < time);
}

const uint8_t *bt_block_bytes(const struct bt_capture *capture, const struct bt_block *block,
                              bt_buffer *room)
{
    if (block->owns_bytes)
        return block->bytes;
    if (capture->fd < 0)
        return capture->loaded.items + block->offset;
    struct bt_cursor payload;
    bool is_intact = bt_section_read_known(capture->fd, block->offset, BT_SECTION_EVENTS,
                                           block->size + 2 * BT_LONGEST_VARINT, room, &payload);
    return is_intact && payload.size >= block->size ? payload.bytes + payload.size - block->size
                                                    : NULL;
}

bool bt_check_block(const struct bt_capture *capture, uint32_t track, const struct bt_block *block,
                    int64_t *earliest, bt_events *events)
{
    BT_AUTO_BUFFER room = {0};
    const uint8_t *bytes = bt_block_bytes(capture, block, &room);
    if (!bytes || !bt_block_decode(block, bytes, events))
        return false;
    const struct bt_kind kind = *bt_track_kind(capture, track);
    int64_t next = *earliest;
    bt_array_for_each(event, events) {
        if (bt_event_fault(capture, &kind, event, &next))
            return false;
    }
    *earliest = next;
    return true;
}

void bt_read_block(const struct bt_capture *capture, uint32_t track, size_t index,
                   bt_events *events)
{
    const struct bt_track_events *all = bt_track_events_at(capture, track);
    const struct bt_block *block = &all->blocks.items[index];
    int64_t earliest = block->summary.start, latest = block->summary.end;
    /* The index does not say when a block's last event begins, so loading could not check this. */
    if (index + 1 < all->blocks.count)
        latest = BT_MIN(latest, block[1].summary.start);
    if (!bt_check_block(capture, track, block, &earliest, events) || earliest > latest) {
        events->count = 0;
        atomic_store(&((struct bt_capture *)capture)->found_bad_block, true);
    }
}

bool bt_capture_check_blocks(const struct bt_capture *capture, const struct bt_progress *progress,
                             struct bt_error *error)
{
    BT_AUTO_BUFFER room = {0};
    size_t tracks = capture->leaves_digests_in_file ? capture->events.count : 0;
    for (uint32_t track = 1; track < tracks; track++) {
        bt_array_for_each(block, &bt_track_events_at(capture, track)->blocks) {
            if (!bt_progress_report(progress, track, tracks, error))
                return false;
            if (!bt_block_bytes(capture, block, &room))
                atomic_store(&((struct bt_capture *)capture)->found_bad_block, true);
            bt_digest_of(capture, block, &room);
        }
    }
    return true;
}

struct bt_scan bt_scan_track(const struct bt_capture *capture, uint32_t track,
                             struct bt_range range)
{
    return (struct bt_scan){
        .capture = capture,
        .track = track,
        .range = range,
        .next_block = bt_first_block_reaching(bt_track_events_at(capture, track), range.from),
    };
}

const struct bt_event *bt_scan_next(struct bt_scan *scan)
{
    const struct bt_track_events *events = bt_track_events_at(scan->capture, scan->track);
    for (;;) {
        while (scan->next_event < scan->decoded.count) {
            const struct bt_event *event = &scan->decoded.items[scan->next_event++];
            if (event->time >= scan->range.to)
                return NULL;
            if (bt_event_in_range(event, scan->range))
                return event;
        }
        if (scan->next_block == events->blocks.count ||
            events->blocks.items[scan->next_block].summary.start >= scan->range.to)
            return NULL;
        bt_read_block(scan->capture, scan->track, scan->next_block++, &scan->decoded);
        scan->next_event = 0;
    }
}

bool bt_last_event_until(const struct bt_capture *capture, uint32_t track, int64_t time,
                         struct bt_event *last)
{
    const struct bt_track_events *all = bt_track_events_at(capture, track);
    size_t end = all->blocks.count;
    while (end && all->blocks.items[end - 1].summary.start > time)
        end--;
    bt_events events = {0};
    if (end)
        bt_read_block(capture, track, end - 1, &events);
    while (events.count && bt_array_last(&events).time > time)
        events.count--;
    bool is_found = events.count > 0;
    if (is_found)
        *last = bt_array_last(&events);
    bt_array_deinit(&events);
    return is_found;
}

void bt_scan_deinit(struct bt_scan *scan)
{
    bt_array_deinit(&scan->decoded);
}
