/* How durations are spread. Quantiles go by nearest rank, so each is a value that occurred. */
#pragma once

#include "common/base/durations.h"

struct bt_spread {
    uint64_t count; /* when 0, so is the rest */
    int64_t minimum;
    int64_t median;
    int64_t p99;
    int64_t maximum;
};

/* Sorts the values. */
struct bt_spread bt_spread_of(bt_durations *values);

/* A spread of any number of values, in bounded memory. Starts as `{0}`. It is exact for the first
 * BT_EXACT_DURATIONS; past those, its quantiles are within 0.4%. */
#define BT_EXACT_DURATIONS 16384

struct bt_tally {
    bt_durations first;
    struct bt_tally_bucket *buckets;
    struct bt_spread bounds;
};

/* `value` is not negative. */
void bt_tally_add(struct bt_tally *tally, int64_t value);
struct bt_spread bt_tally_spread(struct bt_tally *tally);
void bt_tally_deinit(struct bt_tally *tally);
