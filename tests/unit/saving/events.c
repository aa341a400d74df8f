#include "tests/unit/saving/events.h"

#include <inttypes.h>

const struct bt_series cpu_series = {.kind = BT_TRACK_SAMPLES, .metric = "cpu", .unit = "ns"};
const struct bt_identity game = {.serial = 1, .pid = 7, .tid = 7, .name = "game"};

static char *padded(uint64_t number, int length)
{
    return bt_format("%-*" PRIu64, length, number);
}

static void add(struct bt_chunk_ring *ring, enum bt_queue_id queue, const struct bt_series *series,
                uint64_t name, int length)
{
    BT_AUTO_FREE char *text = padded(name, length);
    struct bt_chunk *chunk = bt_ring_chunk(ring, queue);
    struct bt_event event = {ring->now, .tag = series->kind != BT_TRACK_ZONES};
    event.reference = series->kind == BT_TRACK_MARKS
                          ? bt_add_string(chunk->capture, text)
                          : bt_add_named_frame(chunk->capture, 0, text, 0);
    bt_chunk_add(chunk, bt_chunk_track(chunk, &game, series), &event);
}

void add_sample(struct bt_chunk_ring *ring, uint64_t name)
{
    add(ring, BT_QUEUE_MAIN, &cpu_series, name, 0);
}

void add_mark(struct bt_chunk_ring *ring, uint64_t name, int length)
{
    add(ring, BT_QUEUE_MARKS, &(struct bt_series){.kind = BT_TRACK_MARKS}, name, length);
}

void add_zone(struct bt_chunk_ring *ring, uint64_t name, int length)
{
    add(ring, BT_QUEUE_ZONES, &(struct bt_series){BT_TRACK_ZONES, "zones", .unit = "ns"}, name,
        length);
}

void set_counter(struct bt_chunk_ring *ring, const struct bt_identity *thread, uint64_t name,
                 int length, double value)
{
    BT_AUTO_FREE char *text = padded(name, length);
    struct bt_chunk *chunk = bt_ring_chunk(ring, BT_QUEUE_MARKS);
    struct bt_series series = {.kind = BT_TRACK_COUNTER, .name = text};
    bt_chunk_add(chunk, bt_chunk_track(chunk, thread, &series),
                 &(struct bt_event){ring->now, .value = value});
}

uint64_t count_events(const struct bt_capture *capture, enum bt_track_kind kind)
{
    uint64_t count = 0;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->kind == kind && bt_track_at(capture, id)->thread)
            count += bt_track_events_at(capture, id)->count;
    }
    return count;
}

const char *warning_about(const struct bt_capture *capture, const char *subject)
{
    for (size_t i = 0; i < capture->info.warnings.count; i++) {
        struct bt_warning warning = bt_info_warning(&capture->info, i);
        if (strcmp(warning.code, BT_CODE_DROPPED) == 0 && strcmp(warning.subject, subject) == 0)
            return warning.text;
    }
    fail_msg("no warning tells of dropped %s", subject);
    return "";
}
