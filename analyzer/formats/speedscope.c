/* Reads speedscope's format, which py-spy, rbspy, dotnet-trace and others write. Each of a file's
 * profiles becomes a thread. */
#include "analyzer/formats/importer.h"
#include "analyzer/formats/parsing/json.h"
#include "analyzer/formats/summed.h"
#include "common/base/units.h"

#define LONGEST_UNIT 40

struct opened_frame {
    int64_t frame; /* its index in the file */
    double at;
    uint32_t stack;
};

struct speedscope_reader {
    struct bt_capture *capture;
    BT_ARRAY(uint32_t) locations; /* by frame */
    BT_ARRAY(struct opened_frame) open;

    /* Of the profile in hand. */
    uint32_t thread;
    double nanoseconds; /* in its unit; 0 when that is no time */
    const char *metric;
    const char *unit;
};

static void reader_deinit(struct speedscope_reader *reader)
{
    bt_array_deinit(&reader->locations);
    bt_array_deinit(&reader->open);
}

static void add_frame(struct speedscope_reader *reader, const struct bt_json_value *frame)
{
    struct bt_capture *capture = reader->capture;
    const char *name = bt_member_text(frame, "name");
    struct bt_function function = {.name = bt_add_string(capture, *name ? name : "(anonymous)"),
                                   .flags = bt_placeholder_flags(name)};
    function.file = bt_add_string(capture, bt_member_text(frame, "file"));
    /* Samplers of Python and Ruby write a frame for each line that ran, of one function. */
    struct bt_location location = {
        .function = bt_add_function(capture, function),
        .file = function.file,
        .line = (uint32_t)BT_MAX(bt_json_index(bt_json_member(frame, "line")), 0)};
    bt_array_push(&reader->locations, bt_add_location(capture, location));
}

static bool push_frame(struct speedscope_reader *reader, const struct bt_json_value *frame,
                       uint32_t *stack, struct bt_error *error)
{
    int64_t index = bt_json_index(frame);
    if (index < 0 || (uint64_t)index >= reader->locations.count)
        return bt_fail(error, "it refers to frame '%.20s', and the file has %zu", frame->text,
                       reader->locations.count);
    *stack =
        bt_add_stack(reader->capture, (struct bt_stack){*stack, reader->locations.items[index]});
    return bt_import_is_within_limits(reader->capture, error);
}

/* What is out of range stays so, for bt_add_event to refuse. */
static int64_t time_of(const struct speedscope_reader *reader, double value)
{
    double limit = 1.01 * (double)BT_TIME_LIMIT;
    return llround(fmax(-limit, fmin(value * reader->nanoseconds, limit)));
}

static uint32_t samples_track(struct speedscope_reader *reader)
{
    return bt_add_samples_track(reader->capture, reader->thread, reader->metric, reader->unit, 0);
}

/* The last sample lasts beyond its time, which is all that the capture would know of. */
static void cover(struct bt_info *info, int64_t start, int64_t end)
{
    bool has_range = info->start || info->end;
    info->start = has_range ? BT_MIN(info->start, start) : start;
    info->end = BT_MIN(has_range ? BT_MAX(info->end, end) : end, BT_TIME_LIMIT);
}

/* The format has no times for samples. Like speedscope, this lays them end to end. */
static bool add_samples(struct speedscope_reader *reader, const struct bt_json_value *profile,
                        struct bt_error *error)
{
    const struct bt_json_value *samples = bt_json_member(profile, "samples");
    const struct bt_json_value *weights = bt_json_member(profile, "weights"), *weight = weights + 1;
    double at = bt_json_number_or(bt_json_member(profile, "startValue"), 0);
    bool is_count = strcmp(reader->unit, "count") == 0;
    uint32_t track = samples_track(reader);
    size_t number = 1;
    bt_json_for_each(sample, samples)
    {
        double value = weight < weights + weights->size ? bt_json_number_or(weight, NAN) : NAN;
        if (isnan(value))
            return bt_fail(error, "sample %zu has no weight", number);
        struct bt_event event = {
            .time = time_of(reader, at),
            .value = reader->nanoseconds > 0 ? value * reader->nanoseconds : value,
            .samples = is_count && value >= 0 && value <= UINT32_MAX ? (uint32_t)round(value) : 1};
        bt_json_for_each(frame, sample)
        {
            if (!push_frame(reader, frame, &event.stack, error))
                return bt_fail_within(error, "sample %zu", number);
        }
        if (!bt_add_event(reader->capture, track, &event, error))
            return bt_fail_within(error, "sample %zu", number);
        at += BT_MAX(value, 0);
        cover(&reader->capture->info, event.time, time_of(reader, at));
        weight += weight->size;
        number++;
    }
    return true;
}

static bool close_frame(struct speedscope_reader *reader, double at, uint32_t flags,
                        struct bt_error *error)
{
    struct bt_capture *capture = reader->capture;
    struct opened_frame frame = reader->open.items[--reader->open.count];
    if (reader->nanoseconds == 0)
        return true;
    struct bt_metric metric = {.name = bt_add_string(capture, reader->metric)};
    metric.unit = bt_add_string(capture, reader->unit);
    struct bt_track track = {.kind = BT_TRACK_ZONES,
                             .thread = reader->thread,
                             .metric = bt_add_metric(capture, metric),
                             .depth = (uint32_t)reader->open.count};
    struct bt_event zone = {
        .time = time_of(reader, frame.at), .stack = frame.stack, .flags = flags};
    zone.duration = time_of(reader, at) - zone.time;
    return bt_add_event(capture, bt_add_track(capture, track), &zone, error) &&
           bt_import_is_within_limits(capture, error);
}

/* Where the values are no times, the open stack gets what lies between two events as a weight. */
static bool move_on(struct speedscope_reader *reader, double *now, double at,
                    struct bt_error *error)
{
    double weight = at - *now;
    *now = at;
    return reader->nanoseconds > 0 || !reader->open.count ||
           bt_add_summed_samples(reader->capture, samples_track(reader),
                                 bt_array_last(&reader->open).stack, weight,
                                 strcmp(reader->unit, "count") == 0 ? weight : 0, error);
}

static bool take_event(struct speedscope_reader *reader, const struct bt_json_value *event,
                       double *now, struct bt_error *error)
{
    const struct bt_json_value *frame = bt_json_member(event, "frame");
    const char *type = bt_member_text(event, "type");
    double at = bt_json_number_or(bt_json_member(event, "at"), NAN);
    if (!(at >= *now))
        return bt_fail(error, "its \"at\" is missing, or lies before that of the one in front");
    if (!move_on(reader, now, at, error))
        return false;
    if (strcmp(type, "O") == 0) {
        uint32_t stack = reader->open.count ? bt_array_last(&reader->open).stack : 0;
        if (!push_frame(reader, frame, &stack, error))
            return false;
        bt_array_push(&reader->open, (struct opened_frame){bt_json_index(frame), at, stack});
        return true;
    }
    if (strcmp(type, "C") != 0)
        return bt_fail(error, "its type is '%.20s', and not O or C", type);
    if (!reader->open.count || bt_array_last(&reader->open).frame != bt_json_index(frame))
        return bt_fail(error, "it closes frame '%.20s', which is not the last that is open",
                       frame->text);
    return close_frame(reader, at, 0, error);
}

static bool add_events(struct speedscope_reader *reader, const struct bt_json_value *profile,
                       struct bt_error *error)
{
    const struct bt_json_value *events = bt_json_member(profile, "events");
    double now = -INFINITY;
    size_t number = 1;
    bt_json_for_each(event, events)
    {
        if (!take_event(reader, event, &now, error))
            return bt_fail_within(error, "event %zu", number);
        number++;
    }
    if (!reader->open.count)
        return true;
    bt_info_warn(&reader->capture->info,
                 "frames that are never closed last to their profile's end");
    double end = fmax(now, bt_json_number_or(bt_json_member(profile, "endValue"), now));
    bool ok = move_on(reader, &now, end, error);
    while (ok && reader->open.count)
        ok = close_frame(reader, end, BT_SPAN_UNFINISHED, error);
    return ok;
}

static bool add_profile(struct speedscope_reader *reader, const struct bt_json_value *profile,
                        struct bt_error *error)
{
    const char *type = bt_member_text(profile, "type"), *unit = bt_member_text(profile, "unit");
    bool is_sampled = strcmp(type, "sampled") == 0;
    if (!is_sampled && strcmp(type, "evented") != 0)
        return bt_fail(error, "its type is '%.40s', and not sampled or evented", type);
    if (strlen(unit) > LONGEST_UNIT)
        return bt_fail(error, "its unit, '%.40s', is none that is known", unit);
    struct bt_thread thread = {.tid = bt_row_count(reader->capture, BT_TABLE_THREADS)};
    thread.name = bt_add_string(reader->capture, bt_member_text(profile, "name"));
    reader->thread = bt_add_thread(reader->capture, thread);
    reader->nanoseconds = bt_nanoseconds_in(unit);
    if (reader->nanoseconds > 0) {
        reader->metric = is_sampled ? "time" : "zones";
        reader->unit = "ns";
        reader->capture->info.untimed = 0;
    } else {
        bool is_count = !*unit || strcmp(unit, "none") == 0;
        reader->metric = is_count ? "samples" : unit;
        reader->unit = is_count ? "count" : unit;
    }
    return (is_sampled ? add_samples : add_events)(reader, profile, error) &&
           bt_import_is_within_limits(reader->capture, error);
}

static bool read_speedscope(struct bt_reading *reading, struct bt_error *error)
{
    BT_CLEANUP(bt_json_document_deinit) struct bt_json_document document = {0};
    if (!bt_json_read(&reading->source, &document, error))
        return false;
    struct bt_capture *capture = bt_reading_add_capture(reading);
    BT_CLEANUP(reader_deinit) struct speedscope_reader reader = {.capture = capture};
    const struct bt_json_value *file = document.root, *profiles = bt_json_member(file, "profiles");
    const struct bt_json_value *frames = bt_json_member(bt_json_member(file, "shared"), "frames");
    if (profiles->size == 1 || !frames->is_container)
        return bt_fail(error, "it is JSON like speedscope's, but lacks its \"%s\"",
                       frames->is_container ? "profiles" : "frames");
    bt_json_for_each(frame, frames) add_frame(&reader, frame);
    capture->info.untimed = 1;
    int64_t index = 0,
            active = BT_MAX(bt_json_index(bt_json_member(file, "activeProfileIndex")), 0);
    bt_json_for_each(profile, profiles)
    {
        if (!add_profile(&reader, profile, error) ||
            !bt_progress_report(reading->options->progress, 0, 0, error))
            return bt_fail_within(error, "speedscope's profile %lld", (long long)index + 1);
        if (index++ == active)
            bt_replace_text(&capture->info.default_metric, reader.metric);
    }
    return true;
}

static bool recognizes_speedscope(const uint8_t *head, size_t size)
{
    static const char *const keys[] = {"profiles", "shared.frames", "activeProfileIndex", NULL};
    return bt_json_head_has(head, size, keys);
}

const struct bt_importer bt_speedscope_importer = {
    .name = "speedscope",
    .recognizes = recognizes_speedscope,
    .read = read_speedscope,
};
