#include "analyzer/model/diff/typical.h"

#include "analyzer/model/stretches.h"

/* For their neighbours. Each costs a pass over the frames. */
#define MOST_HITCHES_VISITED 32

static int compare_ranges(const void *first, const void *second)
{
    const struct bt_range *a = first, *b = second;
    return a->from != b->from ? BT_COMPARE(a->from, b->from) : BT_COMPARE(a->to, b->to);
}

static void join_parts(struct bt_selection *selection)
{
    bt_stretches *parts = &selection->parts;
    bt_stretches_join(parts);
    if (parts->count)
        selection->range = (struct bt_range){parts->items[0].from, bt_array_last(parts).to};
}

static size_t count_different(bt_stretches *ranges)
{
    bt_array_sort(ranges, compare_ranges);
    size_t count = 0;
    bt_array_for_each(range, ranges)
        count += range == ranges->items || compare_ranges(range, range - 1) != 0;
    return count;
}

bool bt_select_typical_and_hitches(struct bt_selection *sides, size_t *typical_count,
                                   const struct bt_capture *capture,
                                   const struct bt_hitch_options *options,
                                   const struct bt_chosen_hitch *hitches, size_t count,
                                   struct bt_error *error)
{
    uint32_t wall = bt_metric_find(capture, "wall");
    for (size_t side = 0; side < 2; side++) {
        bt_selection_init(&sides[side], capture);
        sides[side].metric = wall ? wall : sides[side].metric;
        for (size_t i = 0; i < count; i++) {
            if (bt_thread_at(capture, hitches[i].thread)->kind != BT_OWNER_TASK)
                bt_selection_add_thread(&sides[side], hitches[i].thread);
        }
    }
    for (size_t i = 0; i < count; i++)
        bt_array_push(&sides[1].parts, hitches[i].range);
    join_parts(&sides[1]);

    for (size_t i = 0; i < count; i += (count - 1) / MOST_HITCHES_VISITED + 1) {
        BT_AUTO_SELECTION one = {0};
        bt_selection_add_thread(&one, hitches[i].thread);
        if (!bt_hitch_select(&one, capture, options, hitches[i].number, error))
            continue;
        /* Under a budget, a hitch may be ordinary among its neighbours. */
        bt_array_for_each(range, &one.typical) {
            if (!bt_stretches_cover(&sides[1].parts, NULL, *range))
                bt_array_push(&sides[0].parts, *range);
        }
    }
    *typical_count = count_different(&sides[0].parts);
    join_parts(&sides[0]);
    return *typical_count ||
           bt_fail(error, "there is no ordinary %s nearby to compare with", bt_hitch_noun(options));
}
