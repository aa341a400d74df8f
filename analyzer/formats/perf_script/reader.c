/* Reads the text of `perf script`: a heading for each sample, and under it a line for each frame.
 */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/parsing/lines.h"
#include "analyzer/formats/perf/events.h"
#include "analyzer/formats/perf/threads.h"
#include "analyzer/formats/perf_script/stacks.h"
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <inttypes.h>

#define LARGEST_FILE (UINT64_C(64) << 30)
#define MOST_EVENTS 4096
#define MOST_FRAMES 1000000
#define MOST_THREADS 1000000
#define LONGEST_NAME 16 /* of a thread */
#define HEADER_START "# ========"

/* ---- What kind of line it is ---- */

/* What every heading of a file has. That tells them from other text, such as perf's messages. */
enum heading_form {
    FORM_TIMED,
    FORM_WITH_EVENT,
    FORM_BARE,
    FORM_NONE,
};

static enum heading_form form_of(const char *line, const struct bt_script_heading *heading)
{
    bool ends_as_field = bt_text_ends_with(line, " ");
    if (heading->has_time)
        return FORM_TIMED;
    if (heading->record || (heading->event.length && (heading->has_tid || heading->has_period ||
                                                      heading->frame || ends_as_field)))
        return FORM_WITH_EVENT;
    /* Folded stacks end in a number too, but do not pad it. */
    bool is_padded = *line == ' ' && ends_as_field && !strchr(line, ';');
    return (heading->frame || is_padded) && heading->name.length <= LONGEST_NAME ? FORM_BARE
                                                                                 : FORM_NONE;
}

/* Comments, the lines of `-F +srccode`, and those of `+brstackinsn`. */
static bool is_passed_over(const char *line)
{
    return *line == '#' || *line == '|' || (*line == '\t' && strstr(line, "\tinsn:"));
}

static bool is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

struct script_survey {
    size_t forms[FORM_NONE + 1];
    size_t typical[FORM_NONE + 1];
    size_t frames;
};

static struct script_survey survey_head(const uint8_t *head)
{
    struct script_survey survey = {0};
    BT_AUTO_FREE char *copy = bt_copy_text((const char *)head);
    for (char *rest = copy, *line; (line = bt_lines_split(&rest));) {
        struct bt_script_frame frame;
        struct bt_script_place place;
        if (is_blank(line) || is_passed_over(line) || bt_script_place_parse(line, &place))
            continue;
        struct bt_script_heading heading = bt_script_heading_parse(line);
        bool is_padded = *line == '\t' && strspn(line, "\t 0123456789abcdef") > 16;
        bool may_be_frame = (survey.forms[FORM_TIMED] || survey.forms[FORM_WITH_EVENT]) &&
                            !heading.has_time && !heading.event.length;
        if (bt_script_frame_parse(line, &frame) &&
            (is_padded || (may_be_frame && frame.binary.length))) {
            survey.frames++;
            continue;
        }
        enum heading_form form = form_of(line, &heading);
        survey.forms[form]++;
        survey.typical[form] += bt_script_heading_is_typical(line, &heading);
    }
    return survey;
}

static enum heading_form usual_form(const struct script_survey *survey)
{
    enum heading_form usual = FORM_BARE;
    for (enum heading_form form = FORM_BARE; form-- > 0;) {
        /* The fields that follow a stack are on a line of their own, one for each heading. */
        if (survey->forms[form] && 2 * survey->forms[form] >= survey->forms[usual])
            usual = form;
    }
    return usual;
}

static bool recognizes_script(const uint8_t *head, size_t size)
{
    if (memchr(head, 0, BT_MIN(size, 256))) /* a later one is damage, which reading will name */
        return false;
    if (bt_text_starts_with((const char *)head, HEADER_START) &&
        strstr((const char *)head, "# captured on") && !strstr((const char *)head, "# Overhead"))
        return true;
    struct script_survey survey = survey_head(head);
    enum heading_form form = usual_form(&survey);
    size_t others = survey.forms[FORM_NONE] + survey.forms[form] - survey.typical[form];
    return survey.frames + survey.typical[form] > others ||
           (survey.frames && survey.frames == others);
}

/* ---- Samples ---- */

struct script_event {
    char *name;     /* as perf has it; "" when the field is not printed */
    int64_t period; /* from the header; else 0 */
    uint32_t metric;
    bool is_clock;
    bool is_at_switches;
};

struct script_reader {
    struct bt_capture *capture;
    struct bt_perf_threads threads;
    struct bt_script_stacks stacks;
    BT_ARRAY(struct script_event) events;
    struct bt_map events_by_name; /* from a hash to an index plus one */
    bool has_cpu_metric;
    enum heading_form form;
    int64_t now;
    uint64_t samples;
    uint64_t strays;
    uint64_t first_stray;

    /* The sample in hand. `thread` is NULL while there is none. */
    struct bt_perf_thread *thread;
    size_t event;
    double weight;
    bool has_own_frame; /* on its heading */
    bool has_chain;
};

static void reader_deinit(struct script_reader *reader)
{
    bt_perf_threads_deinit(&reader->threads);
    bt_script_stacks_deinit(&reader->stacks);
    bt_array_for_each(event, &reader->events)
        free(event->name);
    bt_array_deinit(&reader->events);
    bt_map_deinit(&reader->events_by_name);
}

static struct script_event *find_event(struct script_reader *reader, struct bt_script_text name,
                                       struct bt_error *error)
{
    if (!name.length && reader->events.count == 1)
        return reader->events.items;
    uint64_t key = name.length ? bt_hash_bytes(name.start, name.length) : 0;
    if (!bt_map_get(&reader->events_by_name, key)) {
        if (reader->events.count == MOST_EVENTS) {
            bt_error_set(error, "it has more than the limit of %d kinds of event", MOST_EVENTS);
            return NULL;
        }
        char *copy = bt_script_text_copy(name);
        bt_array_push(&reader->events,
                      (struct script_event){
                          .name = copy,
                          .is_clock = bt_text_starts_with(copy, "cpu-clock") ||
                                      bt_text_starts_with(copy, "task-clock"),
                          .is_at_switches = bt_text_starts_with(copy, "sched:sched_switch") ||
                                            bt_text_starts_with(copy, "context-switches") ||
                                            strcmp(copy, "cs") == 0,
                      });
        bt_map_put(&reader->events_by_name, key, reader->events.count);
    }
    return &reader->events.items[bt_map_get(&reader->events_by_name, key) - 1];
}

/* A clock whose period is not known gives no times, but only a count of its samples. */
static void add_metric(struct script_reader *reader, struct script_event *event,
                       const struct bt_script_heading *heading)
{
    bool is_time = event->is_clock && (heading->has_period || event->period);
    BT_AUTO_FREE char *name = is_time && !reader->has_cpu_metric ? bt_copy_text("cpu")
                              : *event->name                     ? bt_perf_metric_name(event->name)
                              : heading->has_period              ? bt_copy_text("events")
                                                                 : bt_copy_text("samples");
    reader->has_cpu_metric |= is_time;
    struct bt_metric metric = {.name = bt_add_string(reader->capture, name)};
    metric.unit = bt_add_string(reader->capture, is_time ? "ns" : "count");
    if (is_time)
        metric.period = event->period ? event->period : (int64_t)BT_MIN(heading->period, 0x1p62);
    event->metric = bt_add_metric(reader->capture, metric);
}

static struct bt_perf_thread *find_thread(struct script_reader *reader,
                                          const struct bt_script_heading *heading)
{
    BT_AUTO_FREE char *text = bt_script_text_copy(heading->name);
    uint32_t name = bt_add_string(reader->capture, text);
    struct bt_perf_thread *thread =
        heading->has_tid ? bt_perf_thread_find(&reader->threads, heading->pid, heading->tid)
                         : bt_perf_thread_find(&reader->threads, INT32_MIN, (int32_t)name + 1);
    if (!heading->has_tid) /* then only their names tell threads apart */
        thread->contents.pid = thread->contents.tid = 0;
    thread->contents.name = name;
    if (heading->pid == heading->tid && heading->has_tid)
        thread->process->name = name;
    struct bt_info *info = &reader->capture->info;
    if (!*info->program && !bt_text_starts_with(text, "perf") && strcmp(text, "swapper") != 0)
        bt_replace_text(&info->program, text);
    reader->now = BT_MAX(reader->now, heading->time);
    return thread;
}

static bool end_sample(struct script_reader *reader, struct bt_error *error)
{
    struct bt_perf_thread *thread = reader->thread;
    if (!thread)
        return true;
    reader->thread = NULL;
    const struct script_event *event = &reader->events.items[reader->event];
    struct bt_event sample = {.time = thread->last_sample,
                              .value = reader->weight,
                              .stack = bt_script_stacks_finish(&reader->stacks),
                              .samples = 1};
    if (event->is_at_switches)
        thread->wait_stack = sample.stack;
    struct bt_track track = {.kind = BT_TRACK_SAMPLES,
                             .thread = bt_perf_thread_row(&reader->threads, thread),
                             .metric = event->metric};
    reader->samples++;
    return bt_add_event(reader->capture, bt_add_track(reader->capture, track), &sample, error);
}

static bool begin_sample(struct script_reader *reader, const struct bt_script_heading *heading,
                         struct bt_error *error)
{
    struct script_event *event = find_event(reader, heading->event, error);
    if (!event)
        return false;
    if (!event->metric)
        add_metric(reader, event, heading);
    struct bt_perf_thread *thread = reader->thread = find_thread(reader, heading);
    thread->last_sample = BT_MAX(thread->last_sample, heading->time);
    if (!thread->span.time)
        thread->span.time = thread->last_sample;
    reader->event = (size_t)(event - reader->events.items);
    reader->weight = heading->has_period ? heading->period : (double)BT_MAX(event->period, 1);
    struct bt_script_frame frame;
    reader->has_chain = false;
    reader->has_own_frame = heading->frame && bt_script_frame_parse(heading->frame, &frame);
    if (reader->has_own_frame)
        bt_script_stacks_add_frame(&reader->stacks, &frame);
    return true;
}

static bool add_to_chain(struct script_reader *reader, const struct bt_script_frame *frame,
                         struct bt_error *error)
{
    if (!reader->thread && !begin_sample(reader, &(struct bt_script_heading){0}, error))
        return false;
    if (!reader->has_chain) /* what its heading had was the address of data */
        reader->stacks.levels.count = 0;
    reader->has_chain = true;
    bt_script_stacks_add_frame(&reader->stacks, frame);
    return reader->stacks.levels.count <= MOST_FRAMES ||
           bt_fail(error, "a stack has more than the limit of %s frames",
                   bt_show_count(MOST_FRAMES).text);
}

/* ---- Other lines ---- */

/* What `--show-switch-events`, `--show-task-events` and `--show-lost-events` add. */
static bool take_record(struct script_reader *reader, const struct bt_script_heading *heading,
                        struct bt_error *error)
{
    const char *kind = heading->record + strlen("PERF_RECORD_");
    if (bt_text_starts_with(kind, "LOST lost "))
        reader->capture->info.lost_samples += (uint32_t)strtoul(strrchr(kind, 't') + 1, NULL, 10);
    bool is_exit = bt_text_starts_with(kind, "EXIT");
    if ((!is_exit && !bt_text_starts_with(kind, "SWITCH")) || heading->tid <= 0 || !heading->time)
        return true;
    struct bt_perf_thread *thread = find_thread(reader, heading);
    if (thread->contents.end)
        return true;
    struct bt_event next = {.time = heading->time, .value = heading->cpu};
    if (is_exit)
        thread->contents.end = heading->time;
    else if (!strstr(kind, " OUT"))
        next.state = BT_STATE_RUNNING;
    else
        next.state = strstr(kind, " preempt") ? BT_STATE_PREEMPTED : BT_STATE_BLOCKED;
    next.stack = next.state == BT_STATE_BLOCKED ? thread->wait_stack : 0;
    thread->wait_stack = 0;
    return bt_perf_thread_switch(&reader->threads, thread, next, error);
}

/* `name = cpu-clock, ..., { sample_period, sample_freq } = 999, ..., freq = 1, ...` */
static bool describe_event(struct script_reader *reader, const char *text, struct bt_error *error)
{
    const char *end = strstr(text, ", "), *rate = strstr(text, "sample_freq } = ");
    if (!end || !rate || end == text)
        return true;
    struct script_event *event =
        find_event(reader, (struct bt_script_text){text, (size_t)(end - text)}, error);
    if (!event)
        return false;
    int64_t number = strtoll(strchr(rate, '=') + 1, NULL, 10);
    if (number > 0 && !strstr(rate, " freq = 1"))
        event->period = number;
    else if (number > 0 && event->is_clock)
        event->period = BT_SECOND / number;
    return true;
}

static bool take_comment(struct script_reader *reader, const char *line, struct bt_error *error)
{
    struct bt_info *info = &reader->capture->info;
    const char *value = strstr(line, " : ");
    if (!value)
        return true;
    value += strlen(" : ");
    if (bt_text_starts_with(line, "# event : name = "))
        return describe_event(reader, value + strlen("name = "), error);
    if (bt_text_starts_with(line, "# hostname"))
        bt_replace_text(&info->host, value);
    else if (bt_text_starts_with(line, "# arch"))
        bt_replace_text(&info->architecture, value);
    else if (bt_text_starts_with(line, "# cpudesc"))
        bt_replace_text(&info->processor, value);
    else if (bt_text_starts_with(line, "# nrcpus online"))
        info->cpu_count = (uint16_t)strtoul(value, NULL, 10);
    return true;
}

static bool take_heading_or_frame(struct script_reader *reader, const char *line, uint64_t number,
                                  struct bt_error *error)
{
    struct bt_script_frame frame;
    struct bt_script_place place;
    if (*line == '\t' && bt_script_frame_parse(line, &frame) &&
        (reader->thread || reader->form == FORM_BARE))
        return add_to_chain(reader, &frame, error);
    struct bt_script_heading heading = bt_script_heading_parse(line);
    if (reader->stacks.levels.count && !heading.has_time && bt_script_place_parse(line, &place)) {
        bt_script_stacks_add_place(&reader->stacks, &place);
        return true;
    }
    bool is_in_chain = reader->thread && reader->has_chain;
    bool is_heading = reader->form == FORM_BARE ? !(is_in_chain && strchr(" \t", *line))
                                                : form_of(line, &heading) <= reader->form;
    if (reader->form == FORM_WITH_EVENT && is_in_chain && *line == ' ')
        is_heading = false; /* `ilen: 2 insn: 89 c2` */
    if (is_heading)
        return end_sample(reader, error) &&
               (heading.record ? take_record(reader, &heading, error)
                               : begin_sample(reader, &heading, error));
    /* Other programs indent frames with spaces, or not at all. */
    if (reader->thread && bt_script_frame_parse(line, &frame) &&
        (is_in_chain || !reader->has_own_frame))
        return add_to_chain(reader, &frame, error);
    bool is_later_field = reader->thread && strchr(" \t", *line);
    if (!is_later_field && !reader->strays++)
        reader->first_stray = number;
    return true;
}

static bool take_line(void *context, char *line, uint64_t number, struct bt_error *error)
{
    struct script_reader *reader = context;
    if (is_blank(line))
        return end_sample(reader, error);
    if (is_passed_over(line))
        return *line != '#' || take_comment(reader, line, error);
    if (reader->threads.threads.count > MOST_THREADS)
        return bt_fail(error, "it has more than the limit of %s threads",
                       bt_show_count(MOST_THREADS).text);
    return take_heading_or_frame(reader, line, number, error) &&
           bt_import_is_within_limits(reader->capture, error);
}

static bool read_script(struct bt_reading *reading, struct bt_error *error)
{
    struct bt_capture *capture = bt_reading_add_capture(reading);
    struct script_survey survey = survey_head(reading->source.piece.items);
    BT_CLEANUP(reader_deinit)
    struct script_reader reader = {.capture = capture,
                                   .threads.capture = capture,
                                   .stacks.capture = capture,
                                   .form = usual_form(&survey)};
    if (!bt_lines_stream(&reading->source, LARGEST_FILE, take_line, &reader, error) ||
        !end_sample(&reader, error))
        return false;
    if (!reader.samples)
        return bt_fail(error, "it is text of `perf script`, but has no samples");
    struct bt_info *info = &capture->info;
    info->untimed = !reader.now;
    bt_array_for_each(event, &reader.events) {
        if (event->metric && !*info->default_metric && !reader.has_cpu_metric)
            bt_replace_text(&info->default_metric,
                            bt_string_at(capture, bt_metric_at(capture, event->metric)->name));
    }
    if (reader.strays)
        bt_info_warn(info,
                     "skipped %s line%s that `perf script` does not print for a sample, first line "
                     "%" PRIu64,
                     bt_show_count(reader.strays).text, reader.strays == 1 ? "" : "s",
                     reader.first_stray);
    return bt_perf_threads_finish(&reader.threads, reader.now, error);
}

const struct bt_importer bt_perf_script_importer = {
    .name = "perf script",
    .recognizes = recognizes_script,
    .read = read_script,
};
