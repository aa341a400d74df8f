#include "analyzer/model/spread.h"

/* Values share a bucket when they have the same highest bit and this many bits below it. */
#define FRACTION_BITS 8
#define BUCKET_COUNT ((size_t)(64 - FRACTION_BITS) << FRACTION_BITS)

struct bt_tally_bucket {
    uint64_t count;
    int64_t largest;
};

/* From 1. */
static uint64_t rank_of(uint64_t count, unsigned percent)
{
    return (count * percent + 99) / 100;
}

struct bt_spread bt_spread_of(bt_durations *values)
{
    if (!values->count)
        return (struct bt_spread){0};
    bt_durations_sort(values->items, values->count);
    return (struct bt_spread){
        .count = values->count,
        .minimum = values->items[0],
        .median = values->items[rank_of(values->count, 50) - 1],
        .p99 = values->items[rank_of(values->count, 99) - 1],
        .maximum = bt_array_last(values),
    };
}

static void add_to_bucket(struct bt_tally *tally, int64_t value)
{
    int highest_bit = 63 - __builtin_clzll((uint64_t)value | 1);
    int shift = BT_MAX(highest_bit - FRACTION_BITS, 0);
    struct bt_tally_bucket *bucket = &tally->buckets[(shift << FRACTION_BITS) + (value >> shift)];
    bucket->count++;
    bucket->largest = BT_MAX(bucket->largest, value);
}

void bt_tally_add(struct bt_tally *tally, int64_t value)
{
    struct bt_spread *bounds = &tally->bounds;
    bounds->minimum = bounds->count ? BT_MIN(bounds->minimum, value) : value;
    bounds->maximum = BT_MAX(bounds->maximum, value);
    if (++bounds->count <= BT_EXACT_DURATIONS) {
        bt_array_push(&tally->first, value);
        return;
    }
    if (!tally->buckets) {
        tally->buckets = bt_allocate(BUCKET_COUNT, sizeof *tally->buckets);
        bt_array_for_each(earlier, &tally->first)
            add_to_bucket(tally, *earlier);
        bt_array_deinit(&tally->first);
    }
    add_to_bucket(tally, value);
}

static int64_t quantile(const struct bt_tally *tally, unsigned percent)
{
    const struct bt_tally_bucket *bucket = tally->buckets;
    for (uint64_t rank = rank_of(tally->bounds.count, percent); rank > bucket->count; bucket++)
        rank -= bucket->count;
    return bucket->largest;
}

struct bt_spread bt_tally_spread(struct bt_tally *tally)
{
    if (!tally->buckets)
        return bt_spread_of(&tally->first);
    struct bt_spread spread = tally->bounds;
    spread.median = quantile(tally, 50);
    spread.p99 = quantile(tally, 99);
    return spread;
}

void bt_tally_deinit(struct bt_tally *tally)
{
    bt_array_deinit(&tally->first);
    free(tally->buckets);
    *tally = (struct bt_tally){0};
}
