/* Tables that are sorted by address: arrays of structs whose first field is a uint64_t. */
#pragma once

#include "common/base/memory.h"

#include <stdint.h>

/* For qsort. */
static inline int bt_compare_starts(const void *a, const void *b)
{
    return BT_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

static inline size_t bt_count_rows_up_to(const void *rows, size_t count, size_t row_size,
                                         uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)rows + middle * row_size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* How many items of a BT_ARRAY start at or before the address. */
#define bt_count_up_to(array, address)                                                             \
    bt_count_rows_up_to((array)->items, (array)->count, sizeof *(array)->items, (address))
