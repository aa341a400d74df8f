#include "daemon/recorder/ring/map_sizes.h"

#include "common/base/clock.h"

#define SHORTEST_INTERVAL (5 * BT_MILLISECOND)
/* A map that has grown by no more has one new line, so its time of writing is that line's. */
#define ONE_LINE 128

void bt_map_sizes_begin(struct bt_chunk *chunk, const struct bt_image *image)
{
    int64_t modified, size = bt_jit_map_size(image, &modified);
    /* The first lines of a map that comes later will hold for this time too. */
    if (!size)
        return;
    if (!chunk->map_sizes.count)
        chunk->maps_seen_at = bt_now();
    bt_array_push(&chunk->map_sizes, (struct bt_map_size){image, INT64_MIN, size, true});
}

void bt_map_sizes_update(struct bt_chunk *chunk, int64_t time)
{
    if (!chunk->map_sizes.count || time < chunk->maps_seen_at + SHORTEST_INTERVAL)
        return;
    int64_t before = chunk->maps_seen_at, now = chunk->maps_seen_at = bt_now();
    for (size_t i = 0, count = chunk->map_sizes.count; i < count; i++) {
        struct bt_map_size last = chunk->map_sizes.items[i];
        int64_t modified = 0, size = last.is_latest ? bt_jit_map_size(last.image, &modified) : 0;
        if (!size || size == last.size)
            continue;
        /* Of several lines, each may have come at once. New code runs as soon as it is made, but
         * the code that it replaces has mostly been dead for a while. */
        int64_t wall = bt_clock_read(CLOCK_REALTIME), since = before;
        if (size - last.size <= ONE_LINE && modified > wall - (now - before) && modified <= wall)
            since = now - (wall - modified);
        chunk->map_sizes.items[i].is_latest = false;
        bt_array_push(&chunk->map_sizes, (struct bt_map_size){last.image, since, size, true});
    }
}

struct bt_moment bt_chunk_moment(const struct bt_chunk *chunk, const struct bt_image *image,
                                 int64_t time)
{
    struct bt_moment moment = {time, 0};
    bt_array_for_each(seen, &chunk->map_sizes)
        if (seen->image == image && seen->since <= time)
            moment.map_size = seen->size;
    return moment;
}

static int64_t time_of_size(const struct bt_chunk *chunk, const struct bt_image *image,
                            int64_t size)
{
    bt_array_for_each(seen, &chunk->map_sizes)
        if (seen->image == image && seen->size >= size)
            return seen->since;
    return size > 0 ? INT64_MAX : INT64_MIN;
}

struct bt_range bt_chunk_times_of(const struct bt_chunk *chunk, const struct bt_image *image,
                                  const struct bt_lifetime *lifetime)
{
    int64_t from = time_of_size(chunk, image, lifetime->map_size.from);
    int64_t to = time_of_size(chunk, image, lifetime->map_size.to);
    return (struct bt_range){BT_MAX(from, lifetime->time.from), BT_MIN(to, lifetime->time.to)};
}
