/* Writes the processed format of the Firefox Profiler. Times are in ms from the capture's start.
 *
 * The version is the one that samply writes. The viewer upgrades it, and other readers know it.
 */
#include "analyzer/formats/exporter.h"
#include "analyzer/formats/firefox/tables.h"
#include "analyzer/formats/xml/vocabulary.h"
#include "analyzer/model/profile.h"
#include "analyzer/model/warnings.h"
#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/capture/scan.h"

#include <inttypes.h>

#define VERSIONS "\"version\":24,\"preprocessedProfileVersion\":49"

/* In the order of enum bt_firefox_category. */
static const char *const categories[][2] = {
    {"Other", "grey"},   {"Program", "yellow"}, {"Library", "blue"},     {"Kernel", "orange"},
    {"Frames", "green"}, {"Zones", "purple"},   {"States", "lightblue"},
};

/* What the events of each kind of track become, other than samples and counters. */
static const struct {
    const char *type;
    enum bt_firefox_category category;
    const char *more_places;
} marker_kinds[BT_TRACK_KIND_END] = {
    [BT_TRACK_STATES] = {"State", BT_FIREFOX_STATES, ""},
    [BT_TRACK_ZONES] = {"Zone", BT_FIREFOX_ZONES, ""},
    [BT_TRACK_FRAMES] = {"Frame", BT_FIREFOX_FRAMES, ",\"timeline-overview\""},
    [BT_TRACK_MARKS] = {"Mark", BT_FIREFOX_OTHER, ""},
    [BT_TRACK_SPANS] = {"Span", BT_FIREFOX_ZONES, ""},
};

struct owned_track {
    bool is_foreign;
    uint32_t thread;
    uint32_t id;
};

struct firefox_writer {
    const struct bt_capture *capture;
    struct bt_sink *sink;
    bt_buffer *output;
    BT_ARRAY(struct owned_track) tracks; /* those that are written, by thread */
    struct bt_map thread_indexes;        /* from a thread to its place in the file, plus one */
    uint32_t metric;                     /* of the samples: the format has room for one */
    bool is_counted; /* its samples all weigh the same, so their count will do */
    bool has_flows;
    bool has_sample_arguments;
    bt_buffer data;
};

static void writer_deinit(struct firefox_writer *writer)
{
    bt_array_deinit(&writer->tracks);
    bt_map_deinit(&writer->thread_indexes);
    bt_buffer_deinit(&writer->data);
}

static void add_text(bt_buffer *output, const char *key, const char *text)
{
    bt_buffer_add_format(output, ",\"%s\":", key);
    bt_text_add_json(output, text);
}

static struct bt_shown show_time(const struct firefox_writer *writer, int64_t time)
{
    return bt_show_fixed((double)(time - writer->capture->info.start) / BT_MILLISECOND, 6);
}

/* ---- Choosing ---- */

static bool weighs_alike(const struct firefox_writer *writer, uint32_t track)
{
    double period = (double)bt_metric_at(writer->capture, writer->metric)->period;
    BT_AUTO_SCAN scan = bt_scan_track(writer->capture, track, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        if (event->value != period * event->samples)
            return false;
    }
    return true;
}

static int compare_tracks(const void *first, const void *second)
{
    const struct owned_track *a = first, *b = second;
    if (a->is_foreign != b->is_foreign)
        return BT_COMPARE(a->is_foreign, b->is_foreign);
    return a->thread != b->thread ? BT_COMPARE(a->thread, b->thread) : BT_COMPARE(a->id, b->id);
}

/* What concerns the whole capture or the machine goes with the main thread. */
static void choose_tracks(struct firefox_writer *writer, const struct bt_export_item *item,
                          const struct bt_export_options *options)
{
    const struct bt_capture *capture = writer->capture;
    uint32_t count = bt_row_count(capture, BT_TABLE_TRACKS), first = 0;
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (!bt_track_events_at(capture, id)->count)
            continue;
        if (track->kind == BT_TRACK_SAMPLES &&
            (!writer->metric || track->metric == item->selection->metric))
            writer->metric = track->metric;
        const struct bt_thread *thread = bt_thread_at(capture, track->thread);
        if (track->thread && !(thread->flags & BT_THREAD_FOREIGN) &&
            (!first || thread->tid == capture->info.pid))
            first = track->thread;
    }
    if (options->only_metric && writer->metric != item->selection->metric)
        bt_export_note(options,
                       "a Firefox profile's call tree is made of samples, so it does not show "
                       "'%s', whose spans are markers; pprof and folded keep their stacks",
                       bt_metric_name(capture, item->selection->metric));
    writer->is_counted = bt_metric_is_time(capture, writer->metric);
    for (uint32_t id = 1; id < count; id++) {
        const struct bt_track *track = bt_track_at(capture, id);
        if (!bt_track_events_at(capture, id)->count)
            continue;
        if (track->kind == BT_TRACK_SAMPLES && track->metric != writer->metric) {
            bt_export_note(options,
                           "a Firefox profile has the samples of one metric, so '%s' is left out; "
                           "--metric chooses it",
                           bt_metric_name(capture, track->metric));
            continue;
        }
        if (track->kind == BT_TRACK_SAMPLES)
            writer->is_counted = writer->is_counted && weighs_alike(writer, id);
        bool is_foreign = bt_thread_at(capture, track->thread)->flags & BT_THREAD_FOREIGN;
        bt_array_push(&writer->tracks,
                      (struct owned_track){is_foreign, track->thread ? track->thread : first, id});
    }
    bt_array_sort(&writer->tracks, compare_tracks);
}

/* ---- Threads ---- */

static const char *weight_type(const struct firefox_writer *writer)
{
    const char *unit = bt_metric_unit(writer->capture, writer->metric);
    return strcmp(unit, "bytes") == 0                       ? "bytes"
           : strcmp(unit, "ns") == 0 && !writer->is_counted ? "tracing-ms"
                                                            : "samples";
}

static void add_sample(struct firefox_writer *writer, struct bt_firefox_tables *tables,
                       struct bt_firefox_table *samples, const struct bt_event *event)
{
    bool is_time = bt_metric_is_time(writer->capture, writer->metric);
    double weight = writer->is_counted ? event->samples
                    : is_time          ? event->value / BT_MILLISECOND
                                       : event->value;
    writer->has_sample_arguments |= event->arguments != 0;
    bt_firefox_table_add(samples, "%u\t%s\t%s\t%s", bt_firefox_add_stack(tables, event->stack),
                         show_time(writer, event->time).text, bt_show_exact(weight).text,
                         bt_show_exact(event->value).text);
}

static void add_marker(struct firefox_writer *writer, struct bt_firefox_tables *tables,
                       struct bt_firefox_table *markers, const struct bt_track *track,
                       const struct bt_event *event)
{
    const struct bt_capture *capture = writer->capture;
    bool is_state = track->kind == BT_TRACK_STATES, is_mark = track->kind == BT_TRACK_MARKS;
    BT_AUTO_BUFFER tag = {0};
    bt_xml_add_words(&tag, bt_xml_event_names(track->kind)->tag_words,
                     is_state ? event->state & BT_STATE_MASK : event->tag);
    const char *name = bt_buffer_text(&tag);
    bt_buffer *data = &writer->data;
    data->count = 0;
    bt_buffer_add_format(data, "{\"type\":\"%s\"", marker_kinds[track->kind].type);
    if (is_mark && event->mark == BT_MARK_TEXT) {
        name = bt_string_at(capture, event->text);
    } else if (is_mark) {
        add_text(data, "detail",
                 event->text ? bt_string_at(capture, event->text)
                             : bt_show_exact(event->value).text);
    } else if (!is_state) {
        if (event->flags)
            add_text(data, "detail", name);
        name = track->kind == BT_TRACK_FRAMES ? "Frame" : bt_stack_name(capture, event->stack);
    } else if (event->stack) {
        bt_buffer_add_format(data, ",\"cause\":{\"time\":%s,\"stack\":%u}",
                             show_time(writer, event->time).text,
                             bt_firefox_add_stack(tables, event->stack));
    }
    if (event->peer)
        add_text(data, "peer", bt_string_at(capture, bt_thread_at(capture, event->peer)->name));
    if (event->arguments) {
        BT_AUTO_FREE char *arguments = bt_arguments_json(capture, event->arguments);
        add_text(data, "arguments", arguments);
    }
    bool is_instant = is_mark && !event->duration;
    bt_firefox_table_add(markers, "%u\t%s\t%s\t%d\t%d\t%s}", bt_firefox_add_text(tables, name),
                         show_time(writer, event->time).text,
                         is_instant ? "null" : show_time(writer, bt_event_end(event)).text,
                         !is_instant, marker_kinds[track->kind].category, bt_buffer_text(data));
}

static void describe_thread(struct firefox_writer *writer, uint32_t id)
{
    const struct bt_capture *capture = writer->capture;
    const struct bt_thread *thread = bt_thread_at(capture, id);
    bool is_thread = thread->kind == BT_OWNER_THREAD;
    bt_buffer_add_format(
        writer->output,
        "%s\n{\"pid\":\"%" PRId64 "\",\"tid\":\"%" PRId64 "%s\",\"isMainThread\":%s,"
        "\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
        "\"pausedRanges\":[],\"showMarkersInTimeline\":true,\"registerTime\":%s,"
        "\"unregisterTime\":%s",
        writer->thread_indexes.count ? "," : "", thread->pid, thread->tid, is_thread ? "" : "+",
        is_thread && thread->pid == thread->tid ? "true" : "false",
        show_time(writer,
                  thread->start ? BT_MAX(thread->start, capture->info.start) : capture->info.start)
            .text,
        thread->end ? show_time(writer, thread->end).text : "null");
    add_text(writer->output, "name", thread->name ? bt_string_at(capture, thread->name) : "thread");
    add_text(writer->output, "processName",
             thread->process ? bt_string_at(capture, thread->process) : capture->info.program);
    bt_map_put(&writer->thread_indexes, id, writer->thread_indexes.count + 1);
}

/* Writes the thread that owns the track at `*next`, and moves on past its tracks. */
static bool write_thread(struct firefox_writer *writer, size_t *next, struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    bool is_cpu = bt_metric_at(capture, writer->metric)->role == BT_METRIC_CPU;
    const char *const sample_columns[] = {"stack", "time", "weight",
                                          is_cpu ? "threadCPUDelta" : NULL, NULL};
    static const char *const marker_columns[] = {"name",     "startTime", "endTime", "phase",
                                                 "category", "data",      NULL};
    struct bt_firefox_table samples = {.names = sample_columns},
                            markers = {.names = marker_columns};
    BT_CLEANUP(bt_firefox_tables_deinit) struct bt_firefox_tables tables;
    bt_firefox_tables_init(&tables, capture);
    uint32_t thread = writer->tracks.items[*next].thread;
    bool ok = true;
    for (; *next < writer->tracks.count && writer->tracks.items[*next].thread == thread; ++*next) {
        uint32_t id = writer->tracks.items[*next].id;
        const struct bt_track *track = bt_track_at(capture, id);
        if (track->kind == BT_TRACK_COUNTER)
            continue;
        BT_AUTO_SCAN scan = bt_scan_track(capture, id, BT_ALL_TIME);
        for (const struct bt_event *event; ok && (event = bt_scan_next(&scan));) {
            if (track->kind == BT_TRACK_SAMPLES)
                add_sample(writer, &tables, &samples, event);
            else
                add_marker(writer, &tables, &markers, track, event);
            writer->has_flows |= event->flow != 0;
            ok = bt_sink_count(writer->sink, error);
        }
    }
    describe_thread(writer, thread);
    bt_buffer_add_text(writer->output, ",\n");
    bt_firefox_table_write(&samples, "samples", writer->output);
    bt_buffer_add_format(writer->output, ",\"weightType\":\"%s\"},\n", weight_type(writer));
    bt_firefox_table_write(&markers, "markers", writer->output);
    bt_buffer_add_text(writer->output, "},\n");
    bt_firefox_tables_write(&tables, writer->output);
    bt_array_push(writer->output, '}');
    return ok && bt_sink_step(writer->sink, error);
}

/* ---- The rest ---- */

/* A count is the change since the one before. `display`, of later versions, has them summed. */
static bool write_counter(struct firefox_writer *writer, struct owned_track owned,
                          struct bt_error *error)
{
    const struct bt_capture *capture = writer->capture;
    const struct bt_track *track = bt_track_at(capture, owned.id);
    const char *name = bt_string_at(capture, track->name);
    const char *unit = bt_string_at(capture, track->unit);
    bool is_size = strcmp(unit, "bytes") == 0;
    BT_AUTO_FREE char *label =
        *unit && !is_size ? bt_format("%s (%s)", name, unit) : bt_copy_text(name);
    bt_buffer *output = writer->output;
    bt_buffer_add_format(output,
                         "\n{\"category\":\"Backtrail\",\"description\":\"\",\"pid\":\"%" PRId64
                         "\",\"mainThreadIndex\":%" PRIu64,
                         bt_thread_at(capture, owned.thread)->pid,
                         bt_map_get(&writer->thread_indexes, owned.thread) - 1);
    add_text(output, "name", name);
    bt_buffer_add_text(output,
                       ",\"display\":{\"graphType\":\"line-accumulated\",\"color\":\"teal\","
                       "\"markerSchemaLocation\":null,\"sortWeight\":50");
    add_text(output, "unit", unit);
    add_text(output, "label", label);
    bt_buffer_add_format(
        output,
        ",\"tooltipRows\":[{\"type\":\"value\",\"source\":\"accumulated\","
        "\"format\":{\"unit\":\"%s\"},\"label\":\"above the lowest in the graph\"}]},",
        is_size ? "bytes" : "number");
    static const char *const columns[] = {"time", "count", NULL};
    struct bt_firefox_table readings = {.names = columns};
    double last = 0;
    BT_AUTO_SCAN scan = bt_scan_track(capture, owned.id, BT_ALL_TIME);
    for (const struct bt_event *event; (event = bt_scan_next(&scan));) {
        double value = fmax(-BT_WEIGHT_LIMIT, fmin(event->value, BT_WEIGHT_LIMIT));
        bt_firefox_table_add(&readings, "%s\t%s", show_time(writer, event->time).text,
                             bt_show_exact(value - last).text);
        last = value;
    }
    bt_firefox_table_write(&readings, "samples", output);
    bt_buffer_add_text(output, "}}");
    return bt_sink_step(writer->sink, error);
}

static void add_schemas(bt_buffer *output)
{
    bt_buffer_add_text(output, ",\n\"categories\":[");
    for (size_t i = 0; i < BT_COUNT_OF(categories); i++)
        bt_buffer_add_format(output,
                             "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
                             i ? "," : "", categories[i][0], categories[i][1]);
    const char *separator = "],\n\"markerSchema\":[";
    for (size_t kind = 0; kind < BT_COUNT_OF(marker_kinds); kind++) {
        if (!marker_kinds[kind].type)
            continue;
        bt_buffer_add_format(
            output,
            "%s{\"name\":\"%s\",\"display\":[\"marker-chart\",\"marker-table\"%s],"
            "\"chartLabel\":\"{marker.name}\",\"tableLabel\":\"{marker.data.detail}\",\"data\":["
            "{\"key\":\"detail\",\"label\":\"Detail\",\"format\":\"string\"},"
            "{\"key\":\"peer\",\"label\":\"Other thread\",\"format\":\"string\"},"
            "{\"key\":\"arguments\",\"label\":\"Arguments\",\"format\":\"string\"}]}",
            separator, marker_kinds[kind].type, marker_kinds[kind].more_places);
        separator = ",";
    }
    bt_array_push(output, ']');
}

/* Other programs, which only competed for a CPU, start out hidden. */
static void add_visible_threads(struct firefox_writer *writer)
{
    size_t index = 0, shown = 0;
    bt_array_for_each(track, &writer->tracks) {
        if (track > writer->tracks.items && track[-1].thread == track->thread)
            continue;
        if (!track->is_foreign)
            bt_buffer_add_format(writer->output, "%s%zu",
                                 shown++ ? "," : ",\"initialVisibleThreads\":[", index);
        index++;
    }
    bt_buffer_add_text(writer->output, shown ? "]" : "");
}

static void add_meta(struct firefox_writer *writer)
{
    const struct bt_capture *capture = writer->capture;
    bt_buffer *output = writer->output;
    int64_t period = bt_metric_is_time(capture, writer->metric)
                         ? bt_metric_at(capture, writer->metric)->period
                         : 0;
    bt_buffer_add_format(
        output,
        "{\"meta\":{" VERSIONS ",\"interval\":%s,\"startTime\":%" PRId64 ",\"processType\":0,"
        "\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
        "\"usesOnlyOneStackType\":true,\"doesNotUseFrameImplementation\":true,"
        "\"sourceCodeIsNotOnSearchfox\":true,\"importedFrom\":\"Backtrail " BT_VERSION "\","
        "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"ns\"}",
        bt_show_exact(period > 0 ? (double)period / BT_MILLISECOND : 1).text,
        capture->info.created / BT_MILLISECOND);
    add_text(output, "product", capture->info.program);
    add_text(output, "oscpu", capture->info.system);
    add_text(output, "CPUName", capture->info.processor);
    add_visible_threads(writer);
    add_schemas(output);
    BT_CLEANUP(bt_texts_deinit) bt_texts warnings = {0};
    bt_warnings_list(capture, &warnings);
    bt_buffer_add_text(output, ",\n\"extra\":[{\"label\":\"Backtrail\",\"entries\":[{\"label\":"
                               "\"Metric\",\"format\":\"string\"");
    add_text(output, "value", bt_metric_name(capture, writer->metric));
    bt_array_for_each(warning, &warnings) {
        bt_buffer_add_text(output, "},{\"label\":\"Warning\",\"format\":\"string\"");
        add_text(output, "value", *warning);
    }
    bt_buffer_add_text(output, "}]}]},\n\"pages\":[],\"libs\":[");
    for (uint32_t id = 1; id < bt_row_count(capture, BT_TABLE_BINARIES); id++) {
        const char *path = bt_string_at(capture, bt_binary_at(capture, id)->path);
        bt_buffer_add_format(output, "%s\n{\"arch\":\"\",\"breakpadId\":\"\"", id > 1 ? "," : "");
        add_text(output, "name", bt_path_name(path));
        add_text(output, "debugName", bt_path_name(path));
        add_text(output, "path", path);
        add_text(output, "debugPath", path);
        add_text(output, "codeId", bt_string_at(capture, bt_binary_at(capture, id)->build_id));
        bt_array_push(output, '}');
    }
}

static bool write_firefox(const struct bt_export_item *item, size_t count,
                          const struct bt_export_options *options, struct bt_sink *sink,
                          struct bt_error *error)
{
    (void)count;
    BT_CLEANUP(writer_deinit)
    struct firefox_writer writer = {
        .capture = item->capture, .sink = sink, .output = &sink->pending};
    choose_tracks(&writer, item, options);
    add_meta(&writer);
    bt_buffer_add_text(writer.output, "],\n\"threads\":[");
    for (size_t next = 0; next < writer.tracks.count;) {
        if (!write_thread(&writer, &next, error))
            return false;
    }
    bt_buffer_add_text(writer.output, "],\n\"counters\":[");
    const char *separator = "";
    bt_array_for_each(track, &writer.tracks) {
        if (bt_track_at(item->capture, track->id)->kind != BT_TRACK_COUNTER)
            continue;
        bt_buffer_add_text(writer.output, separator);
        separator = ",";
        if (!write_counter(&writer, *track, error))
            return false;
    }
    bt_buffer_add_text(writer.output, "]}\n");
    bt_export_note_left_out(options, item, writer.has_flows, "flows");
    bt_export_note_left_out(options, item, writer.has_sample_arguments, "labels of the samples");
    bt_export_note_left_out(options, item, bt_row_count(item->capture, BT_TABLE_ARCS) > 1,
                            "counts of calls");
    bool is_cpu =
        !writer.metric || bt_metric_at(item->capture, writer.metric)->role == BT_METRIC_CPU;
    return !is_cpu || bt_export_note_unsampled(options, item, error);
}

const struct bt_exporter bt_firefox_exporter = {
    .name = "firefox",
    .title = "Firefox Profiler JSON",
    .extension = ".firefox.json",
    .keeps_events = true,
    .write = write_firefox,
};
