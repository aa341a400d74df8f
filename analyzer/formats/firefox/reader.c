/* Reads the processed format of the Firefox Profiler, which samply writes too. */
#include "analyzer/formats/firefox/stacks.h"
#include "analyzer/formats/importer.h"
#include "analyzer/formats/parsing/slices.h"
#include "analyzer/formats/summed.h"
#include "common/base/clock.h"

#define OLDEST_VERSION 7
#define NEWEST_VERSION 70

enum marker_phase {
    PHASE_INSTANT,
    PHASE_INTERVAL,
    PHASE_START,
    PHASE_END,
};

struct timed_mark {
    int64_t time;
    uint32_t text;
};

struct firefox_reader {
    struct bt_capture *capture;
    struct bt_firefox_stacks stacks;
    bt_slices slices;
    BT_ARRAY(struct timed_mark) marks; /* of the thread in hand */
    double cpu_unit;                   /* ns; 0 when a thread's use of the CPU is no time */
    int64_t interval;
    int64_t end;
};

static void reader_deinit(struct firefox_reader *reader)
{
    bt_firefox_stacks_deinit(&reader->stacks);
    bt_array_deinit(&reader->slices);
    bt_array_deinit(&reader->marks);
}

static int64_t time_of(double milliseconds)
{
    double limit = (double)BT_TIME_LIMIT / 2;
    return llround(fmax(-limit, fmin(milliseconds * BT_MILLISECOND, limit)));
}

/* The times of a table's rows, which are given outright or as steps. */
struct row_times {
    struct bt_firefox_column times;
    struct bt_firefox_column steps;
    double milliseconds;
    int64_t latest;
};

static struct row_times times_of(const struct bt_json_value *table)
{
    return (struct row_times){bt_firefox_column(table, "time"),
                              bt_firefox_column(table, "timeDeltas"), .latest = -BT_TIME_LIMIT};
}

static int64_t next_time(struct row_times *times, int64_t row)
{
    times->milliseconds = bt_json_number_or(
        bt_firefox_cell(times->times, row),
        times->milliseconds + bt_json_number_or(bt_firefox_cell(times->steps, row), 0));
    times->latest = BT_MAX(times->latest, time_of(times->milliseconds));
    return times->latest;
}

/* ---- Samples ---- */

/* `cpu` is what the thread used since its last sample. A sample of a sleeping thread has none. */
static bool add_cpu_time(struct firefox_reader *reader, uint32_t thread, struct bt_event sample,
                         const struct bt_json_value *used, struct bt_error *error)
{
    sample.value = bt_json_number_or(used, 0) * reader->cpu_unit;
    sample.samples = 0;
    return !(sample.value > 0) || bt_add_event(reader->capture,
                                               bt_add_samples_track(reader->capture, thread, "cpu",
                                                                    "ns", reader->interval),
                                               &sample, error);
}

/* `metric` is NULL for the thread's own samples, whose kind of weight names theirs. */
static bool add_samples(struct firefox_reader *reader, uint32_t thread,
                        const struct bt_json_value *table, const char *metric,
                        struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    struct bt_firefox_column stacks = bt_firefox_column(table, "stack");
    struct bt_firefox_column weights = bt_firefox_column(table, "weight");
    struct bt_firefox_column used = bt_firefox_column(table, "threadCPUDelta");
    if (!stacks.count)
        return true;
    const char *type = bt_member_text(table, "weightType");
    bool is_time = strcmp(type, "tracing-ms") == 0, is_size = strcmp(type, "bytes") == 0;
    bool is_own = !metric;
    metric = metric ? metric : is_time ? "time" : is_size ? "bytes" : "samples";
    if (is_own && !*capture->info.default_metric)
        bt_replace_text(&capture->info.default_metric, metric);
    const char *unit = is_time ? "ns" : is_size ? "bytes" : "count";
    uint32_t track = bt_add_samples_track(capture, thread, metric, unit, 0);
    struct row_times times = times_of(table);
    for (int64_t i = 0; (uint64_t)i < stacks.count; i++) {
        int64_t stack = bt_json_index(bt_firefox_cell(stacks, i));
        if (stack >= 0 && (uint64_t)stack >= reader->stacks.stacks.count)
            return bt_fail(error, "sample %lld has a stack that is not there", (long long)i);
        double weight = bt_json_number_or(bt_firefox_cell(weights, i), 1);
        bool is_count = !is_time && !is_size && weight >= 0 && weight <= UINT32_MAX;
        struct bt_event sample = {.time = next_time(&times, i),
                                  .value = is_time ? weight * BT_MILLISECOND : weight,
                                  .stack = stack < 0 ? 0 : reader->stacks.stacks.items[stack],
                                  .samples = is_count ? (uint32_t)round(weight) : is_own};
        if (!bt_add_event(capture, track, &sample, error) ||
            (is_own && !add_cpu_time(reader, thread, sample, bt_firefox_cell(used, i), error)))
            return false;
    }
    reader->end = BT_MAX(reader->end, times.latest);
    return true;
}

/* ---- Markers and counters ---- */

static int compare_marks(const void *first, const void *second)
{
    const struct timed_mark *a = first, *b = second;
    return a->time != b->time ? BT_COMPARE(a->time, b->time) : BT_COMPARE(a->text, b->text);
}

/* Intervals overlap freely, and a start is ended by the next end of its name. */
static bool add_markers(struct firefox_reader *reader, uint32_t thread,
                        const struct bt_json_value *table, struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    struct bt_firefox_column names = bt_firefox_column(table, "name");
    struct bt_firefox_column phases = bt_firefox_column(table, "phase");
    struct bt_firefox_column starts = bt_firefox_column(table, "startTime");
    struct bt_firefox_column ends = bt_firefox_column(table, "endTime");
    reader->marks.count = 0;
    for (int64_t i = 0; (uint64_t)i < phases.count; i++) {
        int64_t phase = bt_json_index(bt_firefox_cell(phases, i));
        int64_t start = time_of(bt_json_number_or(bt_firefox_cell(starts, i), 0));
        int64_t end = time_of(bt_json_number_or(bt_firefox_cell(ends, i), 0));
        uint32_t name = bt_firefox_string(&reader->stacks, bt_firefox_cell(names, i));
        start = phase == PHASE_END ? end : start;
        end = phase == PHASE_INTERVAL ? BT_MAX(start, end) : start;
        reader->end = BT_MAX(reader->end, end);
        if (phase < PHASE_INTERVAL || phase > PHASE_END) {
            bt_array_push(&reader->marks, (struct timed_mark){start, name});
            continue;
        }
        static const enum bt_slice_part parts[] = {[PHASE_INTERVAL] = BT_SLICE_WHOLE,
                                                   [PHASE_START] = BT_SLICE_BEGIN,
                                                   [PHASE_END] = BT_SLICE_END};
        bt_array_push(&reader->slices,
                      (struct bt_slice){.start = start,
                                        .end = end,
                                        .sequence = thread,
                                        .thread = thread,
                                        .name = name,
                                        .category = bt_add_string(capture, "markers"),
                                        .part = parts[phase]});
    }
    bt_array_sort(&reader->marks, compare_marks);
    bt_array_for_each(mark, &reader->marks) {
        struct bt_event event = {.time = mark->time, .text = mark->text, .mark = BT_MARK_TEXT};
        struct bt_track track = {.kind = BT_TRACK_MARKS, .thread = thread};
        if (!bt_add_event(capture, bt_add_track(capture, track), &event, error))
            return false;
    }
    return true;
}

/* Each count is the change since the one before. Like the Firefox Profiler, this sums those of
 * memory, and shows the others as they are. */
static bool add_counter(struct firefox_reader *reader, const struct bt_json_value *counter,
                        struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    const struct bt_json_value *display = bt_json_member(counter, "display");
    const struct bt_json_value *groups = bt_json_member(counter, "sampleGroups"); /* before 48 */
    const struct bt_json_value *table =
        bt_json_member(groups->size > 1 ? groups + 1 : counter, "samples");
    bool is_memory = strcmp(bt_member_text(counter, "category"), "Memory") == 0;
    bool is_summed =
        is_memory || strcmp(bt_member_text(display, "graphType"), "line-accumulated") == 0;
    int64_t thread = bt_json_index(bt_json_member(counter, "mainThreadIndex")) + 1;
    struct bt_track row = {
        .kind = BT_TRACK_COUNTER,
        .thread = thread < bt_row_count(capture, BT_TABLE_THREADS) ? (uint32_t)thread : 0,
        .name = bt_add_string(capture, bt_member_text(counter, "name")),
        .depth = bt_row_count(capture, BT_TABLE_TRACKS)};
    row.unit = bt_add_string(capture, is_memory ? "bytes" : bt_member_text(display, "unit"));
    uint32_t track = bt_add_track(capture, row);
    struct bt_firefox_column counts = bt_firefox_column(table, "count");
    struct row_times times = times_of(table);
    struct bt_event reading = {0};
    for (int64_t i = 0; (uint64_t)i < counts.count; i++) {
        reading.time = next_time(&times, i);
        reading.value =
            (is_summed ? reading.value : 0) + bt_json_number_or(bt_firefox_cell(counts, i), 0);
        if (!bt_add_event(capture, track, &reading, error))
            return false;
    }
    return bt_import_is_within_limits(capture, error);
}

/* ---- The profile ---- */

static bool add_thread(struct firefox_reader *reader, const struct bt_json_value *thread,
                       struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    /* samply writes an id that is used again as `123.1`. */
    struct bt_thread row = {.pid = strtoll(bt_member_text(thread, "pid"), NULL, 10),
                            .tid = strtoll(bt_member_text(thread, "tid"), NULL, 10),
                            .name = bt_add_string(capture, bt_member_text(thread, "name"))};
    row.process = bt_add_string(capture, bt_member_text(thread, "processName"));
    uint32_t id = bt_add_thread(capture, row);
    return bt_firefox_stacks_take(&reader->stacks, thread, error) &&
           add_samples(reader, id, bt_json_member(thread, "samples"), NULL, error) &&
           add_samples(reader, id, bt_json_member(thread, "nativeAllocations"), "allocations",
                       error) &&
           add_samples(reader, id, bt_json_member(thread, "jsAllocations"), "js-allocations",
                       error) &&
           add_markers(reader, id, bt_json_member(thread, "markers"), error) &&
           bt_import_is_within_limits(capture, error);
}

static bool take_meta(struct firefox_reader *reader, const struct bt_json_value *meta,
                      struct bt_error *error)
{
    struct bt_info *info = &reader->capture->info;
    int64_t version = bt_json_index(bt_json_member(meta, "preprocessedProfileVersion"));
    if (version < OLDEST_VERSION)
        return bt_fail(error,
                       "it is %s; load it at profiler.firefox.com, and download it from there",
                       version < 0 ? "a Gecko profile, which the Firefox Profiler has not processed"
                                   : "a Firefox profile from before 2018");
    if (version > NEWEST_VERSION)
        bt_info_warn(info,
                     "it has version %lld of the Firefox Profiler's format, and Backtrail knows "
                     "those up to %d, so parts may be missing",
                     (long long)version, NEWEST_VERSION);
    const char *unit = bt_member_text(bt_json_member(meta, "sampleUnits"), "threadCPUDelta");
    reader->cpu_unit = bt_nanoseconds_in(unit);
    reader->interval = BT_MAX(time_of(bt_json_number_or(bt_json_member(meta, "interval"), 0)), 0);
    info->created = BT_MAX(time_of(bt_json_number_or(bt_json_member(meta, "startTime"), 0)), 0);
    info->cpu_count = BT_MAX(bt_json_index(bt_json_member(meta, "logicalCPUs")), 0);
    bt_replace_text(&info->system, bt_member_text(meta, "oscpu"));
    bt_replace_text(&info->processor, bt_member_text(meta, "CPUName"));
    /* samply adds " on HOST (perf version ...)", and --leave-out could not remove that. */
    BT_AUTO_FREE char *product = bt_copy_text(bt_member_text(meta, "product"));
    char *host = strstr(product, " on ");
    if (host && strstr(host, " (perf version"))
        *host = 0;
    bt_replace_text(&info->program, product);
    return true;
}

static bool read_firefox(struct bt_reading *reading, struct bt_error *error)
{
    BT_CLEANUP(bt_json_document_deinit) struct bt_json_document document = {0};
    if (!bt_json_read(&reading->source, &document, error))
        return false;
    const struct bt_json_value *file = document.root, *threads = bt_json_member(file, "threads");
    if (!threads->is_container || !bt_json_member(file, "meta")->is_container)
        return bt_fail(error, "it is JSON like a Firefox profile, but lacks its \"%s\"",
                       threads->is_container ? "meta" : "threads");
    struct bt_capture *capture = bt_reading_add_capture(reading);
    BT_CLEANUP(reader_deinit)
    struct firefox_reader reader = {
        .capture = capture,
        .stacks = {.capture = capture, .program = reading->options->binary},
        .end = -BT_TIME_LIMIT};
    if (!take_meta(&reader, bt_json_member(file, "meta"), error) ||
        !bt_firefox_stacks_take(&reader.stacks, file, error) ||
        !bt_firefox_stacks_take(&reader.stacks, bt_json_member(file, "shared"), error))
        return false;
    bt_json_for_each(thread, threads)
    {
        if (!add_thread(&reader, thread, error) ||
            !bt_progress_report(reading->options->progress, 0, 0, error))
            return bt_fail_within(error, "the Firefox profile's thread '%.64s'",
                                  bt_member_text(thread, "name"));
    }
    const struct bt_json_value *counters = bt_json_member(file, "counters");
    bt_json_for_each(counter, counters)
    {
        if (!add_counter(&reader, counter, error))
            return false;
    }
    bt_firefox_stacks_warn(&reader.stacks);
    return bt_add_slices(capture, &reader.slices, reader.end, reading->options->progress, error);
}

static bool recognizes_firefox(const uint8_t *head, size_t size)
{
    static const char *const keys[] = {"meta.preprocessedProfileVersion",
                                       "meta.interval",
                                       "meta.markerSchema",
                                       "libs",
                                       "counters",
                                       "threads",
                                       "shared.stringArray",
                                       "shared.stackTable",
                                       "shared.frameTable",
                                       NULL};
    return bt_json_head_has(head, size, keys);
}

const struct bt_importer bt_firefox_importer = {
    .name = "firefox",
    .recognizes = recognizes_firefox,
    .read = read_firefox,
};
