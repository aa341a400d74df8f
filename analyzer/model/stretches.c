#include "analyzer/model/stretches.h"

void bt_stretches_deinit(bt_stretches *stretches)
{
    bt_array_deinit(stretches);
}

static int compare_starts(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_range *)a)->from, ((const struct bt_range *)b)->from);
}

void bt_stretches_join(bt_stretches *stretches)
{
    bt_array_sort(stretches, compare_starts);
    size_t kept = 0;
    bt_array_for_each(range, stretches) {
        if (kept && range->from <= stretches->items[kept - 1].to)
            stretches->items[kept - 1].to = BT_MAX(stretches->items[kept - 1].to, range->to);
        else
            stretches->items[kept++] = *range;
    }
    stretches->count = kept;
}

size_t bt_stretches_first_reaching(const bt_stretches *stretches, int64_t time)
{
    return bt_array_bisect(stretch, stretches, stretch->to <= time);
}

static struct bt_range within(struct bt_range part, struct bt_range whole)
{
    return (struct bt_range){BT_MAX(part.from, whole.from), BT_MIN(part.to, whole.to)};
}

int64_t bt_stretches_cover(const bt_stretches *stretches, const bt_stretches *others,
                           struct bt_range range)
{
    int64_t covered = 0;
    for (size_t i = bt_stretches_first_reaching(stretches, range.from);
         i < stretches->count && stretches->items[i].from < range.to; i++) {
        struct bt_range part = within(stretches->items[i], range);
        if (!others) {
            covered += part.to - part.from;
            continue;
        }
        for (size_t j = bt_stretches_first_reaching(others, part.from);
             j < others->count && others->items[j].from < part.to; j++)
            covered += within(others->items[j], part).to - within(others->items[j], part).from;
    }
    return covered;
}
