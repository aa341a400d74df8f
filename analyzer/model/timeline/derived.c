#include "analyzer/model/timeline/derived.h"

#include "analyzer/model/timeline/parallel.h"
#include "common/capture/scan.h"

static int compare_times(const void *a, const void *b)
{
    return BT_COMPARE(((const struct bt_event *)a)->time, ((const struct bt_event *)b)->time);
}

static uint32_t add_track(struct bt_capture *derived, enum bt_track_kind kind)
{
    struct bt_track row = {.kind = kind, .depth = bt_row_count(derived, BT_TABLE_TRACKS)};
    return bt_add_track(derived, row);
}

/* Empties `events`. */
static uint32_t add_sorted_track(struct bt_capture *derived, bt_events *events)
{
    uint32_t track = add_track(derived, BT_TRACK_MARKS);
    bt_array_sort(events, compare_times);
    struct bt_error error;
    bt_array_for_each(event, events) {
        if (!bt_add_event(derived, track, event, &error))
            break;
    }
    bt_array_deinit(events);
    return track;
}

/* Smaller than an event, since millions are sorted. */
struct turn {
    int64_t time;
    int64_t duration;
    uint32_t thread;
};

struct cpu {
    BT_ARRAY(struct turn) turns;
    struct bt_capture *derived;
    uint32_t track;
};

static int compare_turns(const void *a, const void *b)
{
    return BT_COMPARE(((const struct turn *)a)->time, ((const struct turn *)b)->time);
}

static void fill_cpu_track(void *cpus, size_t index)
{
    struct cpu *cpu = (struct cpu *)cpus + index;
    bt_array_sort(&cpu->turns, compare_turns);
    struct bt_error error;
    bt_array_for_each(turn, &cpu->turns) {
        struct bt_event span = {turn->time, turn->duration, .peer = turn->thread};
        if (!bt_add_event(cpu->derived, cpu->track, &span, &error))
            break;
    }
    bt_array_deinit(&cpu->turns);
}

void bt_add_cpu_lane(struct bt_lanes *lanes, uint32_t cpu, uint32_t track)
{
    bt_lanes_add(lanes, (struct bt_lane){BT_LANE_CPU, .title = bt_format("CPU %u", cpu),
                                         .track = track, .cpu = cpu});
}

void bt_derive_cpu_lanes(struct bt_lanes *lanes)
{
    const struct bt_capture *capture = lanes->capture;
    BT_ARRAY(struct cpu) cpus = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (!bt_track_tells_cpus(track))
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            if ((event->state & BT_STATE_MASK) != BT_STATE_RUNNING || event->value < 0 ||
                event->value >= BT_MOST_CPUS)
                continue;
            size_t cpu = (size_t)event->value;
            if (cpu >= cpus.count)
                bt_array_resize(&cpus, cpu + 1);
            bt_array_push(&cpus.items[cpu].turns,
                          (struct turn){event->time, event->duration, track->thread});
        }
    }
    for (size_t i = 0; i < cpus.count; i++) {
        struct cpu *cpu = &cpus.items[i];
        if (!cpu->turns.count)
            continue;
        cpu->derived = lanes->derived;
        cpu->track = add_track(lanes->derived, BT_TRACK_SPANS);
        bt_add_cpu_lane(lanes, (uint32_t)i, cpu->track);
    }
    bt_run_in_parallel(cpus.count, fill_cpu_track, cpus.items);
    bt_array_deinit(&cpus);
}

/* Absurd readings are cut to this, so that their sum is finite. */
#define HIGHEST_LOAD (100.0 * BT_MOST_CPUS)

/* `readings` are in order of time, and their peers are the processes. */
static void sum_up_rivals(struct bt_lanes *lanes, const bt_events *readings, struct bt_lane *lane)
{
    bt_events in_force = {0};
    struct bt_error error;
    for (size_t i = 0; i < readings->count; i++) {
        const struct bt_event *reading = &readings->items[i];
        size_t index = 0;
        while (index < in_force.count && in_force.items[index].peer != reading->peer)
            index++;
        if (index < in_force.count)
            bt_array_remove(&in_force, index, 1);
        if (reading->value > 0)
            bt_array_push(&in_force, *reading);
        int64_t until = i + 1 < readings->count ? reading[1].time : lanes->whole.to;
        if (i + 1 < readings->count && until == reading->time)
            continue;
        struct bt_event sum = {.time = reading->time};
        struct bt_event busiest = {reading->time, .duration = until - reading->time};
        bt_array_for_each(rival, &in_force) {
            sum.value += rival->value;
            if (rival->value > busiest.value) {
                busiest.value = rival->value;
                busiest.peer = rival->peer;
            }
        }
        lane->maximum = BT_MAX(lane->maximum, sum.value);
        if (!bt_add_event(lanes->derived, lane->track, &sum, &error) ||
            (busiest.peer && !bt_add_event(lanes->derived, lane->busiest, &busiest, &error)))
            break;
    }
    bt_array_deinit(&in_force);
}

void bt_derive_rivals_lane(struct bt_lanes *lanes)
{
    const struct bt_capture *capture = lanes->capture;
    struct bt_lane lane = {.kind = BT_LANE_RIVALS};
    bt_events readings = {0};
    for (size_t i = 0; i < lanes->lanes.count; i++) {
        uint32_t id = lanes->lanes.items[i].track;
        if (lanes->lanes.items[i].kind != BT_LANE_COUNTER ||
            bt_track_at(capture, id)->role != BT_ROLE_RIVAL_LOAD)
            continue;
        bt_array_push(&lane.members, i);
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));)
            bt_array_push(&readings, (struct bt_event){event->time,
                                                       .value = BT_MIN(event->value, HIGHEST_LOAD),
                                                       .peer = bt_track_at(capture, id)->thread});
    }
    if (!lane.members.count)
        return;
    lane.title = bt_format("Other processes (%zu)", lane.members.count);
    lane.track = add_track(lanes->derived, BT_TRACK_COUNTER);
    lane.busiest = add_track(lanes->derived, BT_TRACK_SPANS);
    bt_array_sort(&readings, compare_times);
    sum_up_rivals(lanes, &readings, &lane);
    bt_array_deinit(&readings);
    bt_lanes_add(lanes, lane);
}

void bt_derive_notices(struct bt_lanes *lanes)
{
    const struct bt_capture *capture = lanes->capture;
    bt_events by_kind[BT_COUNT_OF(lanes->notices)] = {0};
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_at(capture, id)->kind != BT_TRACK_MARKS)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
            if (event->mark <= BT_MARK_TEXT || event->mark >= BT_COUNT_OF(by_kind))
                continue;
            struct bt_event notice = *event;
            notice.text = bt_add_string(lanes->derived, bt_string_at(capture, event->text));
            notice.peer = notice.arguments = 0;
            bt_array_push(&by_kind[event->mark], notice);
        }
    }
    for (size_t kind = 0; kind < BT_COUNT_OF(by_kind); kind++) {
        if (by_kind[kind].count)
            lanes->notices[kind] = add_sorted_track(lanes->derived, &by_kind[kind]);
    }
}
