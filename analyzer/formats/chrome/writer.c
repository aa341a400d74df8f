/* Writes the Trace Event Format of Chrome, which Perfetto opens. Times count from the start.
 *
 * Zones, flows, counters, marks and samples are written as what they are. Viewers show neither
 * samples nor thread states of this format, so those and the frames are also drawn as slices, each
 * track on a thread of its own that is named for it. So are the GPU's spans.
 */
#include "analyzer/formats/chrome/trace.h"
#include "analyzer/formats/exporter.h"
#include "analyzer/model/profile.h"
#include "analyzer/model/tasks/flows.h"
#include "analyzer/model/warnings.h"
#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <inttypes.h>

#define FIRST_DRAWN_TID 1000000000 /* above any real one, and within a viewer's 32 bits */

struct chrome_writer {
    const struct bt_capture *capture;
    struct bt_sink *sink;
    bt_buffer *output;
    const char *separator; /* before the next item of the list that is open */
    bool has_lost_arguments, has_lost_flows;
    /* Where the track that is being written goes. */
    const struct bt_track *track;
    uint32_t track_id;
    int64_t pid;
    int64_t tid;
};

static void add_text(struct chrome_writer *writer, const char *key, const char *text)
{
    bt_buffer_add_format(writer->output, ",\"%s\":", key);
    bt_text_add_json(writer->output, text);
}

/* Every nanosecond is kept. */
static void add_microseconds(struct chrome_writer *writer, const char *key, int64_t nanoseconds)
{
    bt_buffer_add_format(writer->output, ",\"%s\":%" PRId64, key, nanoseconds / 1000);
    if (nanoseconds % 1000)
        bt_buffer_add_format(writer->output, ".%03" PRId64, nanoseconds % 1000);
}

static void begin_item(struct chrome_writer *writer)
{
    bt_buffer_add_text(writer->output, writer->separator);
    writer->separator = ",\n";
}

/* These leave the object open. A sample has no phase. */
static void begin_object(struct chrome_writer *writer, const char *phase, const char *name)
{
    begin_item(writer);
    bt_buffer_add_format(writer->output, "{\"pid\":%" PRId64 ",\"tid\":%" PRId64, writer->pid,
                         writer->tid);
    if (phase)
        add_text(writer, "ph", phase);
    add_text(writer, "name", name);
}

static void begin_event(struct chrome_writer *writer, const char *phase, const char *name,
                        int64_t time)
{
    begin_object(writer, phase, name);
    add_microseconds(writer, "ts", time - writer->capture->info.start);
}

static void end_object(struct chrome_writer *writer)
{
    bt_array_push(writer->output, '}');
}

static void add_name(struct chrome_writer *writer, const char *kind, const char *name)
{
    if (!*name)
        return;
    begin_object(writer, "M", kind);
    bt_buffer_add_text(writer->output, ",\"args\":{\"name\":");
    bt_text_add_json(writer->output, name);
    bt_buffer_add_text(writer->output, "}}");
}

static void go_to_thread(struct chrome_writer *writer, uint32_t thread)
{
    const struct bt_thread *owner = bt_thread_at(writer->capture, thread);
    writer->pid = owner->pid;
    /* The tid of a queue or a task could be a thread's too. */
    writer->tid = owner->kind == BT_OWNER_THREAD ? owner->tid : FIRST_DRAWN_TID - (int64_t)thread;
}

static void go_to_drawn_thread(struct chrome_writer *writer, const char *what)
{
    const struct bt_thread *thread = bt_thread_at(writer->capture, writer->track->thread);
    BT_AUTO_FREE char *name = bt_format(
        "%s %" PRId64 ": %s", bt_string_at(writer->capture, thread->name), thread->tid, what);
    writer->tid = FIRST_DRAWN_TID + (int64_t)writer->track_id;
    add_name(writer, "thread_name", name);
}

static void begin_drawn_slice(struct chrome_writer *writer, const char *name, int64_t start,
                              int64_t end)
{
    begin_event(writer, "X", name, start);
    add_microseconds(writer, "dur", end - start);
    add_text(writer, "cat", BT_CHROME_DRAWN_CATEGORY);
}

static bool has_key(const struct bt_capture *capture, uint32_t last, const char *key)
{
    while (last && strcmp(bt_string_at(capture, bt_argument_at(capture, last)->name), key) != 0)
        last = bt_argument_at(capture, last)->previous;
    return last;
}

/* Ends the object. `cut` is for viewers, and gives way to a value of that name. */
static void add_arguments(struct chrome_writer *writer, uint32_t arguments, uint32_t flags)
{
    if (flags)
        bt_buffer_add_format(writer->output, ",\"" BT_CHROME_CUT "\":%" PRIu32, flags);
    if (arguments || flags) {
        BT_AUTO_FREE char *json = bt_arguments_json(writer->capture, arguments);
        bool says_cut = flags && !has_key(writer->capture, arguments, "cut");
        bt_buffer_add_format(writer->output, ",\"args\":{%s%s%s", says_cut ? "\"cut\":true" : "",
                             says_cut && arguments ? "," : "", json + 1);
    }
    end_object(writer);
}

static void add_zone(struct chrome_writer *writer, const struct bt_event *event)
{
    const char *name = bt_stack_name(writer->capture, event->stack);
    if (writer->track->role != BT_ROLE_ASYNC) {
        begin_event(writer, "X", name, event->time);
        add_microseconds(writer, "dur", event->duration);
        add_text(writer, "cat",
                 writer->track->kind == BT_TRACK_SPANS ? BT_CHROME_DRAWN_CATEGORY : "zone");
        add_arguments(writer, event->arguments, event->flags);
        return;
    }
    /* The zones of an async track nest under one id, and are matched by name. */
    for (int is_end = 0; is_end < 2; is_end++) {
        begin_event(writer, is_end ? "e" : "b", name, is_end ? bt_event_end(event) : event->time);
        add_text(writer, "cat", bt_string_at(writer->capture, writer->track->name));
        bt_buffer_add_format(writer->output, ",\"id\":\"0x%" PRIx32 "\"", writer->track->thread);
        add_arguments(writer, is_end ? 0 : event->arguments, is_end ? event->flags : 0);
    }
}

static void add_state(struct chrome_writer *writer, const struct bt_event *event)
{
    uint32_t state = event->state & BT_STATE_MASK;
    const char *name = state == BT_STATE_RUNNING     ? "running"
                       : state == BT_STATE_PREEMPTED ? "preempted"
                                                     : "blocked";
    begin_drawn_slice(writer, name, event->time, bt_event_end(event));
    bt_buffer_add_format(writer->output, ",\"args\":{\"cpu\":%s", bt_show_exact(event->value).text);
    if (event->stack)
        add_text(writer, "in", bt_stack_name(writer->capture, event->stack));
    if (event->peer)
        add_text(writer, state == BT_STATE_PREEMPTED ? "taken by" : "woken by",
                 bt_string_at(writer->capture, bt_thread_at(writer->capture, event->peer)->name));
    bt_buffer_add_text(writer->output, "}}");
}

static void add_frame(struct chrome_writer *writer, const struct bt_event *event)
{
    begin_drawn_slice(writer, "frame", event->time, bt_event_end(event));
    end_object(writer);
}

static void add_reading(struct chrome_writer *writer, const struct bt_event *event)
{
    begin_event(writer, "C", bt_string_at(writer->capture, writer->track->name), event->time);
    if (writer->track->unit)
        add_text(writer, "unit", bt_string_at(writer->capture, writer->track->unit));
    bt_buffer_add_format(writer->output, ",\"args\":{\"value\":%s}}",
                         bt_show_exact(event->value).text);
}

static void add_mark(struct chrome_writer *writer, const struct bt_event *event)
{
    static const char *const kinds[] = {
        [BT_MARK_TRIGGER] = "trigger",         [BT_MARK_LOST_SAMPLES] = "lost samples",
        [BT_MARK_LOST_ZONES] = "lost zones",   [BT_MARK_THROTTLED] = "throttled",
        [BT_MARK_SUSPEND] = "suspend",         [BT_MARK_EVICTED] = "evicted",
        [BT_MARK_LOCK_WAIT] = "lock wait",     [BT_MARK_QUEUE_WAIT] = "queue wait",
        [BT_MARK_SIGNAL_WAIT] = "signal wait", [BT_MARK_JOIN_WAIT] = "join wait",
        [BT_MARK_FILE_WAIT] = "file wait",     [BT_MARK_SUBMIT] = "submit",
        [BT_MARK_LOST_SPANS] = "lost spans",   [BT_MARK_BUSY] = "busy",
    };
    if (event->mark == BT_MARK_FLOW)
        return;
    const char *kind = event->mark < BT_COUNT_OF(kinds) ? kinds[event->mark] : NULL;
    const char *text = bt_string_at(writer->capture, event->text);
    BT_AUTO_FREE char *name =
        bt_format("%s%s%s", kind ? kind : "", kind && *text ? ": " : "", text);
    begin_event(writer, "i", name, event->time);
    add_text(writer, "s", writer->track->thread ? "t" : "g");
    if (!event->arguments && (event->value != 0 || event->duration))
        bt_buffer_add_format(writer->output, ",\"args\":{\"value\":%s,\"duration_ns\":%" PRId64 "}",
                             bt_show_exact(event->value).text, event->duration);
    add_arguments(writer, event->arguments, 0);
}

static void add_sample(struct chrome_writer *writer, const struct bt_event *event)
{
    begin_event(writer, NULL, bt_metric_name(writer->capture, writer->track->metric), event->time);
    add_text(writer, "unit", bt_metric_unit(writer->capture, writer->track->metric));
    bt_buffer_add_format(writer->output, ",\"weight\":%s", bt_show_exact(event->value).text);
    if (event->samples != 1)
        bt_buffer_add_format(writer->output, ",\"count\":%" PRIu32, event->samples);
    if (event->stack)
        bt_buffer_add_format(writer->output, ",\"sf\":%" PRIu32, event->stack);
    end_object(writer);
}

typedef void event_writer(struct chrome_writer *writer, const struct bt_event *event);

static bool write_events(struct chrome_writer *writer, event_writer *add, struct bt_error *error)
{
    BT_AUTO_SCAN scan = bt_scan_track(writer->capture, writer->track_id, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        add(writer, event);
        writer->has_lost_arguments |= event->arguments && add != add_zone && add != add_mark;
        if (!bt_sink_step(writer->sink, error))
            return false;
    }
    return true;
}

/* The flame chart of one thread: the functions that the last sample was in, from the root. */
struct chrome_chart {
    bt_ids open;
    bt_ids sampled; /* the next sample's, from the leaf */
    int64_t until;  /* the last sample stands for the time up to here */
};

static void chart_deinit(struct chrome_chart *chart)
{
    bt_array_deinit(&chart->open);
    bt_array_deinit(&chart->sampled);
}

static void add_chart_edge(struct chrome_writer *writer, const char *phase, uint32_t function,
                           int64_t time)
{
    begin_event(writer, phase, bt_function_name(writer->capture, function), time);
    add_text(writer, "cat", BT_CHROME_DRAWN_CATEGORY);
    end_object(writer);
}

static void close_frames(struct chrome_writer *writer, struct chrome_chart *chart, size_t kept,
                         int64_t time)
{
    while (chart->open.count > kept)
        add_chart_edge(writer, "E", chart->open.items[--chart->open.count], time);
}

/* A sample is drawn as long as its weight, so that no stack covers time when the thread slept. */
static void chart_sample(struct chrome_writer *writer, struct chrome_chart *chart,
                         const struct bt_event *event)
{
    const struct bt_capture *capture = writer->capture;
    int64_t length = (int64_t)BT_MIN(BT_MAX(event->value, 1), (double)BT_SECOND);
    if (event->time > chart->until + length / 2)
        close_frames(writer, chart, 0, chart->until);
    chart->sampled.count = 0;
    uint32_t stack = event->stack;
    do {
        bt_array_push(&chart->sampled,
                      bt_location_function(capture, bt_stack_at(capture, stack)->location));
    } while ((stack = bt_stack_at(capture, stack)->parent));

    size_t shared = 0;
    for (; shared < chart->open.count && chart->sampled.count &&
           chart->open.items[shared] == bt_array_last(&chart->sampled);
         shared++)
        chart->sampled.count--;
    close_frames(writer, chart, shared, event->time);
    for (; chart->sampled.count; chart->sampled.count--) {
        bt_array_push(&chart->open, bt_array_last(&chart->sampled));
        add_chart_edge(writer, "B", bt_array_last(&chart->open), event->time);
    }
    chart->until = event->time + length;
}

static bool write_chart(struct chrome_writer *writer, struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    if (capture->info.untimed || !bt_metric_is_time(capture, writer->track->metric))
        return true;
    go_to_drawn_thread(writer, "sampled stacks");
    BT_CLEANUP(chart_deinit) struct chrome_chart chart = {0};
    BT_AUTO_SCAN scan = bt_scan_track(capture, writer->track_id, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        chart_sample(writer, &chart, event);
        writer->sink->step_count++; /* each is written again, as a sample */
        if (!bt_sink_step(writer->sink, error))
            return false;
    }
    close_frames(writer, &chart, 0, chart.until);
    return true;
}

static bool write_track(struct chrome_writer *writer, struct bt_error *error)
{
    static const struct {
        event_writer *add;
        const char *drawn_as;
    } kinds[BT_TRACK_KIND_END] = {
        [BT_TRACK_STATES] = {add_state, "states"}, [BT_TRACK_ZONES] = {add_zone, NULL},
        [BT_TRACK_FRAMES] = {add_frame, "frames"}, [BT_TRACK_COUNTER] = {add_reading, NULL},
        [BT_TRACK_MARKS] = {add_mark, NULL},       [BT_TRACK_SPANS] = {add_zone, NULL},
    };
    uint32_t kind = writer->track->kind;
    if (kind == BT_TRACK_SAMPLES)
        return write_chart(writer, error);
    if (kind >= BT_TRACK_KIND_END || !kinds[kind].add)
        return true;
    if (kinds[kind].drawn_as)
        go_to_drawn_thread(writer, kinds[kind].drawn_as);
    return write_events(writer, kinds[kind].add, error);
}

static bool write_samples(struct chrome_writer *writer, struct bt_error *error)
{
    return writer->track->kind != BT_TRACK_SAMPLES || write_events(writer, add_sample, error);
}

struct ordered_track {
    uint32_t depth;
    uint32_t id;
};

static int compare_tracks(const void *first, const void *second)
{
    const struct ordered_track *a = first, *b = second;
    return a->depth != b->depth ? BT_COMPARE(a->depth, b->depth) : BT_COMPARE(a->id, b->id);
}

/* Of two slices with the same times, readers take the one that comes first for the outer one. */
static bool write_tracks(struct chrome_writer *writer,
                         bool (*write)(struct chrome_writer *, struct bt_error *),
                         struct bt_error *error)
{
    BT_ARRAY(struct ordered_track) tracks = {0};
    for (uint32_t id = 1; id < bt_row_count(writer->capture, BT_TABLE_TRACKS); id++) {
        if (bt_track_events_at(writer->capture, id)->count)
            bt_array_push(&tracks,
                          (struct ordered_track){bt_track_at(writer->capture, id)->depth, id});
    }
    bt_array_sort(&tracks, compare_tracks);
    bool ok = true;
    for (size_t i = 0; ok && i < tracks.count; i++) {
        writer->track_id = tracks.items[i].id;
        writer->track = bt_track_at(writer->capture, writer->track_id);
        go_to_thread(writer, writer->track->thread);
        ok = write(writer, error);
    }
    bt_array_deinit(&tracks);
    return ok;
}

static void add_arrow_end(struct chrome_writer *writer, const struct bt_arrow *arrow, bool is_last,
                          size_t id)
{
    const struct bt_arrow_end *end = is_last ? &arrow->to : &arrow->from;
    const char *name =
        arrow->from.text ? bt_string_at(writer->capture, arrow->from.text) : BT_CHROME_FLOW;
    go_to_thread(writer, bt_arrow_end_thread(writer->capture, end));
    /* Viewers drop an end that lies in no slice. */
    if (!end->stack) {
        begin_drawn_slice(writer, name, end->time, end->time + 1);
        end_object(writer);
    }
    begin_event(writer, is_last ? "f" : "s", name, end->time);
    add_text(writer, "cat", BT_CHROME_FLOW);
    bt_buffer_add_format(writer->output, ",\"id\":%zu%s}", id, is_last ? ",\"bp\":\"e\"" : "");
}

/* Each arrow is a flow of its own, so no viewer can join them otherwise. */
static bool write_flows(struct chrome_writer *writer, struct bt_error *error)
{
    BT_CLEANUP(bt_flows_deinit) struct bt_flows flows;
    bt_flows_init(&flows, writer->capture);
    writer->has_lost_flows = flows.is_cut;
    writer->sink->step_count += flows.arrows.count;
    for (size_t i = 0; i < flows.arrows.count; i++) {
        add_arrow_end(writer, &flows.arrows.items[i], false, i + 1);
        add_arrow_end(writer, &flows.arrows.items[i], true, i + 1);
        if (!bt_sink_step(writer->sink, error))
            return false;
    }
    return true;
}

static void add_thread_names(struct chrome_writer *writer)
{
    const struct bt_capture *capture = writer->capture;
    BT_CLEANUP(bt_map_deinit) struct bt_map named = {0};
    for (uint32_t id = bt_row_count(capture, BT_TABLE_THREADS) - 1; id > 0; id--) {
        const struct bt_thread *thread = bt_thread_at(capture, id);
        go_to_thread(writer, id);
        if (!bt_map_get(&named, (uint64_t)thread->pid))
            add_name(writer, "process_name", bt_string_at(capture, thread->process));
        bt_map_put(&named, (uint64_t)thread->pid, 1);
        add_name(writer, "thread_name", bt_string_at(capture, thread->name));
    }
}

static void begin_list(struct chrome_writer *writer, const char *opening)
{
    bt_buffer_add_text(writer->output, opening);
    writer->separator = "\n";
}

static bool write_stack_frames(struct chrome_writer *writer, struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_STACKS); id++) {
        const struct bt_stack *stack = bt_stack_at(capture, id);
        const char *binary =
            bt_function_binary(capture, bt_location_function(capture, stack->location));
        begin_item(writer);
        bt_buffer_add_format(writer->output, "\"%" PRIu32 "\":{\"category\":", id);
        bt_text_add_json(writer->output, bt_path_name(binary));
        add_text(writer, "name", bt_stack_name(capture, id));
        if (stack->parent)
            bt_buffer_add_format(writer->output, ",\"parent\":\"%" PRIu32 "\"", stack->parent);
        end_object(writer);
        if (!bt_sink_step(writer->sink, error))
            return false;
    }
    return true;
}

static void add_other_data(struct chrome_writer *writer)
{
    bt_buffer_add_text(writer->output, "\"otherData\":{\"writer\":\"backtrail " BT_VERSION "\"");
    add_text(writer, "program", writer->capture->info.program);
    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(writer->capture, &warnings);
    begin_list(writer, ",\"warnings\":[");
    bt_array_for_each(warning, &warnings) {
        begin_item(writer);
        bt_text_add_json(writer->output, *warning);
    }
    bt_buffer_add_text(writer->output, "]}");
}

static bool write_chrome(const struct bt_export_item *item, size_t count,
                         const struct bt_export_options *options, struct bt_sink *sink,
                         struct bt_error *error)
{
    (void)count;
    struct chrome_writer writer = {
        .capture = item->capture, .sink = sink, .output = &sink->pending};
    if (item->capture->info.untimed)
        bt_export_note(options,
                       "%s has no time axis, so a trace viewer has nothing to draw; pprof "
                       "and svg suit it better",
                       item->name);
    sink->step_count += bt_row_count(item->capture, BT_TABLE_STACKS);
    begin_list(&writer, "{\"traceEvents\":[");
    add_thread_names(&writer);
    if (!write_tracks(&writer, write_track, error) || !write_flows(&writer, error))
        return false;
    begin_list(&writer, "\n],\n\"samples\":[");
    if (!write_tracks(&writer, write_samples, error))
        return false;
    begin_list(&writer, "\n],\n\"stackFrames\":{");
    if (!write_stack_frames(&writer, error))
        return false;
    bt_buffer_add_text(writer.output, "\n},\n\"displayTimeUnit\":\"ns\",\n");
    add_other_data(&writer);
    bt_buffer_add_text(writer.output, "}\n");
    bt_export_note_left_out(options, item, writer.has_lost_arguments,
                            "arguments of samples, states, frames and counters");
    bt_export_note_left_out(options, item, writer.has_lost_flows, "flows past the limit");
    bt_export_note_left_out(options, item, bt_row_count(item->capture, BT_TABLE_ARCS) > 1,
                            "counts of calls");
    return bt_export_note_unsampled(options, item, error);
}

const struct bt_exporter bt_chrome_exporter = {
    .name = "chrome",
    .title = "Chrome trace JSON",
    .extension = ".json",
    .keeps_events = true,
    .write = write_chrome,
};
