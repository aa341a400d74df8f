#include "analyzer/formats/chrome/trace.h"

#include "common/base/units.h"

#include <math.h>

/* A pid or tid may be any text. Such a one gets a number from here up, and the text as its name. */
#define FIRST_INVENTED_ID 2000000000

void bt_trace_deinit(struct bt_trace *trace)
{
    bt_capture_destroy(trace->keys);
    bt_array_deinit(&trace->entries);
    bt_buffer_deinit(&trace->key_text);
    bt_array_deinit(&trace->slices);
    bt_array_deinit(&trace->points);
    bt_array_deinit(&trace->flow_points);
    bt_array_deinit(&trace->listed_frames);
    bt_array_deinit(&trace->listed_steps);
}

uint32_t bt_trace_key(struct bt_trace *trace, const char *const *texts)
{
    trace->key_text.count = 0;
    for (; *texts; texts++) {
        bt_buffer_add_text(&trace->key_text, *texts);
        bt_array_push(&trace->key_text, '\x1f');
    }
    uint32_t key = bt_add_string(trace->keys, bt_buffer_text(&trace->key_text));
    bt_array_resize(&trace->entries, bt_row_count(trace->keys, BT_TABLE_STRINGS));
    return key;
}

uint32_t bt_trace_id_key(struct bt_trace *trace, const struct bt_json_value *event,
                         const char *kind, const char *name)
{
    const struct bt_json_value *id2 = bt_json_member(event, "id2");
    const char *local = bt_member_text(id2, "local"), *global = bt_member_text(id2, "global");
    return BT_TRACE_KEY(trace, kind, bt_member_text(event, "cat"), bt_member_text(event, "scope"),
                        *global ? global : bt_member_text(event, "id"), local,
                        *local ? bt_member_text(event, "pid") : "", name);
}

bool bt_trace_read_time(const char *text, int64_t *time)
{
    const char *end;
    double microseconds = bt_read_double(text, &end);
    if (end == text || *end || !(fabs(microseconds) < (double)BT_TIME_LIMIT / 1000))
        return false;
    *time = llround(microseconds * 1000);
    /* Counted from 1970, a double is good to a quarter of a microsecond. The digits are exact. */
    if (!text[strspn(text, "0123456789.")]) {
        char *point;
        *time = strtoll(text, &point, 10) * 1000;
        *time += *point ? llround(bt_read_double(point, NULL) * 1000) : 0;
    }
    return true;
}

static const char *id_text(const struct bt_json_value *event, const char *key)
{
    const char *text = bt_member_text(event, key);
    return *text ? text : "0";
}

uint32_t bt_trace_process_key(struct bt_trace *trace, const struct bt_json_value *event)
{
    return BT_TRACE_KEY(trace, "process", id_text(event, "pid"));
}

uint32_t bt_trace_thread_key(struct bt_trace *trace, const struct bt_json_value *event)
{
    return BT_TRACE_KEY(trace, "thread", id_text(event, "pid"), id_text(event, "tid"));
}

static int64_t read_id(struct bt_trace *trace, const char *text, uint32_t key)
{
    int64_t id;
    struct bt_error ignored;
    if (bt_parse_integer(text, INT64_MIN, INT64_MAX, &id, &ignored))
        return id;
    if (!trace->entries.items[key].name)
        trace->entries.items[key].name = bt_add_string(trace->capture, text);
    return (int64_t)FIRST_INVENTED_ID + key;
}

uint32_t bt_trace_thread(struct bt_trace *trace, const struct bt_json_value *event)
{
    uint32_t key = bt_trace_thread_key(trace, event);
    if (trace->entries.items[key].thread)
        return trace->entries.items[key].thread;
    uint32_t process = bt_trace_process_key(trace, event);
    struct bt_thread row = {.pid = read_id(trace, id_text(event, "pid"), process)};
    row.tid = read_id(trace, id_text(event, "tid"), key);
    uint32_t thread = bt_add_thread(trace->capture, row);
    trace->entries.items[key].thread = thread;
    trace->entries.items[key].parent = process;
    if (!trace->entries.items[process].thread)
        trace->entries.items[process].thread = thread;
    return thread;
}

void bt_trace_add_point(struct bt_trace *trace, struct bt_trace_point point)
{
    point.order = (uint32_t)trace->points.count;
    bt_array_push(&trace->points, point);
}

static int compare_points(const void *first, const void *second)
{
    const struct bt_trace_point *a = first, *b = second;
    if (a->track != b->track)
        return BT_COMPARE(a->track, b->track);
    return a->event.time != b->event.time ? BT_COMPARE(a->event.time, b->event.time)
                                          : BT_COMPARE(a->order, b->order);
}

/* A name may come after the thread's events. Only a thread's entry has both a row and a parent. */
static void name_threads(struct bt_trace *trace)
{
    bt_array_for_each(entry, &trace->entries) {
        if (!entry->thread || !entry->parent)
            continue;
        struct bt_thread *thread = bt_row_at(trace->capture, BT_TABLE_THREADS, entry->thread);
        thread->name = entry->name;
        thread->process = trace->entries.items[entry->parent].name;
    }
}

bool bt_trace_finish(struct bt_trace *trace, const struct bt_progress *progress,
                     struct bt_error *error)
{
    name_threads(trace);
    bt_array_sort(&trace->points, compare_points);
    bt_array_for_each(point, &trace->points) {
        if (point->frame)
            point->event.stack = bt_trace_stack(trace, point->frame);
        if (!bt_add_event(trace->capture, point->track, &point->event, error))
            return false;
    }
    bt_array_deinit(&trace->points);
    return bt_add_slices(trace->capture, &trace->slices, trace->end, progress, error);
}
