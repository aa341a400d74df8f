#include "analyzer/model/hitches/neighbours.h"

#include "common/base/clock.h"

#define LEAST_CALM 8
#define LEAST_ZONE_EXCESS (100 * BT_MICROSECOND)

int64_t bt_least_excess(const struct bt_hitch_options *options)
{
    return options->zone ? LEAST_ZONE_EXCESS : BT_LEAST_FRAME_EXCESS;
}

static bool is_neighbour(struct bt_neighbours window, const struct bt_instance *other)
{
    return other != window.subject && !other->flags;
}

bool bt_stands_out(const struct bt_hitch_options *options, struct bt_neighbours window)
{
    int64_t duration = window.subject->duration;
    if (options->longer_than)
        return duration > options->longer_than;
    int64_t bound =
        BT_MIN((int64_t)((double)duration / BT_SLOWER_BY), duration - bt_least_excess(options));
    size_t count = 0, below = 0, most = (size_t)(window.end - window.first);
    for (const struct bt_instance *other = window.first; bound >= 0 && other < window.end;
         other++) {
        count += is_neighbour(window, other);
        below += is_neighbour(window, other) && other->duration <= bound;
        if ((count - below) * 2 >= most)
            return false;
    }
    /* A quiet server may have had just the one request. */
    if (options->busy && !count)
        return bound >= 0;
    return (options->busy || count >= BT_LEAST_NEIGHBOURS) && below * 2 > count;
}

int64_t bt_neighbours_typical(const struct bt_hitch_options *options, struct bt_neighbours window,
                              int64_t *least_excess)
{
    bt_durations values = {0};
    for (const struct bt_instance *other = window.first; other < window.end; other++) {
        if (is_neighbour(window, other))
            bt_array_push(&values, other->duration);
    }
    *least_excess = bt_least_excess(options);
    int64_t typical = bt_hitch_typical(values.items, values.count, least_excess);
    bt_array_deinit(&values);
    return typical;
}

size_t bt_neighbours_list_compared(struct bt_neighbours window, int64_t too_long,
                                   bt_instances *compared)
{
    const struct bt_instance *first_slow = window.subject, *last_slow = window.subject;
    for (const struct bt_instance *other = window.first; other < window.end; other++) {
        if (other->duration >= too_long) {
            first_slow = BT_MIN(first_slow, other);
            last_slow = BT_MAX(last_slow, other);
        }
    }
    bool has_enough = (first_slow - window.first) + (window.end - 1 - last_slow) >= LEAST_CALM;
    size_t index = 0;
    bt_array_reserve(compared, (size_t)(window.end - window.first));
    for (const struct bt_instance *other = window.first; other < window.end; other++) {
        if (other == window.subject)
            index = compared->count;
        else if (other->flags || other->duration >= too_long)
            continue;
        bt_array_push(compared, *other);
        bt_array_last(compared).is_calm =
            other != window.subject && (!has_enough || other < first_slow || other > last_slow);
    }
    return index;
}
