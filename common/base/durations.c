#include "common/base/durations.h"

static int compare_durations(const void *a, const void *b)
{
    return BT_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

void bt_durations_sort(int64_t *values, size_t count)
{
    if (count > 1)
        qsort(values, count, sizeof *values, compare_durations);
}

int64_t bt_durations_median(int64_t *values, size_t count)
{
    bt_durations_sort(values, count);
    return count ? values[(count - 1) / 2] : 0;
}
