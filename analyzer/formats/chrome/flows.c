/* Flows, in both of the format's ways: events of the phases s, t and f, and slices with a
 * `bind_id`. Their ids are texts and are used again, so each arrow is found here, and gets a flow
 * of its own.
 */
#include "analyzer/formats/chrome/trace.h"
#include "common/base/units.h"

static void add_point(struct bt_trace *trace, const struct bt_json_value *event,
                      struct bt_trace_flow_point point)
{
    point.thread = bt_trace_thread(trace, event);
    point.order = (uint32_t)trace->flow_points.count;
    bt_array_push(&trace->flow_points, point);
}

void bt_trace_take_flow(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    char phase = *bt_member_text(event, "ph");
    const char *name = bt_member_text(event, "name"), *category = bt_member_text(event, "cat");
    bool is_unnamed = strcmp(category, BT_CHROME_FLOW) == 0 && strcmp(name, BT_CHROME_FLOW) == 0;
    add_point(trace, event,
              (struct bt_trace_flow_point){
                  .time = time,
                  .key = bt_trace_id_key(trace, event, "flow", name),
                  .name = is_unnamed ? 0 : bt_add_string(trace->capture, name),
                  .arrives = phase != 's',
                  .leaves = phase != 'f',
                  .closes = phase == 'f',
                  .awaits_slice = phase == 'f' && strcmp(bt_member_text(event, "bp"), "e") != 0,
              });
}

/* Several slices may take what one has sent out, so none closes the flow. */
void bt_trace_take_binding(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    const char *id = bt_member_text(event, "bind_id");
    struct bt_trace_flow_point point = {
        .time = time,
        .arrives = bt_json_member(event, "flow_in")->type == BT_JSON_TRUE,
        .leaves = bt_json_member(event, "flow_out")->type == BT_JSON_TRUE,
    };
    if (!*id || (!point.arrives && !point.leaves))
        return;
    point.key = BT_TRACE_KEY(trace, "binding", id);
    add_point(trace, event, point);
}

static int compare_points(const void *first, const void *second)
{
    const struct bt_trace_flow_point *a = first, *b = second;
    if (a->key != b->key)
        return BT_COMPARE(a->key, b->key);
    return a->time != b->time ? BT_COMPARE(a->time, b->time) : BT_COMPARE(a->order, b->order);
}

struct slice_start {
    uint32_t thread;
    int64_t time;
};

typedef BT_ARRAY(struct slice_start) slice_starts;

static int compare_starts(const void *first, const void *second)
{
    const struct slice_start *a = first, *b = second;
    return a->thread != b->thread ? BT_COMPARE(a->thread, b->thread) : BT_COMPARE(a->time, b->time);
}

/* When the thread's next slice begins; `wanted.time` when there is none. */
static int64_t next_start(const struct bt_trace *trace, slice_starts *starts,
                          struct slice_start wanted)
{
    if (!starts->items) {
        bt_array_reserve(starts, 1);
        bt_array_for_each(slice, &trace->slices) {
            if (!slice->sequence && slice->part != BT_SLICE_END)
                bt_array_push(starts, (struct slice_start){slice->thread, slice->start});
        }
        bt_array_sort(starts, compare_starts);
    }
    size_t low = bt_array_bisect(start, starts, compare_starts(start, &wanted) < 0);
    bool is_found = low < starts->count && starts->items[low].thread == wanted.thread;
    return is_found ? starts->items[low].time : wanted.time;
}

static void add_mark(struct bt_trace *trace, const struct bt_trace_flow_point *point,
                     enum bt_flow_part part, uint64_t flow)
{
    struct bt_track track = {
        .kind = BT_TRACK_MARKS, .thread = point->thread, .depth = BT_MARK_FLOW};
    struct bt_event mark = {point->time, .value = part, .text = point->name, .mark = BT_MARK_FLOW,
                            .flow = flow};
    bt_trace_add_point(trace, (struct bt_trace_point){.track = bt_add_track(trace->capture, track),
                                                      .event = mark});
}

void bt_trace_add_flows(struct bt_trace *trace)
{
    bt_array_sort(&trace->flow_points, compare_points);
    slice_starts starts = {0};
    const struct bt_trace_flow_point *source = NULL;
    uint64_t arrows = 0, unbegun = 0;
    bt_array_for_each(point, &trace->flow_points) {
        if (source && source->key != point->key)
            source = NULL;
        /* Times are coarse, and a file may have the threads in any order. */
        struct bt_trace_flow_point *next = point + 1;
        if (!source && point->arrives && point != &bt_array_last(&trace->flow_points) &&
            next->key == point->key && next->time == point->time && next->leaves) {
            struct bt_trace_flow_point later = *point;
            *point = *next;
            *next = later;
        }
        if (point->awaits_slice)
            point->time =
                next_start(trace, &starts, (struct slice_start){point->thread, point->time});
        if (point->arrives && source) {
            add_mark(trace, source, BT_FLOW_BEGIN, ++arrows);
            add_mark(trace, point, BT_FLOW_END, arrows);
        }
        unbegun += point->arrives && !source;
        source = point->leaves ? point : point->closes ? NULL : source;
    }
    if (unbegun)
        bt_info_warn(&trace->capture->info, "ends of flows that never began are left out: %s",
                     bt_show_count(unbegun).text);
    bt_array_deinit(&starts);
    bt_array_deinit(&trace->flow_points);
}
