#include "tests/unit/model/builder.h"

#include "analyzer/model/columns.h"
#include "common/base/text.h"

static uint32_t add_place(struct bt_capture *capture, char *frame)
{
    struct bt_location location = {0};
    if (*frame == '+' || *frame == '?')
        location.flags = *frame++ == '+' ? BT_LOCATION_INLINED : BT_LOCATION_INFERRED;
    char *line = strchr(frame, '@');
    if (line) {
        *line = '\0';
        location.line = (uint32_t)strtoul(line + 1, NULL, 10);
    }
    bool is_library = bt_text_starts_with(frame, "libc:") || strstr(frame, ".so:");
    BT_AUTO_FREE char *library = strstr(frame, ".so:")
                                     ? bt_format("/usr/lib/%.*s", (int)strcspn(frame, ":"), frame)
                                     : bt_copy_text("/usr/lib/libc.so.6");
    bool is_header = bt_text_starts_with(frame, "std:");
    const char *name = is_library || is_header ? strchr(frame, ':') + 1 : frame;
    BT_AUTO_FREE char *file = bt_format("%s%s.c", is_header ? "/usr/include/c++/12/" : "", name);
    struct bt_binary binary = {
        .path = bt_add_string(capture, is_library ? library : "/opt/game"),
        .flags = is_library ? 0 : BT_BINARY_EXECUTABLE,
    };
    location.file = is_library ? 0 : bt_add_string(capture, file);
    struct bt_function function = {.name = bt_add_string(capture, name), .file = location.file};
    function.flags = bt_text_starts_with(name, "0x") ? BT_FUNCTION_UNNAMED : 0;
    function.binary = bt_add_binary(capture, binary);
    location.function = bt_add_function(capture, function);
    return bt_add_location(capture, location);
}

uint32_t stack_of(struct bt_capture *capture, const char *frames)
{
    BT_AUTO_FREE char *copy = bt_copy_text(frames);
    uint32_t stack = 0;
    for (char *rest = copy, *frame; (frame = strsep(&rest, ";")) && *frame;)
        stack = bt_add_stack(capture, (struct bt_stack){stack, add_place(capture, frame)});
    return stack;
}

uint32_t function_named(struct bt_capture *capture, const char *name)
{
    uint32_t stack = stack_of(capture, name);
    return bt_location_function(capture, bt_stack_at(capture, stack)->location);
}

uint32_t add_thread(struct bt_capture *capture, int64_t tid, const char *name)
{
    bool is_foreign = tid >= 200;
    return bt_add_thread(capture, (struct bt_thread){
                                      .pid = is_foreign ? tid : 100,
                                      .tid = tid,
                                      .name = bt_add_string(capture, name),
                                      .process = bt_add_string(capture, is_foreign ? name : "game"),
                                      .flags = is_foreign ? BT_THREAD_FOREIGN : 0,
                                  });
}

uint32_t metric_named(struct bt_capture *capture, const char *name)
{
    /* Once the capture has been finished, the row has a role and would not be found again. */
    uint32_t known = bt_metric_find(capture, name);
    if (known)
        return known;
    struct bt_metric metric = {.period = strcmp(name, "cpu") == 0 ? BT_MILLISECOND : 0};
    metric.name = bt_add_string(capture, name);
    metric.unit = bt_add_string(capture, strstr("cpu wait zones gpu", name) ? "ns" : "count");
    return bt_add_metric(capture, metric);
}

void add_event(struct bt_capture *capture, struct bt_track track, double start, double duration,
               struct bt_event event)
{
    event.time = llround(start * MS);
    event.duration = llround((start + duration) * MS) - event.time;
    struct bt_error error;
    if (!bt_add_event(capture, bt_add_track(capture, track), &event, &error))
        fail_msg("at %g ms: %s", start, error.message);
}

void add_samples(struct bt_capture *capture, uint32_t thread, double start, int count,
                 const char *frames)
{
    struct bt_track track = {BT_TRACK_SAMPLES, thread, .metric = metric_named(capture, "cpu")};
    struct bt_event sample = {.value = MS, .stack = stack_of(capture, frames), .samples = 1};
    for (int i = 0; i < count; i++)
        add_event(capture, track, start + i + 0.5, 0, sample);
}

void add_state(struct bt_capture *capture, uint32_t thread, uint32_t state, double start,
               double duration, const char *frames)
{
    struct bt_track track = {BT_TRACK_STATES, thread, .metric = metric_named(capture, "wait")};
    add_event(capture, track, start, duration,
              (struct bt_event){.stack = stack_of(capture, frames), .state = state});
}

void add_zone(struct bt_capture *capture, uint32_t thread, double start, double duration,
              const char *frames)
{
    struct bt_track track = {BT_TRACK_ZONES, thread, .metric = metric_named(capture, "zones")};
    for (const char *c = frames; *c; c++)
        track.depth += *c == ';';
    add_event(capture, track, start, duration,
              (struct bt_event){.stack = stack_of(capture, frames)});
}

void add_frame(struct bt_capture *capture, uint32_t thread, double start, double duration,
               uint32_t flags)
{
    add_event(capture, (struct bt_track){.kind = BT_TRACK_FRAMES, .thread = thread}, start,
              duration, (struct bt_event){.flags = flags});
}

void add_mark(struct bt_capture *capture, enum bt_mark mark, double start, double duration,
              double value)
{
    add_event(
        capture, (struct bt_track){.kind = BT_TRACK_MARKS}, start, duration,
        (struct bt_event){.value = value, .text = bt_add_string(capture, "zones"), .mark = mark});
}

struct bt_selection select_all(struct bt_capture *capture, const char *metric)
{
    bt_capture_finish(capture);
    struct bt_selection selection;
    bt_selection_init(&selection, capture);
    if (metric)
        selection.metric = bt_metric_find(capture, metric);
    return selection;
}

struct bt_profile profile_of(const struct bt_capture *capture, struct bt_selection selection)
{
    struct bt_profile profile;
    assert_true(bt_profile_init(&profile, capture, &selection, NULL, &(struct bt_error){0}));
    return profile;
}

struct bt_cost cost_of(const struct bt_profile *profile, enum bt_grouping grouping,
                       const char *name)
{
    BT_AUTO_COSTS costs = {0};
    bt_costs_compute(profile, grouping, &costs);
    if (grouping == BT_BY_FUNCTION)
        assert_true(bt_costs_add_durations(profile, &costs, NULL, &(struct bt_error){0}));
    bt_array_for_each(cost, &costs) {
        struct bt_report_value value = bt_location_column.read(NULL, cost);
        BT_AUTO_FREE char *location = bt_value_location(&value);
        if (strcmp(grouping == BT_BY_LINE ? location : cost->name, name) == 0)
            return *cost;
    }
    return (struct bt_cost){0};
}
