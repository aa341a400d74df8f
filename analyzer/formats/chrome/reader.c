/* Reads the Trace Event Format of Chrome, which many other programs write too. */
#include "analyzer/formats/chrome/trace.h"
#include "analyzer/formats/importer.h"
#include "common/base/units.h"

#include <math.h>

#define MOST_EVENTS 100000000

static uint32_t add_member_string(struct bt_trace *trace, const struct bt_json_value *object,
                                  const char *key)
{
    return bt_add_string(trace->capture, bt_member_text(object, key));
}

static void take_instant(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    bool is_global = strcmp(bt_member_text(event, "s"), "g") == 0;
    struct bt_track track = {.kind = BT_TRACK_MARKS,
                             .thread = is_global ? 0 : bt_trace_thread(trace, event)};
    struct bt_event mark = {
        .time = time, .text = add_member_string(trace, event, "name"), .mark = BT_MARK_TEXT};
    mark.arguments = bt_trace_arguments(trace, event);
    bt_trace_take_binding(trace, event, time);
    bt_trace_add_point(trace, (struct bt_trace_point){.track = bt_add_track(trace->capture, track),
                                                      .event = mark});
}

static struct bt_slice *add_slice(struct bt_trace *trace, const struct bt_json_value *event,
                                  int64_t time, enum bt_slice_part part)
{
    struct bt_slice slice = {.start = time, .part = part, .thread = bt_trace_thread(trace, event)};
    slice.name = add_member_string(trace, event, "name");
    if (!slice.name && part != BT_SLICE_END)
        slice.name = bt_add_string(trace->capture, "(unnamed)");
    slice.arguments = bt_trace_arguments(trace, event);
    slice.flags = (uint32_t)BT_MAX(bt_json_index(bt_json_member(event, BT_CHROME_CUT)), 0) &
                  (BT_SPAN_BEGAN_EARLIER | BT_SPAN_UNFINISHED);
    bt_trace_take_binding(trace, event, time);
    bt_array_push(&trace->slices, slice);
    return &bt_array_last(&trace->slices);
}

static void take_begin(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    add_slice(trace, event, time, BT_SLICE_BEGIN);
}

static void take_end(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    add_slice(trace, event, time, BT_SLICE_END);
}

static void take_complete(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    int64_t duration;
    if (!bt_trace_read_time(bt_member_text(event, "dur"), &duration) || duration < 0 ||
        duration > BT_TIME_LIMIT - time) {
        bt_info_warn(&trace->capture->info, "slices without a duration are shown as marks");
        take_instant(trace, event, time);
        return;
    }
    add_slice(trace, event, time, BT_SLICE_WHOLE)->end = time + duration;
    trace->end = BT_MAX(trace->end, time + duration);
}

/* The older phases, S and F, do not nest, so their name is a part of their id. */
static void take_async(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    char phase = *bt_member_text(event, "ph");
    const char *category = bt_member_text(event, "cat");
    uint32_t sequence = bt_trace_id_key(
        trace, event, "async", phase == 'S' || phase == 'F' ? bt_member_text(event, "name") : "");
    struct bt_slice *slice =
        add_slice(trace, event, time, phase == 'b' || phase == 'S' ? BT_SLICE_BEGIN : BT_SLICE_END);
    slice->sequence = sequence;
    slice->category = bt_add_string(trace->capture, *category ? category : "async");
}

/* Each number among the arguments is a counter of the event's process. */
static void take_counter(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    bt_trace_thread(trace, event);
    uint32_t process = bt_trace_process_key(trace, event);
    const char *id = bt_member_text(event, "id");
    const struct bt_json_value *arguments = bt_json_member(event, "args");
    bt_json_for_each(series, arguments)
    {
        const char *end;
        double value = bt_read_double(series->text, &end);
        if (end == series->text || *end || !isfinite(value))
            continue;
        BT_AUTO_BUFFER name = {0};
        bt_buffer_add_text(&name, bt_member_text(event, "name"));
        if (*id)
            bt_buffer_add_format(&name, " [%s]", id);
        if (strcmp(series->key, "value") != 0 && strcmp(series->key, bt_buffer_text(&name)) != 0)
            bt_buffer_add_format(&name, " %s", series->key);
        struct bt_track track = {.kind = BT_TRACK_COUNTER,
                                 .thread = trace->entries.items[process].thread,
                                 .name = bt_add_string(trace->capture, bt_buffer_text(&name))};
        track.unit = add_member_string(trace, event, "unit"); /* Backtrail's addition */
        bt_trace_add_point(trace,
                           (struct bt_trace_point){.track = bt_add_track(trace->capture, track),
                                                   .event = {.time = time, .value = value}});
    }
}

static void take_metadata(struct bt_trace *trace, const struct bt_json_value *event)
{
    const char *kind = bt_member_text(event, "name");
    uint32_t key = strcmp(kind, "thread_name") == 0    ? bt_trace_thread_key(trace, event)
                   : strcmp(kind, "process_name") == 0 ? bt_trace_process_key(trace, event)
                                                       : 0;
    if (key)
        trace->entries.items[key].name =
            add_member_string(trace, bt_json_member(event, "args"), "name");
}

/* Objects, memory dumps, contexts and clock syncs have no row, as nothing would show them. */
static const struct {
    const char *letters;
    void (*take)(struct bt_trace *trace, const struct bt_json_value *event, int64_t time);
} phases[] = {
    {"X", take_complete},
    {"B", take_begin},
    {"E", take_end},
    {"beSF", take_async},
    {"stf", bt_trace_take_flow},
    {"C", take_counter},
    {"iIRnTp", take_instant},
    {"P", bt_trace_take_sample_event},
};

static bool read_event_time(struct bt_trace *trace, const struct bt_json_value *event,
                            int64_t *time)
{
    if (!bt_trace_read_time(bt_member_text(event, "ts"), time)) {
        trace->untimed++;
        return false;
    }
    trace->end = BT_MAX(trace->end, *time);
    return true;
}

static void take_event(struct bt_trace *trace, const struct bt_json_value *event)
{
    const char *phase = bt_member_text(event, "ph");
    trace->events_seen += *phase != 0;
    if (!*phase || strcmp(bt_member_text(event, "cat"), BT_CHROME_DRAWN_CATEGORY) == 0)
        return;
    if (*phase == 'M')
        take_metadata(trace, event);
    for (size_t i = 0; i < BT_COUNT_OF(phases); i++) {
        int64_t time;
        if (strchr(phases[i].letters, *phase) && read_event_time(trace, event, &time))
            phases[i].take(trace, event, time);
    }
}

static void take_trace_part(struct bt_trace *trace, const char *section,
                            const struct bt_json_value *part)
{
    int64_t time;
    if (!*section || strcmp(section, "traceEvents") == 0)
        take_event(trace, part);
    else if (strcmp(section, "stackFrames") == 0)
        bt_trace_take_frame(trace, part);
    else if (strcmp(section, "samples") == 0 && read_event_time(trace, part, &time))
        bt_trace_take_sample(trace, part, time);
}

static bool take_part(void *context, const char *section, const struct bt_json_value *part,
                      struct bt_error *error)
{
    struct bt_trace *trace = context;
    if (!bt_trace_take_profile_part(trace, section, part) && part->is_container)
        take_trace_part(trace, section, part);
    size_t listed = BT_MAX(trace->listed_frames.count, trace->listed_steps.count);
    if (trace->slices.count + trace->points.count + trace->flow_points.count + listed > MOST_EVENTS)
        return bt_fail(error, "it has more than the limit of %s events",
                       bt_show_count(MOST_EVENTS).text);
    return bt_import_is_within_limits(trace->capture, error) &&
           bt_import_is_within_limits(trace->keys, error);
}

static bool fail_on_nothing(const struct bt_trace *trace, const struct bt_source *source,
                            const char *cut_at, struct bt_error *error)
{
    if (cut_at)
        return bt_fail(
            error, "%s: the JSON is cut short before its first event; get the file again", cut_at);
    if (trace->untimed)
        return bt_fail(error, "none of the trace's events has a usable time: \"ts\" is in "
                              "microseconds, up to 4e15");
    return bt_fail(error,
                   "it is JSON, but no Chrome trace: in its %s bytes there is no event with a "
                   "\"ph\", in an array or under \"traceEvents\"; nor is it of the Firefox "
                   "Profiler or speedscope",
                   bt_show_count(source->offset).text);
}

static bool read_chrome(struct bt_reading *reading, struct bt_error *error)
{
    BT_CLEANUP(bt_trace_deinit)
    struct bt_trace trace = {.capture = bt_reading_add_capture(reading),
                             .keys = bt_capture_create(),
                             .end = -BT_TIME_LIMIT};
    BT_AUTO_FREE char *cut_at = NULL;
    if (!bt_json_stream(&reading->source, take_part, &trace, &cut_at, error))
        return false;
    bt_trace_add_listed_samples(&trace);
    bt_trace_add_flows(&trace);
    if (!trace.slices.count && !trace.points.count &&
        (cut_at || trace.untimed || !trace.events_seen))
        return fail_on_nothing(&trace, &reading->source, cut_at, error);
    struct bt_info *info = &trace.capture->info;
    if (cut_at)
        bt_info_warn(info, "the JSON is cut short at %s; the events before that are shown", cut_at);
    if (trace.untimed)
        bt_info_warn(info, "events without a usable time are left out: %s",
                     bt_show_count(trace.untimed).text);
    if (trace.has_cut_arguments)
        bt_info_warn(info,
                     "some arguments are left out: an event keeps 128, with keys of up to 256 "
                     "bytes, and a trace 8,000,000 different ones");
    return bt_trace_finish(&trace, reading->options->progress, error);
}

/* A folded stack may begin with a bracket too, as `[unknown];main 3` and `{main} 5` do. */
static bool recognizes_chrome(const uint8_t *head, size_t size)
{
    (void)size;
    const char *first = (const char *)head + strspn((const char *)head, " \t\r\n");
    if (*first != '[' && *first != '{')
        return false;
    const char *second = first + 1 + strspn(first + 1, " \t\r\n");
    return strchr(*first == '[' ? "{]" : "\"}", *second);
}

const struct bt_importer bt_chrome_importer = {
    .name = "chrome",
    .recognizes = recognizes_chrome,
    .read = read_chrome,
};
