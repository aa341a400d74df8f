/* A trace's samples: those of the format itself, and those that V8 writes for Chrome and node. */
#include "analyzer/formats/chrome/trace.h"
#include "analyzer/formats/importer.h"
#include "analyzer/formats/summed.h"
#include "common/base/text.h"
#include "common/base/units.h"

#include <math.h>

#define BEING_RESOLVED UINT32_MAX

static double number_or(const struct bt_json_value *object, const char *key, double absent)
{
    return bt_json_number_or(bt_json_member(object, key), absent);
}

/* `function` brings the file and the line, where they are known. */
static void define_frame(struct bt_trace *trace, uint32_t key, const char *name,
                         struct bt_function function, uint32_t parent)
{
    function.name = bt_add_string(trace->capture, *name ? name : "(anonymous)");
    function.flags = bt_placeholder_flags(name);
    struct bt_location location = {.function = bt_add_function(trace->capture, function)};
    trace->entries.items[key].location = bt_add_location(trace->capture, location);
    trace->entries.items[key].parent = parent;
}

/* `scope` sets one table of frames apart from another. 0 when there is no id. */
static uint32_t frame_key(struct bt_trace *trace, const char *scope, const char *id)
{
    return *id ? BT_TRACE_KEY(trace, "frame", scope, id) : 0;
}

void bt_trace_take_frame(struct bt_trace *trace, const struct bt_json_value *frame)
{
    uint32_t parent = frame_key(trace, "", bt_member_text(frame, "parent"));
    if (*frame->key)
        define_frame(trace, frame_key(trace, "", frame->key), bt_member_text(frame, "name"),
                     (struct bt_function){0}, parent);
}

uint32_t bt_trace_stack(struct bt_trace *trace, uint32_t frame)
{
    struct bt_trace_entry *entries = trace->entries.items;
    BT_ARRAY(uint32_t) unresolved = {0};
    for (; frame && !entries[frame].stack; frame = entries[frame].parent) {
        entries[frame].stack = BEING_RESOLVED;
        bt_array_push(&unresolved, frame);
    }
    uint32_t stack = entries[frame].stack;
    if (stack == BEING_RESOLVED) /* a frame that is its own ancestor */
        stack = bt_add_named_frame(trace->capture, 0, BT_NAME_TRUNCATED, BT_FUNCTION_PLACEHOLDER);
    while (unresolved.count) {
        struct bt_trace_entry *entry = &entries[unresolved.items[--unresolved.count]];
        stack = entry->location
                    ? bt_add_stack(trace->capture, (struct bt_stack){stack, entry->location})
                    : bt_add_named_frame(trace->capture, stack, BT_NAME_UNKNOWN,
                                         BT_FUNCTION_PLACEHOLDER);
        entry->stack = stack;
    }
    bt_array_deinit(&unresolved);
    return stack;
}

/* Its stack is the id of a frame, or a list of addresses from the root, or only the event's name.
 */
static void add_sample(struct bt_trace *trace, const struct bt_json_value *sample, int64_t time,
                       const char *metric, const char *fallback_name)
{
    struct bt_capture *capture = trace->capture;
    const char *unit = bt_member_text(sample, "unit"); /* like `count`, Backtrail's addition */
    double count = number_or(sample, "count", 1);
    struct bt_trace_point point = {
        .frame = frame_key(trace, "", bt_member_text(sample, "sf")),
        .event = {.time = time,
                  .value = number_or(sample, "weight", 1),
                  .samples = count >= 0 && count <= UINT32_MAX ? (uint32_t)count : 1}};
    point.track = bt_add_samples_track(capture, bt_trace_thread(trace, sample),
                                       *metric ? metric : "samples", *unit ? unit : "count", 0);
    const struct bt_json_value *addresses = bt_json_member(sample, "stack");
    bt_json_for_each(address, addresses) point.event.stack =
        bt_add_named_frame(capture, point.event.stack, address->text, 0);
    if (!point.frame && !point.event.stack && *fallback_name)
        point.event.stack = bt_add_named_frame(capture, 0, fallback_name, 0);
    bt_trace_add_point(trace, point);
}

void bt_trace_take_sample(struct bt_trace *trace, const struct bt_json_value *sample, int64_t time)
{
    add_sample(trace, sample, time, bt_member_text(sample, "name"), "");
}

/* Much JavaScript is anonymous, and only its place tells one function from another. */
static struct bt_function place_of(struct bt_trace *trace, const struct bt_json_value *call_frame)
{
    const char *url = bt_member_text(call_frame, "url");
    double line = number_or(call_frame, "lineNumber", -1) + 1;
    url += bt_text_starts_with(url, "file:///") ? strlen("file://") : 0;
    return (struct bt_function){.file = bt_add_string(trace->capture, url),
                                .line =
                                    *url && line > 0 && line <= UINT32_MAX ? (uint32_t)line : 0};
}

/* A node names its parent in a trace, and its children in a .cpuprofile. */
static void define_v8_node(struct bt_trace *trace, const char *scope,
                           const struct bt_json_value *node)
{
    uint32_t key = frame_key(trace, scope, bt_member_text(node, "id"));
    uint32_t parent = frame_key(trace, scope, bt_member_text(node, "parent"));
    if (!key)
        return;
    const struct bt_json_value *call_frame = bt_json_member(node, "callFrame");
    define_frame(trace, key, bt_member_text(call_frame, "functionName"),
                 place_of(trace, call_frame), parent ? parent : trace->entries.items[key].parent);
    const struct bt_json_value *children = bt_json_member(node, "children");
    bt_json_for_each(child, children)
    {
        uint32_t child_key = frame_key(trace, scope, child->text);
        if (child_key)
            trace->entries.items[child_key].parent = key;
    }
}

bool bt_trace_take_profile_part(struct bt_trace *trace, const char *section,
                                const struct bt_json_value *part)
{
    int64_t step;
    if (part->is_container && strcmp(section, "nodes") == 0)
        define_v8_node(trace, "cpuprofile", part);
    else if (!part->is_container && strcmp(section, "samples") == 0)
        bt_array_push(&trace->listed_frames, frame_key(trace, "cpuprofile", part->text));
    else if (strcmp(section, "timeDeltas") == 0)
        bt_array_push(&trace->listed_steps, bt_trace_read_time(part->text, &step) ? step : 0);
    else
        return false;
    return true;
}

void bt_trace_add_listed_samples(struct bt_trace *trace)
{
    int64_t time = 0;
    uint32_t track = 0;
    for (size_t i = 0; i < trace->listed_frames.count; i++) {
        if (i >= trace->listed_steps.count ||
            llabs(time + trace->listed_steps.items[i]) > BT_TIME_LIMIT) {
            trace->untimed++;
            continue;
        }
        time += trace->listed_steps.items[i];
        if (!track)
            track = bt_add_samples_track(trace->capture, bt_trace_thread(trace, &bt_json_absent),
                                         "samples", "count", 0);
        bt_trace_add_point(
            trace, (struct bt_trace_point){.track = track,
                                           .frame = trace->listed_frames.items[i],
                                           .event = {.time = time, .value = 1, .samples = 1}});
    }
}

/* `Profile` starts one on the sampled thread. Each `ProfileChunk` adds nodes, and samples that are
 * timed from the one before. */
static void take_v8_event(struct bt_trace *trace, const struct bt_json_value *event, int64_t time)
{
    const struct bt_json_value *data = bt_json_member(bt_json_member(event, "args"), "data");
    BT_AUTO_FREE char *scope =
        bt_format("%s/%s", bt_member_text(event, "pid"), bt_member_text(event, "id"));
    uint32_t key = BT_TRACE_KEY(trace, "profile", scope);
    if (!trace->entries.items[key].thread) {
        uint32_t thread = bt_trace_thread(trace, event);
        bt_trace_read_time(bt_member_text(data, "startTime"), &time);
        trace->entries.items[key] = (struct bt_trace_entry){.thread = thread, .time = time};
    }
    const struct bt_json_value *profile = bt_json_member(data, "cpuProfile");
    const struct bt_json_value *nodes = bt_json_member(profile, "nodes");
    bt_json_for_each(node, nodes) define_v8_node(trace, scope, node);

    const struct bt_json_value *samples = bt_json_member(profile, "samples");
    const struct bt_json_value *steps = bt_json_member(data, "timeDeltas"), *step = steps + 1;
    uint32_t track = bt_add_samples_track(trace->capture, trace->entries.items[key].thread,
                                          "samples", "count", 0);
    time = trace->entries.items[key].time;
    bt_json_for_each(sample, samples)
    {
        int64_t delta;
        if (step >= steps + steps->size || !bt_trace_read_time(step->text, &delta) ||
            llabs(time + delta) > BT_TIME_LIMIT) {
            trace->untimed++;
            continue;
        }
        step += step->size;
        time += delta;
        bt_trace_add_point(
            trace, (struct bt_trace_point){.track = track,
                                           .frame = frame_key(trace, scope, sample->text),
                                           .event = {.time = time, .value = 1, .samples = 1}});
    }
    trace->entries.items[key].time = time;
}

void bt_trace_take_sample_event(struct bt_trace *trace, const struct bt_json_value *event,
                                int64_t time)
{
    const char *name = bt_member_text(event, "name");
    if (strcmp(name, "Profile") == 0 || strcmp(name, "ProfileChunk") == 0)
        take_v8_event(trace, event, time);
    else
        add_sample(trace, event, time, "", name);
}
