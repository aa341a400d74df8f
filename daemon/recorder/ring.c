#include "daemon/recorder/ring.h"

#include "common/base/clock.h"

enum {
    CHUNKS_IN_MEMORY = 16, /* at least, so that dropping one drops little */
    LARGEST_CHUNK = 8 << 20,
};

/* A sample can add a whole deep stack to a chunk; a zone adds a level at most. */
static const unsigned events_between_measures[BT_LANE_COUNT] = {
    [BT_LANE_MAIN] = 64, [BT_LANE_STATES] = 64, [BT_LANE_ZONES] = 256};

static void drop_oldest(struct bt_lane *lane)
{
    struct bt_chunk *chunk = lane->sealed.items[0];
    lane->whole_from = BT_MAX(lane->whole_from, chunk->capture->info.end);
    lane->sealed_size -= bt_chunk_size(chunk);
    bt_array_remove(&lane->sealed, 0, 1);
    bt_chunk_release(chunk);
}

void bt_ring_deinit(struct bt_ring *ring)
{
    for (struct bt_lane *lane = ring->lanes; lane < ring->lanes + BT_LANE_COUNT; lane++) {
        bt_array_for_each(chunk, &lane->sealed)
            bt_chunk_release(*chunk);
        bt_array_deinit(&lane->sealed);
        bt_chunk_release(lane->open);
        *lane = (struct bt_lane){0};
    }
}

static uint64_t chunk_limit(const struct bt_ring *ring)
{
    return BT_MIN(ring->memory / CHUNKS_IN_MEMORY, LARGEST_CHUNK);
}

static void fit_in_memory(struct bt_ring *ring)
{
    struct bt_lane *main = &ring->lanes[BT_LANE_MAIN];
    struct bt_lane *states = &ring->lanes[BT_LANE_STATES], *zones = &ring->lanes[BT_LANE_ZONES];
    uint64_t for_sealed = ring->memory - BT_LANE_COUNT * chunk_limit(ring);
    while (main->sealed_size > for_sealed / 4 * 3)
        drop_oldest(main);
    while (main->sealed_size + states->sealed_size + zones->sealed_size > for_sealed)
        drop_oldest(states->sealed_size > zones->sealed_size ? states : zones);
}

static void seal(struct bt_ring *ring, struct bt_lane *lane)
{
    struct bt_chunk *chunk = lane->open;
    if (!chunk)
        return;
    lane->open = NULL;
    bt_chunk_seal(chunk);
    if (!ring->on_sealed(ring->context, chunk))
        return;
    bt_array_push(&lane->sealed, chunk);
    lane->sealed_size += bt_chunk_size(chunk);
    fit_in_memory(ring);
}

struct bt_chunk *bt_ring_make_room(struct bt_ring *ring, enum bt_lane_id lane_id)
{
    struct bt_lane *lane = &ring->lanes[lane_id];
    if (lane->open && bt_chunk_size(lane->open) > chunk_limit(ring))
        seal(ring, lane);
    if (!lane->open)
        lane->open = bt_chunk_create(ring->now);
    /* Measuring walks the tracks, so the more there are, the less often it is done. */
    lane->measured_until = lane->open->events + events_between_measures[lane_id] +
                           lane->open->capture->events.count / 4;
    return lane->open;
}

void bt_ring_advance(struct bt_ring *ring, int64_t now)
{
    ring->now = now;
    for (struct bt_lane *lane = ring->lanes; lane < ring->lanes + BT_LANE_COUNT; lane++) {
        if (lane->open && now - lane->open->opened >= BT_SECOND)
            seal(ring, lane);
        while (lane->sealed.count && BT_MAX(lane->sealed.items[0]->capture->info.end,
                                            lane->sealed.items[0]->opened) < now - ring->retention)
            drop_oldest(lane);
    }
}

void bt_ring_seal(struct bt_ring *ring)
{
    for (size_t lane = 0; lane < BT_LANE_COUNT; lane++)
        seal(ring, &ring->lanes[lane]);
}

void bt_ring_pin(const struct bt_ring *ring, bt_chunks *chunks)
{
    for (size_t lane = 0; lane < BT_LANE_COUNT; lane++) {
        bt_array_for_each(chunk, &ring->lanes[lane].sealed)
            bt_array_push(chunks, bt_chunk_retain(*chunk));
    }
}

uint64_t bt_ring_size(const struct bt_ring *ring)
{
    uint64_t size = 0;
    for (const struct bt_lane *lane = ring->lanes; lane < ring->lanes + BT_LANE_COUNT; lane++)
        size += lane->sealed_size + (lane->open ? bt_chunk_size(lane->open) : 0);
    return size;
}
