#include "analyzer/model/tasks/instances.h"

#include "analyzer/model/profile.h"
#include "analyzer/model/walk.h"

static int by_time(const void *left, const void *right)
{
    const struct bt_listed_zone *a = left, *b = right;
    if (a->event.time != b->event.time)
        return BT_COMPARE(a->event.time, b->event.time);
    return a->event.duration != b->event.duration ? BT_COMPARE(b->event.duration, a->event.duration)
                                                  : BT_COMPARE(a->event.stack, b->event.stack);
}

static int longest_first(const void *left, const void *right)
{
    const struct bt_listed_zone *a = left, *b = right;
    return a->event.duration != b->event.duration ? BT_COMPARE(b->event.duration, a->event.duration)
                                                  : by_time(a, b);
}

static void keep_longest(struct bt_zone_list *list, size_t limit)
{
    if (list->zones.count <= limit)
        return;
    bt_array_sort(&list->zones, longest_first);
    list->zones.count = limit;
}

bool bt_zone_list_init(struct bt_zone_list *list, const struct bt_capture *capture,
                       const struct bt_selection *selection, struct bt_zone_query query,
                       const struct bt_progress *progress, struct bt_error *error)
{
    static const enum bt_track_kind kinds[] = {BT_TRACK_ZONES, BT_TRACK_SPANS};
    *list = (struct bt_zone_list){0};
    uint32_t stack_count = bt_row_count(capture, BT_TABLE_STACKS);
    BT_AUTO_FREE bool *is_other = bt_allocate(stack_count, sizeof *is_other);
    for (uint32_t id = 0; query.name && id < stack_count; id++)
        is_other[id] = !bt_function_is_named(
            capture, bt_location_function(capture, bt_stack_at(capture, id)->location), query.name);
    for (size_t i = 0; i < BT_COUNT_OF(kinds); i++) {
        BT_AUTO_WALK walk =
            bt_walk_over(capture, selection, kinds[i], BT_ANY_METRIC, progress, error);
        while (bt_walk_next_track(&walk)) {
            for (const struct bt_event *event; (event = bt_walk_next_event(&walk));) {
                if (is_other[event->stack] ||
                    (query.longer_than && event->duration <= query.longer_than))
                    continue;
                list->count++;
                bt_array_push(&list->zones, (struct bt_listed_zone){*event, walk.scan.track});
                if (list->zones.count / 2 > query.limit)
                    keep_longest(list, query.limit);
            }
        }
        if (walk.is_cancelled)
            return false;
    }
    keep_longest(list, query.limit);
    bt_array_sort(&list->zones, by_time);
    return true;
}

void bt_zone_list_deinit(struct bt_zone_list *list)
{
    bt_array_deinit(&list->zones);
}

bool bt_zone_find(const struct bt_capture *capture, uint32_t track, struct bt_range edges,
                  struct bt_event *zone)
{
    BT_AUTO_SCAN scan =
        bt_scan_track(capture, track, (struct bt_range){edges.from, edges.from + 1});
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (event->time == edges.from && bt_event_end(event) == edges.to) {
            *zone = *event;
            return true;
        }
    }
    return false;
}
