#include "daemon/recorder/ring/ring.h"

#include "common/base/clock.h"

enum {
    CHUNKS_IN_MEMORY = 4 * BT_QUEUE_COUNT, /* at least, so that dropping one drops little */
    LARGEST_CHUNK = 8 << 20,
};

/* A sample can add a whole deep stack to a chunk; a zone adds a level at most, and a mark a text.
 */
static const unsigned events_between_measures[BT_QUEUE_COUNT] = {
    [BT_QUEUE_MAIN] = 64,   [BT_QUEUE_FRAMES] = 256, [BT_QUEUE_STATES] = 64,
    [BT_QUEUE_ZONES] = 256, [BT_QUEUE_MARKS] = 16,   [BT_QUEUE_GPU] = 64,
};

static uint64_t chunk_limit(const struct bt_chunk_ring *ring)
{
    return BT_MIN(ring->memory / CHUNKS_IN_MEMORY, LARGEST_CHUNK);
}

/* A spool keeps no chunks, so its memory can go to a large one for zones. The writer then leaves
 * the CPUs to the program and the drain until a flood of some millions is over. */
static uint64_t limit_of_open(const struct bt_chunk_ring *ring, enum bt_queue_id queue)
{
    return ring->is_spooled && queue == BT_QUEUE_ZONES ? BT_MIN(ring->memory / 4, LARGEST_CHUNK)
                                                       : chunk_limit(ring);
}

static void drop_oldest(struct bt_chunk_ring *ring, struct bt_queue *queue)
{
    struct bt_chunk *chunk = queue->sealed.items[0];
    if (chunk->queue == BT_QUEUE_MARKS)
        bt_held_values_take(&ring->held, chunk, (size_t)chunk_limit(ring));
    queue->whole_from = BT_MAX(queue->whole_from, chunk->capture->info.end);
    queue->sealed_size -= bt_chunk_size(chunk);
    bt_array_remove(&queue->sealed, 0, 1);
    bt_chunk_release(chunk);
}

void bt_ring_deinit(struct bt_chunk_ring *ring)
{
    for (struct bt_queue *queue = ring->queues; queue < ring->queues + BT_QUEUE_COUNT; queue++) {
        bt_array_for_each(chunk, &queue->sealed)
            bt_chunk_release(*chunk);
        bt_array_deinit(&queue->sealed);
        bt_chunk_release(queue->open);
        *queue = (struct bt_queue){0};
    }
    bt_held_values_deinit(&ring->held);
}

static void fit_in_memory(struct bt_chunk_ring *ring)
{
    struct bt_queue *main = &ring->queues[BT_QUEUE_MAIN];
    uint64_t for_sealed = ring->memory - BT_QUEUE_COUNT * chunk_limit(ring);
    while (main->sealed_size > for_sealed / 5 * 4)
        drop_oldest(ring, main);
    for (;;) {
        struct bt_queue *largest = main + 1;
        uint64_t size = main->sealed_size + ring->held.size;
        for (struct bt_queue *queue = main + 1; queue < ring->queues + BT_QUEUE_COUNT; queue++) {
            size += queue->sealed_size;
            largest = queue->sealed_size >= largest->sealed_size ? queue : largest;
        }
        if (size <= for_sealed)
            return;
        drop_oldest(ring, largest);
    }
}

static void seal(struct bt_chunk_ring *ring, struct bt_queue *queue)
{
    struct bt_chunk *chunk = queue->open;
    if (!chunk)
        return;
    queue->open = NULL;
    bt_chunk_seal(chunk);
    if (!ring->on_sealed(ring->context, chunk))
        return;
    bt_array_push(&queue->sealed, chunk);
    queue->sealed_size += bt_chunk_size(chunk);
    fit_in_memory(ring);
}

struct bt_chunk *bt_ring_make_room(struct bt_chunk_ring *ring, enum bt_queue_id queue_id)
{
    struct bt_queue *queue = &ring->queues[queue_id];
    if (queue->open && bt_chunk_size(queue->open) > limit_of_open(ring, queue_id))
        seal(ring, queue);
    if (!queue->open)
        queue->open = bt_chunk_create(ring->now);
    queue->open->queue = queue_id;
    /* Measuring walks the tracks and blocks, so the more there are, the less often it is done. */
    queue->measured_until = queue->open->events + events_between_measures[queue_id] +
                            queue->open->capture->events.count / 4 +
                            queue->open->events / (BT_BLOCK_EVENTS / 4);
    return queue->open;
}

void bt_ring_end_counters(struct bt_chunk_ring *ring, const struct bt_identity *thread)
{
    if (!thread->serial)
        return;
    struct bt_chunk *chunk = bt_ring_chunk(ring, BT_QUEUE_MARKS);
    bt_array_push(&chunk->ended_counters, thread->serial);
}

void bt_ring_advance(struct bt_chunk_ring *ring, int64_t now)
{
    ring->now = now;
    for (struct bt_queue *queue = ring->queues; queue < ring->queues + BT_QUEUE_COUNT; queue++) {
        if (queue->open && now - queue->open->opened >= BT_SECOND)
            seal(ring, queue);
        while (queue->sealed.count &&
               BT_MAX(queue->sealed.items[0]->capture->info.end, queue->sealed.items[0]->opened) <
                   now - ring->retention)
            drop_oldest(ring, queue);
    }
}

void bt_ring_seal(struct bt_chunk_ring *ring)
{
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++)
        seal(ring, &ring->queues[queue]);
}

void bt_ring_pin(const struct bt_chunk_ring *ring, bt_chunks *chunks)
{
    bt_array_push(chunks, bt_held_values_chunk(&ring->held));
    for (size_t queue = 0; queue < BT_QUEUE_COUNT; queue++) {
        bt_array_for_each(chunk, &ring->queues[queue].sealed)
            bt_array_push(chunks, bt_chunk_retain(*chunk));
    }
}

uint64_t bt_ring_size(const struct bt_chunk_ring *ring)
{
    uint64_t size = ring->held.size;
    for (const struct bt_queue *queue = ring->queues; queue < ring->queues + BT_QUEUE_COUNT;
         queue++)
        size += queue->sealed_size + (queue->open ? bt_chunk_size(queue->open) : 0);
    return size;
}
