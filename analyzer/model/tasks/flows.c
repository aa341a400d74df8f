#include "analyzer/model/tasks/flows.h"

#include "analyzer/model/profile.h"
#include "common/capture/scan.h"

/* The recorder and the importers give flows to marks and spans alone. Other tracks can be far too
 * long to read for the chance of one. */
#define MOST_OTHER_EVENTS 100000

struct flow_event {
    uint64_t flow;
    struct bt_arrow_end end;
    uint32_t thread; /* of a mark; else 0 */
    uint32_t depth;  /* of the zone that `end` has so far, from 1 */
    uint32_t order;
    enum bt_flow_part part;
};

typedef BT_ARRAY(struct flow_event) flow_events;
typedef BT_ARRAY(struct bt_range) flow_gaps;

static void gather_track(const struct bt_capture *capture, uint32_t id, flow_events *found,
                         bt_events *room)
{
    const struct bt_track *track = bt_track_at(capture, id);
    const struct bt_track_events *all = bt_track_events_at(capture, id);
    bool is_marks = track->kind == BT_TRACK_MARKS;
    if (!is_marks && track->kind != BT_TRACK_SPANS && all->count > MOST_OTHER_EVENTS)
        return;
    for (size_t i = 0; i < all->blocks.count && found->count <= BT_MOST_FLOW_EVENTS; i++) {
        room->count = 0;
        if (all->blocks.items[i].is_wide)
            bt_read_block(capture, id, i, room);
        bt_array_for_each(event, room) {
            if (!event->flow)
                continue;
            struct flow_event one = {event->flow,
                                     {event->time, event->time, .track = id},
                                     .order = (uint32_t)found->count};
            *(is_marks ? &one.end.text : &one.end.stack) = event->reference;
            one.thread = is_marks ? track->thread : 0;
            if (is_marks && event->mark == BT_MARK_FLOW)
                one.part = event->value == BT_FLOW_BEGIN ? BT_FLOW_BEGIN
                           : event->value == BT_FLOW_END ? BT_FLOW_END
                                                         : BT_FLOW_STEP;
            bt_array_push(found, one);
        }
    }
}

/* ---- The zones around marks ---- */

static int by_thread(const void *left, const void *right)
{
    const struct flow_event *a = left, *b = right;
    return a->thread != b->thread ? BT_COMPARE(a->thread, b->thread)
                                  : BT_COMPARE(a->end.time, b->end.time);
}

static size_t first_of_thread(const flow_events *events, uint32_t thread)
{
    return bt_array_bisect(event, events, event->thread < thread);
}

/* Where one zone ends as the next begins, a mark goes to the later. */
static void bind_to_track(const struct bt_capture *capture, uint32_t id, flow_events *events,
                          bt_events *zones)
{
    const struct bt_track *track = bt_track_at(capture, id);
    const struct bt_track_events *all = bt_track_events_at(capture, id);
    size_t block = 0, decoded = SIZE_MAX, next = 0;
    for (size_t i = first_of_thread(events, track->thread);
         i < events->count && events->items[i].thread == track->thread; i++) {
        struct flow_event *mark = &events->items[i];
        int64_t time = mark->end.time;
        while (block + 1 < all->blocks.count && all->blocks.items[block + 1].summary.start <= time)
            block++;
        const struct bt_summary *summary = &all->blocks.items[block].summary;
        if (time < summary->start || time > summary->end || mark->depth > track->depth)
            continue;
        if (decoded != block) {
            bt_read_block(capture, id, decoded = block, zones);
            next = 0;
        }
        while (next < zones->count && zones->items[next].time <= time)
            next++;
        const struct bt_event *zone = next ? &zones->items[next - 1] : NULL;
        if (zone && time <= bt_event_end(zone) && (!mark->depth || zone->time >= mark->end.start)) {
            mark->depth = track->depth + 1;
            mark->end = (struct bt_arrow_end){time, zone->time, id, zone->stack, mark->end.text};
        }
    }
}

/* ---- Joining ---- */

static int by_start(const void *left, const void *right)
{
    const struct bt_range *a = left, *b = right;
    return BT_COMPARE(a->from, b->from);
}

/* When the agent lost records, in order. Each `to` is the latest so far. */
static void find_gaps(const struct bt_capture *capture, flow_gaps *gaps)
{
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind != BT_TRACK_MARKS || track->thread)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *mark; (mark = bt_scan_next(&scan));) {
            if (mark->mark == BT_MARK_LOST_ZONES)
                bt_array_push(gaps, (struct bt_range){mark->time, bt_event_end(mark)});
        }
    }
    bt_array_sort(gaps, by_start);
    for (size_t i = 1; i < gaps->count; i++)
        gaps->items[i].to = BT_MAX(gaps->items[i].to, gaps->items[i - 1].to);
}

static bool has_gap(const flow_gaps *gaps, int64_t from, int64_t to)
{
    size_t low = bt_array_bisect(gap, gaps, gap->from < to);
    return low && gaps->items[low - 1].to > from;
}

static int by_flow(const void *left, const void *right)
{
    static const int ranks[] = {[BT_FLOW_BEGIN] = 0, [BT_FLOW_STEP] = 1, [BT_FLOW_END] = 2};
    const struct flow_event *a = left, *b = right;
    if (a->flow != b->flow)
        return BT_COMPARE(a->flow, b->flow);
    if (a->end.time != b->end.time)
        return BT_COMPARE(a->end.time, b->end.time);
    if (!a->thread != !b->thread)
        return a->thread ? -1 : 1;
    return a->part != b->part ? ranks[a->part] - ranks[b->part] : BT_COMPARE(a->order, b->order);
}

static int by_time(const void *left, const void *right)
{
    const struct bt_arrow *a = left, *b = right;
    if (a->from.time != b->from.time)
        return BT_COMPARE(a->from.time, b->from.time);
    return a->to.time != b->to.time ? BT_COMPARE(a->to.time, b->to.time)
                                    : BT_COMPARE(a->to.track, b->to.track);
}

static void join(struct bt_flows *flows, const struct bt_capture *capture, flow_events *events)
{
    flow_gaps gaps = {0};
    find_gaps(capture, &gaps);
    bt_array_sort(events, by_flow);
    for (size_t i = 1; i < events->count; i++) {
        const struct flow_event *from = &events->items[i - 1], *to = from + 1;
        if (from->flow != to->flow || from->part == BT_FLOW_END || to->part == BT_FLOW_BEGIN)
            continue;
        /* The program's ids are used again, so these may belong to two flows. */
        if (from->thread && to->thread && has_gap(&gaps, from->end.time, to->end.time))
            continue;
        bt_array_push(&flows->arrows, (struct bt_arrow){from->end, .to = to->end});
    }
    bt_array_deinit(&gaps);
    bt_array_sort(&flows->arrows, by_time);
    int64_t reach = INT64_MIN;
    bt_array_for_each(arrow, &flows->arrows)
        arrow->reach = reach = BT_MAX(reach, arrow->to.time);
}

void bt_flows_init(struct bt_flows *flows, const struct bt_capture *capture)
{
    *flows = (struct bt_flows){0};
    flow_events events = {0};
    bt_events room = {0};
    uint32_t track_count = bt_row_count(capture, BT_TABLE_TRACKS);
    for (uint32_t id = 1; id < track_count; id++)
        gather_track(capture, id, &events, &room);
    flows->is_cut = events.count > BT_MOST_FLOW_EVENTS;
    bt_array_sort(&events, by_thread);
    for (uint32_t id = 1; events.count && id < track_count; id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_ZONES && track->thread && track->role != BT_ROLE_ASYNC &&
            bt_track_events_at(capture, id)->blocks.count)
            bind_to_track(capture, id, &events, &room);
    }
    if (events.count)
        join(flows, capture, &events);
    bt_array_deinit(&room);
    bt_array_deinit(&events);
}

void bt_flows_deinit(struct bt_flows *flows)
{
    bt_array_deinit(&flows->arrows);
}

const struct bt_arrow *bt_flows_next(const struct bt_flows *flows, struct bt_range range,
                                     const struct bt_arrow *previous)
{
    const struct bt_arrow *arrows = flows->arrows.items;
    size_t next = previous ? (size_t)(previous - arrows) + 1
                           : bt_array_bisect(arrow, &flows->arrows, arrow->reach < range.from);
    for (; next < flows->arrows.count && arrows[next].from.time <= range.to; next++) {
        if (arrows[next].to.time >= range.from)
            return &arrows[next];
    }
    return NULL;
}

const char *bt_arrow_end_zone(const struct bt_capture *capture, const struct bt_arrow_end *end)
{
    uint32_t location = bt_stack_at(capture, end->stack)->location;
    return end->stack ? bt_function_name(capture, bt_location_function(capture, location)) : NULL;
}
