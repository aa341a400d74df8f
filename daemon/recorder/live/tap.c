#include "daemon/recorder/live/tap.h"

#include "common/capture/hitch_rule.h"
#include "common/capture/scan.h"

enum {
    MOST_BRIEF_SPANS = 20000,
    /* Reading stops with the chunk that passes this. */
    MOST_PAST_SPANS = 100000,
};

struct bt_tap *bt_tap_create(int64_t since)
{
    struct bt_tap *tap = bt_new(struct bt_tap);
    tap->since = since;
    return tap;
}

static void release_past(struct bt_tap *tap)
{
    bt_array_for_each(chunk, &tap->past)
        bt_chunk_release(*chunk);
    bt_array_deinit(&tap->past);
}

void bt_tap_destroy(struct bt_tap *tap)
{
    if (!tap)
        return;
    release_past(tap);
    for (size_t kind = 0; kind < BT_TAPPED_COUNT; kind++)
        bt_array_deinit(&tap->spans[kind]);
    bt_array_deinit(&tap->loads);
    bt_array_deinit(&tap->suspends);
    free(tap->program);
    free(tap);
}

void bt_tap_add_span(struct bt_tap *tap, enum bt_tapped kind, struct bt_tapped_span span)
{
    size_t most = MOST_BRIEF_SPANS;
    if (span.duration >= BT_LEAST_FRAME_EXCESS)
        most *= 2;
    if (tap->spans[kind].count < most)
        bt_array_push(&tap->spans[kind], span);
    else
        tap->dropped[kind]++;
}

/* ---- The past ---- */

void bt_tap_pin_past(struct bt_tap *tap, struct bt_chunk_ring *ring)
{
    bt_ring_seal(ring);
    bt_ring_pin(ring, &tap->past);
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++)
        tap->whole_from[queue] = ring->queues[queue].whole_from;
}

static bool is_mark_track(const struct bt_track *track, enum bt_mark mark)
{
    return track->kind == BT_TRACK_MARKS && track->depth == mark;
}

/* Rivals have a counter of the same name. */
static bool is_load_track(const struct bt_capture *capture, const struct bt_track *track)
{
    return track->kind == BT_TRACK_COUNTER &&
           strcmp(bt_string_at(capture, track->name), BT_LOAD_COUNTER) == 0 &&
           !(bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN);
}

static void read_track(struct bt_tap *tap, const struct bt_chunk *chunk, uint32_t id)
{
    const struct bt_track *track = bt_track_at(chunk->capture, id);
    bool is_frames = track->kind == BT_TRACK_FRAMES, is_busy = is_mark_track(track, BT_MARK_BUSY);
    bool is_load = chunk->queue == BT_QUEUE_MAIN && is_load_track(chunk->capture, track);
    if (!is_frames && !is_busy && !is_load && !is_mark_track(track, BT_MARK_SUSPEND))
        return;
    uint64_t thread = chunk->threads.items[track->thread].serial;
    BT_AUTO_SCAN scan =
        bt_scan_track(chunk->capture, id, (struct bt_range){tap->since, BT_TIME_LIMIT});
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        struct bt_tapped_span span = {bt_event_end(event), event->duration, .thread = thread};
        if (is_frames) {
            span.presenting = (int64_t)event->value;
            if (!event->flags)
                bt_array_push(&tap->spans[BT_TAPPED_FRAMES], span);
        } else if (is_busy) {
            bt_array_push(&tap->spans[BT_TAPPED_STRETCHES], span);
        } else if (is_load) {
            bt_array_push(&tap->loads, (struct bt_tapped_load){span.end, event->value});
        } else {
            bt_array_push(&tap->suspends, (struct bt_range){event->time, span.end});
        }
    }
}

/* Newest first, until `spans` has had enough. Returns the time from which nothing is missing. */
static int64_t read_queue(struct bt_tap *tap, enum bt_queue_id queue, const bt_tapped_spans *spans)
{
    for (size_t i = tap->past.count; i-- > 0;) {
        const struct bt_chunk *chunk = tap->past.items[i];
        if (chunk->queue != queue)
            continue;
        if (spans && spans->count > MOST_PAST_SPANS)
            return chunk->capture->info.end;
        for (uint32_t track = 1; track < bt_row_count(chunk->capture, BT_TABLE_TRACKS); track++)
            read_track(tap, chunk, track);
    }
    return tap->whole_from[queue];
}

void bt_tap_read_past(struct bt_tap *tap)
{
    if (!tap->past.count)
        return;
    const bt_tapped_spans *frames = &tap->spans[BT_TAPPED_FRAMES];
    const bt_tapped_spans *stretches = &tap->spans[BT_TAPPED_STRETCHES];
    int64_t loads_from = read_queue(tap, BT_QUEUE_MAIN, NULL);
    int64_t spans_from = read_queue(tap, BT_QUEUE_FRAMES, frames);
    int64_t stretches_from = read_queue(tap, BT_QUEUE_STATES, stretches);
    if (!frames->count && stretches->count)
        spans_from = stretches_from;
    tap->since = BT_MIN(BT_MAX(tap->since, BT_MAX(loads_from, spans_from)), tap->until);
    for (size_t kind = 0; kind < BT_TAPPED_COUNT; kind++) {
        size_t kept = 0;
        bt_array_for_each(span, &tap->spans[kind]) {
            if (span->end > tap->since)
                tap->spans[kind].items[kept++] = *span;
        }
        tap->spans[kind].count = kept;
    }
    release_past(tap);
}
