/* Imports what `perf record` wrote, to a file or to a pipe. */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/perf/records.h"
#include "analyzer/formats/perf/stacks.h"
#include "analyzer/formats/perf/threads.h"
#include "analyzer/model/selection.h"
#include "common/base/clock.h"
#include "common/base/paths.h"
#include "common/base/text.h"

#include <inttypes.h>

#define MOST_FILE_BYTES (UINT64_C(8) << 30)
#define LOST_TO_A_FILTER 0x8000

struct import {
    struct bt_capture *capture;
    struct bt_perf_header header;
    struct bt_perf_binaries binaries;
    struct bt_perf_stacks stacks;
    struct bt_perf_threads threads;

    int64_t now;
    int64_t last_mark;
    uint64_t samples;
    uint64_t strays;              /* samples of no known event */
    int64_t lost_by_final_count;  /* perf 6.1 repeats the losses at the end */
    struct bt_map counter_values; /* plus one, by id */
    struct bt_map throttled_since;
};

static void import_deinit(struct import *import)
{
    bt_perf_threads_deinit(&import->threads);
    bt_perf_stacks_deinit(&import->stacks);
    bt_perf_binaries_deinit(&import->binaries);
    bt_perf_header_deinit(&import->header);
    bt_map_deinit(&import->counter_values);
    bt_map_deinit(&import->throttled_since);
}

static bool is_timed(const struct bt_perf_record *record)
{
    return record->time && record->time <= BT_TIME_LIMIT;
}

static int64_t time_of(const struct import *import, const struct bt_perf_record *record)
{
    return is_timed(record) ? (int64_t)record->time : import->now;
}

/* ---- Samples ---- */

static uint32_t metric_of(struct import *import, struct bt_perf_file_event *event)
{
    struct bt_capture *capture = import->capture;
    if (event->metric)
        return event->metric;
    bool is_clock = event->layout.type == PERF_TYPE_SOFTWARE &&
                    event->layout.config <= PERF_COUNT_SW_TASK_CLOCK;
    BT_AUTO_FREE char *own_name = bt_perf_event_name(event);
    BT_AUTO_FREE char *name =
        bt_perf_metric_name(is_clock && !bt_metric_find(capture, "cpu") ? "cpu" : own_name);
    struct bt_metric metric = {.name = bt_add_string(capture, name)};
    if (event->layout.is_precise && event->layout.type != PERF_TYPE_SOFTWARE)
        metric.flags = BT_METRIC_PRECISE;
    metric.unit = bt_add_string(capture, is_clock ? "ns" : "count");
    if (event->layout.period && event->layout.period <= INT64_MAX &&
        (is_clock || !event->layout.has_frequency))
        metric.period = event->layout.has_frequency ? BT_SECOND / (int64_t)event->layout.period
                                                    : (int64_t)event->layout.period;
    /* A hybrid CPU's two kinds of core can give two events of one name, which are one metric. */
    uint32_t namesake = bt_metric_find(capture, name);
    return event->metric =
               namesake && namesake != BT_WALL_METRIC ? namesake : bt_add_metric(capture, metric);
}

static bool add_sample(struct import *import, struct bt_perf_thread *thread,
                       struct bt_perf_file_event *event, struct bt_event sample,
                       struct bt_error *error)
{
    struct bt_track track = {.kind = BT_TRACK_SAMPLES, .metric = metric_of(import, event)};
    track.thread = bt_perf_thread_row(&import->threads, thread);
    import->samples++;
    return bt_add_event(import->capture, bt_add_track(import->capture, track), &sample, error);
}

/* With `-e '{a,b}:S'` one event is sampled, and reads the running totals of all in its group. */
static bool add_group_samples(struct import *import, struct bt_perf_thread *thread,
                              const struct bt_perf_sample *parts, struct bt_event sample,
                              struct bt_error *error)
{
    for (struct bt_cursor counts = parts->counts; bt_cursor_remaining(&counts) > 0;) {
        struct bt_cursor count = bt_cursor_slice(&counts, parts->count_size);
        uint64_t value = bt_cursor_u64(&count), id = bt_cursor_u64(&count);
        struct bt_perf_file_event *event = bt_perf_event_with_id(&import->header.events, id);
        if (!event || value == UINT64_MAX)
            continue;
        uint64_t key = bt_hash_combine(bt_hash_combine(1, id),
                                       event->layout.is_inherited ? (uintptr_t)thread : 0);
        uint64_t before = BT_MAX(bt_map_get(&import->counter_values, key), 1) - 1;
        bt_map_put(&import->counter_values, key, value + 1);
        sample.value = (double)(value - before);
        if (value > before && !add_sample(import, thread, event, sample, error))
            return false;
    }
    return true;
}

static bool is_taken_at_switches(const struct bt_perf_file_event *event)
{
    return (event->layout.type == PERF_TYPE_SOFTWARE &&
            event->layout.config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           (event->name && bt_text_starts_with(event->name, "sched:sched_switch"));
}

static bool on_sample(struct import *import, const struct bt_perf_record *record,
                      struct bt_error *error)
{
    struct bt_perf_sample parts;
    struct bt_perf_file_event *event = bt_perf_event_of(record);
    if (!event) {
        import->strays++;
        return true;
    }
    if (!bt_perf_sample_parse(record, &parts))
        return bt_perf_fail_at(record, error);
    struct bt_perf_thread *thread = bt_perf_thread_find(&import->threads, record->pid, record->tid);
    thread->last_sample = BT_MAX(thread->last_sample, time_of(import, record));
    if (!thread->span.time)
        thread->span.time = thread->last_sample;
    struct bt_event sample = {
        .time = thread->last_sample,
        .value = (double)record->period,
        .stack = bt_perf_stacks_add(&import->stacks, &thread->process->space, record, &parts),
        .samples = 1,
    };
    if (is_taken_at_switches(event))
        thread->wait_stack = sample.stack;
    return parts.counts.size ? add_group_samples(import, thread, &parts, sample, error)
                             : add_sample(import, thread, event, sample, error);
}

/* ---- Threads and their code ---- */

static bool on_mapping(struct import *import, const struct bt_perf_record *record,
                       const struct bt_perf_side_band *body, struct bt_error *error)
{
    (void)error;
    struct bt_perf_thread *thread = bt_perf_thread_find(&import->threads, body->pid, body->tid);
    struct bt_mapping mapping = body->mapping;
    BT_AUTO_FREE char *path = bt_perf_text(body->text);
    mapping.path = path;

    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool is_kernel = mode == PERF_RECORD_MISC_KERNEL;
    if (mode <= PERF_RECORD_MISC_USER && !(record->misc & PERF_RECORD_MISC_MMAP_DATA))
        bt_perf_binaries_map(&import->binaries,
                             is_kernel ? &import->stacks.kernel : &thread->process->space, &mapping,
                             is_kernel);
    return true;
}

static bool on_name(struct import *import, const struct bt_perf_record *record,
                    const struct bt_perf_side_band *body, struct bt_error *error)
{
    (void)error;
    struct bt_perf_thread *thread = bt_perf_thread_find(&import->threads, body->pid, body->tid);
    BT_AUTO_FREE char *name = bt_perf_text(body->text);
    struct bt_info *info = &import->capture->info;
    bool is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    thread->contents.name = bt_add_string(import->capture, name);
    if (is_exec || (thread->contents.pid == thread->contents.tid && !thread->process->name))
        thread->process->name = thread->contents.name;
    if (!is_exec)
        return true;
    bt_address_space_clear(&thread->process->space);
    if (!thread->span.time && is_timed(record))
        thread->span.time = time_of(import, record);
    if (!info->pid || info->pid == thread->contents.pid) {
        info->pid = thread->contents.pid;
        bt_replace_text(&info->program, name);
    }
    return true;
}

static bool on_fork_or_exit(struct import *import, const struct bt_perf_record *record,
                            const struct bt_perf_side_band *body, struct bt_error *error)
{
    struct bt_perf_threads *threads = &import->threads;
    int64_t time = time_of(import, record);
    if (record->type == PERF_RECORD_EXIT) {
        struct bt_perf_thread *thread = bt_perf_thread_find(threads, body->pid, body->tid);
        thread->contents.end = time;
        return bt_perf_thread_switch(threads, thread, (struct bt_event){.time = time}, error);
    }
    /* perf makes up a fork for each thread that was there before it. */
    if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC))
        bt_perf_thread_fork(threads, bt_perf_thread_find(threads, body->other_pid, body->other_tid),
                            body->pid, body->tid, time);
    return true;
}

static bool on_switch(struct import *import, const struct bt_perf_record *record,
                      const struct bt_perf_side_band *body, struct bt_error *error)
{
    struct bt_perf_thread *thread = bt_perf_thread_find(&import->threads, record->pid, record->tid);
    /* Every CPU has an idle task 0, and a thread that has ended is switched out once more. */
    if (record->tid <= 0 || thread->contents.end || !is_timed(record))
        return true;
    struct bt_event next = {.time = time_of(import, record), .value = record->cpu};
    next.state = body->state;
    if (next.state == BT_STATE_PREEMPTED && record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        next.peer = bt_perf_thread_row(
            &import->threads,
            bt_perf_thread_find(&import->threads, body->other_pid, body->other_tid));
    if (next.state == BT_STATE_BLOCKED)
        next.stack = thread->wait_stack;
    thread->wait_stack = 0;
    return bt_perf_thread_switch(&import->threads, thread, next, error);
}

/* ---- Losses ---- */

static bool add_mark(struct import *import, struct bt_event mark, int64_t end,
                     struct bt_error *error)
{
    mark.time = import->last_mark = BT_MAX(import->last_mark, mark.time);
    mark.duration = BT_MAX(end - mark.time, 0);
    uint32_t track = bt_add_track(import->capture, (struct bt_track){.kind = BT_TRACK_MARKS});
    return bt_add_event(import->capture, track, &mark, error);
}

static bool on_loss(struct import *import, const struct bt_perf_record *record,
                    const struct bt_perf_side_band *body, struct bt_error *error)
{
    int64_t lost = (uint32_t)body->lost, time = time_of(import, record);
    if (record->misc & LOST_TO_A_FILTER)
        return true;
    if (record->type == PERF_RECORD_LOST_SAMPLES && !is_timed(record)) {
        import->lost_by_final_count += lost;
        return true;
    }
    import->capture->info.lost_samples += lost;
    struct bt_event mark = {.time = time, .value = (double)lost, .mark = BT_MARK_LOST_SAMPLES};
    return !time || add_mark(import, mark, time, error);
}

static bool on_throttling(struct import *import, const struct bt_perf_record *record,
                          const struct bt_perf_side_band *body, struct bt_error *error)
{
    uint64_t stream = body->stream, since = bt_map_get(&import->throttled_since, stream);
    bt_map_remove(&import->throttled_since, stream);
    if (record->type == PERF_RECORD_THROTTLE && is_timed(record))
        bt_map_put(&import->throttled_since, stream, record->time);
    struct bt_event mark = {.time = (int64_t)since, .mark = BT_MARK_THROTTLED};
    return record->type == PERF_RECORD_THROTTLE || !since ||
           add_mark(import, mark, time_of(import, record), error);
}

/* ---- The file ---- */

static bool visit(void *context, const struct bt_perf_record *record, struct bt_error *error)
{
    static bool (*const handlers[])(struct import *, const struct bt_perf_record *,
                                    const struct bt_perf_side_band *, struct bt_error *) = {
        [PERF_RECORD_COMM] = on_name,
        [PERF_RECORD_MMAP] = on_mapping,
        [PERF_RECORD_MMAP2] = on_mapping,
        [PERF_RECORD_FORK] = on_fork_or_exit,
        [PERF_RECORD_EXIT] = on_fork_or_exit,
        [PERF_RECORD_SWITCH] = on_switch,
        [PERF_RECORD_SWITCH_CPU_WIDE] = on_switch,
        [PERF_RECORD_LOST] = on_loss,
        [PERF_RECORD_LOST_SAMPLES] = on_loss,
        [PERF_RECORD_THROTTLE] = on_throttling,
        [PERF_RECORD_UNTHROTTLE] = on_throttling,
    };
    struct import *import = context;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (!is_sample && (record->type >= BT_COUNT_OF(handlers) || !handlers[record->type]))
        return true;
    import->now = BT_MAX(import->now, time_of(import, record));
    struct bt_perf_side_band body;
    if (!is_sample && !bt_perf_side_band_parse(record, &body))
        return bt_perf_fail_at(record, error);
    return (is_sample ? on_sample(import, record, error)
                      : handlers[record->type](import, record, &body, error)) &&
           bt_import_is_within_limits(import->capture, error);
}

/* The program's part of perf's command line. */
static void describe_program(struct import *import)
{
    struct bt_info *info = &import->capture->info;
    const bt_texts *command = &import->header.command;
    size_t first = 2;
    while (first < command->count && strcmp(command->items[first - 1], "--") != 0 &&
           !(*info->program &&
             bt_text_starts_with(bt_path_name(command->items[first]), info->program) &&
             strcmp(command->items[first - 1], "-o") != 0))
        first++;
    for (size_t i = first; i < command->count; i++)
        bt_texts_add(&info->arguments, command->items[i]);
    if (first < command->count)
        bt_replace_text(&info->program, bt_path_name(command->items[first]));
}

static bool finish(struct import *import, struct bt_error *error)
{
    struct bt_capture *capture = import->capture;
    struct bt_info *info = &capture->info;
    info->untimed = import->samples && import->now == 0;
    if (!import->samples)
        bt_info_warn(info, "perf took no samples");
    info->lost_samples = BT_MAX(info->lost_samples, import->lost_by_final_count);
    describe_program(import);
    bt_array_for_each(event, &import->header.events.list)
        if (event->metric && !*info->default_metric && !bt_metric_find(capture, "cpu"))
            bt_replace_text(&info->default_metric, bt_metric_name(capture, event->metric));
    if (import->strays)
        bt_info_warn(info, "%" PRIu64 " samples of events that it does not describe are left out",
                     import->strays);
    bt_perf_binaries_warn(&import->binaries);
    bt_perf_stacks_warn(&import->stacks);
    if (!bt_perf_threads_finish(&import->threads, import->now, error))
        return false;
    bt_perf_binaries_keep_code(&import->binaries);
    return true;
}

/* What can be read of a cut or damaged file is kept, with a warning, if it has any samples. */
static bool read_records(struct import *import, size_t size, const struct bt_progress *progress,
                         struct bt_error *error)
{
    const struct bt_perf_header *header = &import->header;
    bool is_whole = bt_perf_read_records(&import->header, visit, import, progress, error);
    if (!is_whole && error->code != EBADMSG)
        return false;
    if (header->promised_size)
        is_whole = bt_fail(error, "it is cut short at byte %zu of at least %" PRIu64, size,
                           header->promised_size);
    else if (header->is_unfinished)
        is_whole = bt_fail(error, "it stops at byte %zu, since perf did not finish it", size);
    else if (is_whole && header->events.list.count == 0)
        is_whole = bt_fail(error, "it is cut short at byte %zu, before its list of events", size);
    if (!is_whole && import->samples)
        bt_info_warn(&import->capture->info, "%s; what came before is shown", error->message);
    return is_whole || import->samples;
}

static bool read_perf(struct bt_reading *reading, struct bt_error *error)
{
    BT_AUTO_BUFFER bytes = {0};
    if (!bt_source_read_all(&reading->source, MOST_FILE_BYTES, &bytes, error))
        return false;
    struct bt_cursor file = bt_cursor_over(bytes.items, bytes.count);
    file.big_endian = file.bytes[0] != 'P';
    if (memcmp(file.bytes, "PERFFILE", 8) == 0)
        return bt_fail(error, "at byte 0 it has the first version of perf.data, from before 2012; "
                              "record it again with a newer perf");

    struct bt_capture *capture = bt_reading_add_capture(reading);
    BT_CLEANUP(import_deinit) struct import import = {.capture = capture};
    import.header.info = &capture->info;
    import.binaries = (struct bt_perf_binaries){.capture = capture,
                                                .header = &import.header,
                                                .program = reading->options->binary,
                                                .recorded = reading->source.modified};
    import.stacks.binaries = &import.binaries;
    import.threads.capture = capture;
    return bt_perf_header_read(&import.header, file, error) &&
           read_records(&import, file.size, reading->options->progress, error) &&
           finish(&import, error);
}

static bool recognizes(const uint8_t *head, size_t size)
{
    return size >= 8 && (memcmp(head, "PERFILE2", 8) == 0 || memcmp(head, "2ELIFREP", 8) == 0 ||
                         memcmp(head, "PERFFILE", 8) == 0);
}

const struct bt_importer bt_perf_importer = {
    .name = "perf.data", .recognizes = recognizes, .read = read_perf};
