#include "common/capture/coding/digest.h"

/* A block of weights below this sums to a whole number that a double holds. */
#define HEAVIEST_SAMPLE 0x1p40

/* The finest outline has a stretch for so many zones, and each coarser one so many times fewer. */
#define ZONES_PER_STRETCH 16
#define OUTLINE_RATIO 3
#define MOST_OUTLINES 8

/* Outlines are made for grains with at most three significant bits. */
#define SCALE_BITS 2
#define SCALE_COUNT ((64 - SCALE_BITS) << SCALE_BITS)

static void add_part(bt_buffer *digest, enum bt_digest_part type, const bt_buffer *part)
{
    bt_buffer_add_varint(digest, type);
    bt_buffer_add_varint(digest, part->count);
    bt_buffer_add(digest, part->items, part->count);
}

/* ---- Sums ---- */

static int compare_sums(const void *first, const void *second)
{
    const struct bt_sum *a = first, *b = second;
    return BT_COMPARE(bt_map_pair(a->stack, a->tag), bt_map_pair(b->stack, b->tag));
}

static bool has_whole_weights(const bt_events *samples)
{
    bt_array_for_each(sample, samples) {
        if (sample->value < 0 || sample->value >= HEAVIEST_SAMPLE ||
            (double)(int64_t)sample->value != sample->value)
            return false;
    }
    return true;
}

static bool add_sums(bt_buffer *digest, uint32_t kind, const bt_events *events)
{
    if (bt_kind_of(kind)->is_weighed && !has_whole_weights(events))
        return false;
    bt_sums sums = {0};
    struct bt_map places = {0};
    int64_t least = INT64_MAX;
    bt_array_for_each(event, events) {
        uint64_t key = bt_map_pair(event->stack, event->tag), place = bt_map_get(&places, key);
        if (!sums.count || !place) { /* the count is for clang-tidy, which cannot see the map */
            bt_array_push(&sums, (struct bt_sum){.stack = event->stack, .tag = event->tag});
            bt_map_put(&places, key, place = sums.count);
        }
        int64_t amount = bt_kind_of(kind)->is_weighed ? (int64_t)event->value : event->duration;
        sums.items[place - 1].events++;
        sums.items[place - 1].amount += amount;
        least = BT_MIN(least, amount);
    }
    bt_map_deinit(&places);
    bt_array_sort(&sums, compare_sums);

    BT_AUTO_BUFFER part = {0};
    bt_buffer_add_varint(&part, (uint64_t)least);
    uint32_t previous = 0;
    bt_array_for_each(sum, &sums) {
        bt_buffer_add_varint(&part, sum->stack - previous);
        bt_buffer_add_varint(&part, sum->tag);
        bt_buffer_add_varint(&part, sum->events);
        bt_buffer_add_varint(&part, (uint64_t)(sum->amount - sum->events * least));
        previous = sum->stack;
    }
    bt_array_deinit(&sums);
    add_part(digest, BT_DIGEST_SUMS, &part);
    return true;
}

/* ---- Outlines ---- */

static unsigned scale_of(int64_t length)
{
    int shift = BT_MAX(63 - __builtin_clzll((uint64_t)length | 1) - SCALE_BITS, 0);
    return (unsigned)((shift << SCALE_BITS) + (length >> shift));
}

/* The shortest length of a scale. */
static int64_t grain_of(unsigned scale)
{
    unsigned shift = BT_MAX(scale >> SCALE_BITS, 1) - 1;
    return (int64_t)(scale - (shift << SCALE_BITS)) << shift;
}

/* Two neighbours are in different stretches at any grain up to this. */
static int64_t separation(const struct bt_stretch *a, const struct bt_stretch *b)
{
    return BT_MAX(b->start - a->end, BT_MAX(a->longest, b->longest));
}

static void coarsen(bt_outline *outline, int64_t grain)
{
    struct bt_stretch *last = outline->items;
    for (const struct bt_stretch *next = last + 1; next < outline->items + outline->count; next++) {
        if (separation(last, next) >= grain) {
            *++last = *next;
            continue;
        }
        last->end = next->end;
        last->count += next->count;
        if (next->longest > last->longest) {
            last->longest = next->longest;
            last->stack = next->stack;
            last->flags = next->flags;
        }
    }
    outline->count = (size_t)(last + 1 - outline->items);
}

static void write_outline(bt_buffer *part, const bt_outline *outline, int64_t grain)
{
    bt_buffer_add_varint(part, (uint64_t)grain);
    int64_t end = outline->items[0].start;
    bt_array_for_each(stretch, outline) {
        bt_buffer_add_varint(part, (uint64_t)(stretch->start - end));
        bt_buffer_add_varint(part, (uint64_t)(stretch->end - stretch->start));
        bt_buffer_add_varint(part, stretch->count);
        if (stretch->count > 1)
            bt_buffer_add_varint(part, (uint64_t)stretch->longest);
        bt_buffer_add_varint(part, stretch->stack);
        bt_buffer_add_varint(part, stretch->flags);
        end = stretch->end;
    }
}

static void add_outlines(bt_buffer *digest, const bt_events *zones)
{
    bt_outline outline = {0};
    bt_array_reserve(&outline, zones->count);
    uint32_t separations[SCALE_COUNT] = {0};
    bt_array_for_each(zone, zones) {
        struct bt_stretch *one = &outline.items[outline.count++];
        *one = (struct bt_stretch){
            zone->time, bt_event_end(zone), zone->duration, zone->stack, zone->flags, 1,
        };
        if (one > outline.items)
            separations[scale_of(separation(one - 1, one))]++;
    }

    bt_buffer parts[MOST_OUTLINES] = {0};
    size_t part_count = 0, stretches = zones->count;
    size_t most = BT_MAX(zones->count / ZONES_PER_STRETCH, 1);
    for (unsigned scale = 0; scale < SCALE_COUNT && most && part_count < MOST_OUTLINES;
         stretches -= separations[scale++]) {
        if (stretches > most)
            continue;
        coarsen(&outline, grain_of(scale));
        write_outline(&parts[part_count++], &outline, grain_of(scale));
        most = stretches == 1 ? 0 : BT_MAX(stretches / OUTLINE_RATIO, 1);
    }
    bt_array_deinit(&outline);
    while (part_count--) {
        add_part(digest, BT_DIGEST_OUTLINE, &parts[part_count]);
        bt_buffer_deinit(&parts[part_count]);
    }
}

/* ---- The whole ---- */

static struct bt_chief choose_chief(const bt_events *events)
{
    uint64_t lot = bt_hash_combine(events->count, (uint64_t)events->items->time);
    const struct bt_event *chief = &events->items[lot % events->count];
    int64_t longest = 0;
    bt_array_for_each(event, events) {
        if (event->duration > longest) {
            longest = event->duration;
            chief = event;
        }
    }
    return (struct bt_chief){chief->stack, chief->tag};
}

bool bt_digest_make(uint32_t kind, const bt_events *events, bt_buffer *digest,
                    struct bt_chief *chief)
{
    if (!add_sums(digest, kind, events))
        return false;
    if (kind == BT_TRACK_ZONES)
        add_outlines(digest, events);
    *chief = choose_chief(events);
    return true;
}
