/* Reads a track's events, decoding only the blocks that a range touches.
 *
 *     BT_AUTO_SCAN scan = bt_scan_track(capture, track, range);
 *     for (const struct bt_event *event; (event = bt_scan_next(&scan));)
 *
 * Scans share nothing, so any number may run on any threads.
 */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

struct bt_scan {
    const struct bt_capture *capture;
    uint32_t track;
    struct bt_range range;
    size_t next_block;
    size_t next_event;
    bt_events decoded;
};

/* The points that lie in the range and the spans that overlap it, in order and not clipped. */
struct bt_scan bt_scan_track(const struct bt_capture *capture, uint32_t track,
                             struct bt_range range);
/* NULL at the end. An event holds until the next call. */
const struct bt_event *bt_scan_next(struct bt_scan *scan);
void bt_scan_deinit(struct bt_scan *scan);
#define BT_AUTO_SCAN BT_CLEANUP(bt_scan_deinit) struct bt_scan

/* Finds the last event that begins at or before `time`. False when there is none. */
bool bt_last_event_until(const struct bt_capture *capture, uint32_t track, int64_t time,
                         struct bt_event *last);

static inline bool bt_event_in_range(const struct bt_event *event, struct bt_range range)
{
    return event->time < range.to &&
           (event->time >= range.from || bt_event_end(event) > range.from);
}

/* How much of a span lies in the range. */
static inline int64_t bt_event_overlap(const struct bt_event *event, struct bt_range range)
{
    int64_t from = BT_MAX(event->time, range.from), to = BT_MIN(bt_event_end(event), range.to);
    return to > from ? to - from : 0;
}

/* ---- Block by block, for callers that use summaries or keep decoded blocks. ---- */

static inline const struct bt_track_events *bt_track_events_at(const struct bt_capture *capture,
                                                               uint32_t track)
{
    return &capture->events.items[track];
}

/* The index of the first block with an event that ends at or after `time`, or the block count. */
size_t bt_first_block_reaching(const struct bt_track_events *events, int64_t time);

#define BT_WARNING_BAD_BLOCK "the file is damaged: some events could not be read and are left out"
#define BT_WARNING_BAD_DIGEST "the file is damaged, in a part that only speeds up reading it"

/* Replaces `events` with a block's, checked. A bad block gives none, and sets `found_bad_block`. */
void bt_read_block(const struct bt_capture *capture, uint32_t track, size_t index,
                   bt_events *events);

/* Holds every block and digest that stays in a huge file against its checksum, and sets
 * `found_bad_block` and `found_bad_digest`. Fails only when it is cancelled. */
bool bt_capture_check_blocks(const struct bt_capture *capture, const struct bt_progress *progress,
                             struct bt_error *error);

/* A block's `size` bytes, which may be put in `room`. NULL when its file has since been damaged. */
const uint8_t *bt_block_bytes(const struct bt_capture *capture, const struct bt_block *block,
                              bt_buffer *room);

/* Decodes a block and checks it against the rules of event.h, as bt_event_fault does. */
bool bt_check_block(const struct bt_capture *capture, uint32_t track, const struct bt_block *block,
                    int64_t *earliest, bt_events *events);
