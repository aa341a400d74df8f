/* Lists of times or durations, and their middle. */
#pragma once

#include "common/base/array.h"

#include <stdint.h>

typedef BT_ARRAY(int64_t) bt_durations;

void bt_durations_sort(int64_t *values, size_t count);
/* Sorts them, and gives the lower of two in the middle; 0 for none. */
int64_t bt_durations_median(int64_t *values, size_t count);
