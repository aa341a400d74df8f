#include "daemon/recorder/assembly.h"

#include "common/base/units.h"
#include "common/capture/scan.h"

enum {
    MOST_REMEMBERED_LEVELS = 90000
};

/* One chunk on its way in. Rows are carried over when an event first needs them. */
struct joining {
    struct bt_assembly *assembly;
    const struct bt_chunk *chunk;
    const struct bt_capture *from;
    struct bt_capture *to;
    uint32_t *stacks;
    BT_ARRAY(uint32_t) path;
};

void bt_assembly_init(struct bt_assembly *assembly, struct bt_names *names,
                      const struct bt_series *cpu)
{
    struct bt_capture *capture = bt_capture_create();
    *assembly = (struct bt_assembly){.capture = capture, .names = names};
    for (size_t kind = 0; kind < BT_TRACK_KIND_END; kind++)
        assembly->ranges[kind] = BT_ALL_TIME;
    uint32_t name = bt_add_string(capture, cpu->metric);
    bt_add_metric(capture,
                  (struct bt_metric){cpu->period, name, bt_add_string(capture, cpu->unit)});
}

void bt_assembly_deinit(struct bt_assembly *assembly)
{
    bt_capture_destroy(assembly->capture);
    bt_map_deinit(&assembly->stacks_by_address);
    bt_map_deinit(&assembly->threads_by_serial);
    bt_array_deinit(&assembly->threads);
    *assembly = (struct bt_assembly){0};
}

static struct bt_code_address address_of(const struct bt_chunk *chunk, uint32_t location_id)
{
    const struct bt_location *location = bt_location_at(chunk->capture, location_id);
    uint32_t binary = bt_function_at(chunk->capture, location->function)->binary;
    return (struct bt_code_address){chunk->images.items[binary], location->offset};
}

void bt_prepare_names(struct bt_names *names, const struct bt_chunk *chunk)
{
    uint32_t count = bt_row_count(chunk->capture, BT_TABLE_LOCATIONS);
    BT_AUTO_FREE struct bt_code_address *addresses = bt_allocate(count, sizeof *addresses);
    for (uint32_t id = 1; id < count; id++)
        addresses[id] = address_of(chunk, id);
    bt_names_prepare(names, addresses, count);
}

static uint32_t carry_string(const struct joining *joining, uint32_t id)
{
    return id ? bt_add_string(joining->to, bt_string_at(joining->from, id)) : 0;
}

/* Most levels of a chunk's stacks were in the chunks before it, and naming one takes some ten
 * lookups. Generated code is named anew for each chunk, since its name may come late. */
static uint32_t carry_address(const struct joining *joining, uint32_t parent,
                              struct bt_code_address address, uint32_t location_flags)
{
    struct bt_assembly *assembly = joining->assembly;
    uint64_t key = bt_hash_combine(bt_hash_combine(1, address.image->serial), address.offset);
    key = bt_hash_combine(key, bt_map_pair(parent, location_flags));
    uint32_t stack = (uint32_t)bt_map_get(&assembly->stacks_by_address, key);
    if (stack)
        return stack;
    unsigned flags = (location_flags & BT_LOCATION_INFERRED ? BT_NAMES_INFERRED : 0) |
                     (location_flags & BT_LOCATION_ENTRY ? BT_NAMES_OUTER_ONLY : 0);
    stack = bt_names_add_frames(assembly->names, joining->to, parent, address, flags);
    if (assembly->stacks_by_address.count == MOST_REMEMBERED_LEVELS)
        bt_map_clear(&assembly->stacks_by_address);
    if (address.image->kind != BT_IMAGE_ANONYMOUS)
        bt_map_put(&assembly->stacks_by_address, key, stack);
    return stack;
}

static uint32_t carry_frame(const struct joining *joining, uint32_t parent, uint32_t location_id)
{
    struct bt_location location = *bt_location_at(joining->from, location_id);
    struct bt_code_address address = address_of(joining->chunk, location_id);
    if (address.image)
        return carry_address(joining, parent, address, location.flags);
    struct bt_function function = *bt_function_at(joining->from, location.function);
    function.name = carry_string(joining, function.name);
    function.file = carry_string(joining, function.file);
    location.function = bt_add_function(joining->to, function);
    location.file = carry_string(joining, location.file);
    return bt_add_stack(joining->to,
                        (struct bt_stack){parent, bt_add_location(joining->to, location)});
}

static uint32_t carry_stack(struct joining *joining, uint32_t id)
{
    for (; id && !joining->stacks[id]; id = bt_stack_at(joining->from, id)->parent)
        bt_array_push(&joining->path, id);
    uint32_t carried = joining->stacks[id];
    while (joining->path.count) {
        id = joining->path.items[--joining->path.count];
        carried = joining->stacks[id] =
            carry_frame(joining, carried, bt_stack_at(joining->from, id)->location);
    }
    return carried;
}

static struct bt_assembled_thread *thread_of(const struct joining *joining, uint32_t id)
{
    struct bt_assembly *assembly = joining->assembly;
    uint64_t serial = joining->chunk->threads.items[id].serial;
    uint64_t found = bt_map_get(&assembly->threads_by_serial, serial);
    if (!found) {
        found = assembly->threads.count + 1;
        bt_array_resize(&assembly->threads, (size_t)found);
        bt_map_put(&assembly->threads_by_serial, serial, found);
    }
    return &assembly->threads.items[found - 1];
}

static void revise_threads(const struct joining *joining)
{
    for (uint32_t id = 1; id < joining->chunk->threads.count; id++) {
        struct bt_assembled_thread *thread = thread_of(joining, id);
        if (joining->chunk->threads.items[id].revision < thread->revision)
            continue;
        thread->revision = joining->chunk->threads.items[id].revision;
        thread->row = *bt_thread_at(joining->from, id);
        thread->row.name = carry_string(joining, thread->row.name);
        thread->row.process = carry_string(joining, thread->row.process);
        if (thread->id)
            *(struct bt_thread *)bt_row_at(joining->to, BT_TABLE_THREADS, thread->id) = thread->row;
    }
}

static uint32_t carry_thread(const struct joining *joining, uint32_t id)
{
    if (!id)
        return 0;
    struct bt_assembled_thread *thread = thread_of(joining, id);
    if (!thread->id)
        thread->id = bt_add_thread(joining->to, thread->row);
    return thread->id;
}

static uint32_t carry_track(const struct joining *joining, uint32_t id)
{
    struct bt_track track = *bt_track_at(joining->from, id);
    if (track.metric) {
        struct bt_metric metric = *bt_metric_at(joining->from, track.metric);
        metric.name = carry_string(joining, metric.name);
        metric.unit = carry_string(joining, metric.unit);
        track.metric = bt_add_metric(joining->to, metric);
    }
    track.thread = carry_thread(joining, track.thread);
    track.name = carry_string(joining, track.name);
    track.unit = carry_string(joining, track.unit);
    return bt_add_track(joining->to, track);
}

static void clip(struct bt_event *event, uint32_t kind, struct bt_range range)
{
    bool began_earlier = event->time<range.from, ends_later = bt_event_end(event)> range.to;
    event->duration = bt_event_overlap(event, range);
    event->time = BT_MAX(event->time, range.from);
    if (kind == BT_TRACK_ZONES || kind == BT_TRACK_FRAMES)
        event->flags |=
            (began_earlier ? BT_SPAN_BEGAN_EARLIER : 0U) | (ends_later ? BT_SPAN_UNFINISHED : 0U);
    else if (kind == BT_TRACK_STATES && ends_later)
        event->state |= BT_STATE_UNFINISHED;
}

static void tally(struct bt_assembly *assembly, uint32_t kind, const struct bt_event *event)
{
    if (kind == BT_TRACK_FRAMES)
        assembly->worst_frame = BT_MAX(assembly->worst_frame, event->duration);
    if (kind != BT_TRACK_MARKS)
        return;
    if (event->mark == BT_MARK_LOST_SAMPLES)
        assembly->lost_samples += (int64_t)event->value;
    else if (event->mark == BT_MARK_LOST_ZONES)
        assembly->lost_zones += (int64_t)BT_MIN(event->value, 1e15);
}

static void carry_events(struct joining *joining, uint32_t source_track)
{
    struct bt_assembly *assembly = joining->assembly;
    uint32_t kind = bt_track_at(joining->from, source_track)->kind, track = 0;
    struct bt_error ignored;
    BT_AUTO_SCAN scan = bt_scan_track(joining->from, source_track, assembly->ranges[kind]);
    for (const struct bt_event *source; (source = bt_scan_next(&scan));) {
        struct bt_event event = *source;
        clip(&event, kind, scan.range);
        track = track ? track : carry_track(joining, source_track);
        event.reference = kind == BT_TRACK_MARKS ? carry_string(joining, event.text)
                                                 : carry_stack(joining, event.stack);
        event.peer = carry_thread(joining, event.peer);
        if (bt_add_event(joining->to, track, &event, &ignored))
            tally(assembly, kind, &event);
        else
            assembly->refused_events++;
    }
}

void bt_assembly_add(struct bt_assembly *assembly, const struct bt_chunk *chunk)
{
    struct joining joining = {assembly, chunk, chunk->capture, assembly->capture, NULL, {0}};
    joining.stacks = bt_allocate(bt_row_count(chunk->capture, BT_TABLE_STACKS), sizeof(uint32_t));
    bt_prepare_names(assembly->names, chunk);
    revise_threads(&joining);
    for (uint32_t track = 1; track < bt_row_count(chunk->capture, BT_TABLE_TRACKS); track++)
        carry_events(&joining, track);
    assembly->refused_events += chunk->refused_events;
    free(joining.stacks);
    bt_array_deinit(&joining.path);
}

void bt_assembly_mark(struct bt_assembly *assembly, enum bt_mark mark, struct bt_range span,
                      const char *text)
{
    struct bt_capture *capture = assembly->capture;
    struct bt_track track = {.kind = BT_TRACK_MARKS, .depth = mark};
    struct bt_event event = {
        .time = span.from,
        .duration = span.to - span.from,
        .text = bt_add_string(capture, text),
        .mark = mark,
    };
    assembly->refused_events +=
        !bt_add_event(capture, bt_add_track(capture, track), &event, &(struct bt_error){0});
}

void bt_assembly_finish(struct bt_assembly *assembly, const struct bt_info *info)
{
    struct bt_info *own = &assembly->capture->info;
    bt_texts from_names = own->warnings;
    own->warnings = (bt_texts){0};
    bt_info_copy(own, info);
    bt_array_for_each(warning, &from_names)
        bt_info_warn(own, "%s", *warning);
    bt_texts_deinit(&from_names);

    own->lost_samples = assembly->lost_samples;
    own->lost_zones = assembly->lost_zones;
    own->worst_frame = assembly->worst_frame;
    if (assembly->refused_events)
        bt_info_warn(own, "%s events had times that contradict each other, and were left out.",
                     bt_show_count(assembly->refused_events).text);
    bt_capture_finish(assembly->capture);
}
