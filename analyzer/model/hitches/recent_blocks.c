#include "analyzer/model/hitches/recent_blocks.h"

enum {
    RECENT_BLOCKS = 32,
    /* A longer scan reads the rest for itself, and does not drive out what others need. */
    MOST_KEPT_OF_A_SCAN = 2,
};

struct bt_recent_blocks {
    const struct bt_capture *capture;
    struct {
        uint32_t track;
        size_t block;
        bt_events events;
    } slots[RECENT_BLOCKS];
    size_t oldest;
};

struct bt_recent_blocks *bt_recent_blocks_create(const struct bt_capture *capture)
{
    struct bt_recent_blocks *recent = bt_new(struct bt_recent_blocks);
    recent->capture = capture;
    return recent;
}

void bt_recent_blocks_destroy(struct bt_recent_blocks *recent)
{
    for (size_t i = 0; i < RECENT_BLOCKS; i++)
        bt_array_deinit(&recent->slots[i].events);
    free(recent);
}

const bt_events *bt_recent_block(struct bt_recent_blocks *recent, uint32_t track, size_t block)
{
    for (size_t i = 0; i < RECENT_BLOCKS; i++) {
        if (recent->slots[i].track == track && recent->slots[i].block == block)
            return &recent->slots[i].events;
    }
    size_t slot = recent->oldest++ % RECENT_BLOCKS;
    recent->slots[slot].track = track;
    recent->slots[slot].block = block;
    bt_read_block(recent->capture, track, block, &recent->slots[slot].events);
    return &recent->slots[slot].events;
}

struct bt_scan bt_recent_scan(struct bt_recent_blocks *recent, uint32_t track,
                              struct bt_range range)
{
    struct bt_scan scan = bt_scan_track(recent->capture, track, range);
    const struct bt_track_events *all = bt_track_events_at(recent->capture, track);
    size_t end = BT_MIN(scan.next_block + MOST_KEPT_OF_A_SCAN, all->blocks.count);
    while (scan.next_block < end && all->blocks.items[scan.next_block].summary.start < range.to) {
        const bt_events *events = bt_recent_block(recent, track, scan.next_block++);
        for (size_t i = 0; i < events->count && events->items[i].time < range.to; i++) {
            if (bt_event_in_range(&events->items[i], range))
                bt_array_push(&scan.decoded, events->items[i]);
        }
    }
    return scan;
}

bool bt_recent_last_until(struct bt_recent_blocks *recent, uint32_t track, int64_t time,
                          struct bt_event *last)
{
    const struct bt_track_events *all = bt_track_events_at(recent->capture, track);
    size_t blocks = bt_array_bisect(block, &all->blocks, block->summary.start <= time);
    if (!blocks)
        return false;
    const bt_events *events = bt_recent_block(recent, track, blocks - 1);
    size_t count = bt_array_bisect(event, events, event->time <= time);
    if (count)
        *last = events->items[count - 1];
    return count;
}
