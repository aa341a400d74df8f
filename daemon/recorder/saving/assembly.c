#include "daemon/recorder/saving/assembly.h"

#include "common/base/units.h"
#include "common/capture/section.h"

/* ---- The program's own names, of which there can be no end ---- */

static bool is_out_of_names(const struct bt_assembly *assembly)
{
    enum bt_queue_id queue = assembly->chunk->queue;
    return (queue == BT_QUEUE_ZONES || queue == BT_QUEUE_MARKS || queue == BT_QUEUE_GPU) &&
           assembly->name_bytes[queue] > assembly->most_name_bytes;
}

static bool is_new_name(const struct bt_copier *copier, uint32_t name)
{
    return !bt_has_string(copier->to, bt_string_at(copier->from, name));
}

static uint32_t leaf_name(const struct bt_capture *capture, uint32_t stack)
{
    const struct bt_location *leaf = bt_location_at(capture, bt_stack_at(capture, stack)->location);
    return bt_function_at(capture, leaf->function)->name;
}

/* A zone stays whatever its name, since those within it need it. A flow's mark has none. */
static bool admits_known_names(struct bt_copier *copier, uint32_t track,
                               const struct bt_event *event)
{
    struct bt_assembly *assembly = copier->context;
    if (assembly->chunk->queue != BT_QUEUE_MARKS) {
        assembly->unnamed_zones += bt_track_at(copier->from, track)->kind != BT_TRACK_MARKS &&
                                   is_new_name(copier, leaf_name(copier->from, event->stack));
        return true;
    }
    bool has_text = bt_track_kind(copier->from, track)->reference == BT_TABLE_STRINGS;
    bool is_new =
        is_new_name(copier, has_text ? event->text : bt_track_at(copier->from, track)->name);
    assembly->dropped_marks += is_new;
    return !is_new;
}

/* By the rows in use, and not the room for them: that doubles at once, for whichever queue happens
 * to add the next row. */
static size_t memory_of_names(const struct bt_capture *capture)
{
    size_t size = capture->text_bytes;
    for (enum bt_table_id table = BT_TABLE_STRINGS; table < BT_TABLE_END; table++) {
        size_t row = (size_t)bt_row_cost(table) + 2 * sizeof(struct bt_map_entry);
        size += table == BT_TABLE_STACKS ? 0 : bt_row_count(capture, table) * row;
    }
    return size;
}

size_t bt_assembly_memory(const struct bt_assembly *assembly)
{
    return memory_of_names(assembly->capture) +
           bt_table_memory(assembly->capture, BT_TABLE_STACKS) +
           assembly->threads.capacity * sizeof *assembly->threads.items +
           assembly->threads_by_serial.capacity * sizeof *assembly->threads_by_serial.slots;
}

static bool is_known_value(struct bt_copier *copier, uint32_t id)
{
    const struct bt_argument *value = bt_argument_at(copier->from, id);
    if (is_new_name(copier, value->name) || is_new_name(copier, value->text))
        return false;
    union bt_row row = bt_translate_row(copier, BT_TABLE_ARGUMENTS, id);
    return bt_has_row(copier->to, BT_TABLE_ARGUMENTS, &row);
}

/* Values have a limit of their own, so that a flood of them does not cost the zones their names.
 * Past it, a list that has a new value is one row, which says so. */
static uint32_t copy_value(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    struct bt_assembly *assembly = copier->context;
    size_t memory_before = memory_of_names(copier->to);
    uint32_t copy;
    if (assembly->value_bytes <= assembly->most_name_bytes || is_known_value(copier, id)) {
        copy = bt_merge_row(copier, table, id);
    } else {
        struct bt_argument dropped = {.name = bt_add_string(copier->to, "values"),
                                      .type = BT_ARGUMENT_TEXT};
        dropped.text = bt_add_string(copier->to, "[dropped]");
        copy = bt_add_argument(copier->to, dropped);
        assembly->has_dropped_values = true;
    }
    assembly->value_bytes += memory_of_names(copier->to) - memory_before;
    return copy;
}

/* ---- Stacks and threads ---- */

/* One stack of a chunk can have different names at different times. */
static bool follow_time(struct bt_copier *copier, uint32_t track, const struct bt_event *event)
{
    (void)track;
    struct bt_assembly *assembly = copier->context;
    if (!bt_addresses_move_to(&assembly->addresses, event->time))
        bt_copier_forget(copier, BT_TABLE_STACKS);
    return true;
}

static bool has_generated_code(const struct bt_chunk *chunk)
{
    bt_array_for_each(image, &chunk->images)
        if (*image && (*image)->kind == BT_IMAGE_ANONYMOUS)
            return true;
    return false;
}

static uint32_t copy_stack(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    struct bt_assembly *assembly = copier->context;
    const struct bt_stack *stack = bt_stack_at(copier->from, id);
    uint32_t parent = bt_copy_row(copier, table, stack->parent);
    uint32_t named = bt_addresses_add_frames(&assembly->addresses, parent, stack->location);
    if (named)
        return named;
    if (is_out_of_names(assembly) && is_new_name(copier, leaf_name(copier->from, id)))
        return bt_add_named_frame(copier->to, parent, BT_NAME_UNKNOWN, BT_FUNCTION_PLACEHOLDER);
    return bt_merge_row(copier, table, id);
}

static struct bt_assembled_thread *thread_of(struct bt_assembly *assembly, uint32_t id)
{
    uint64_t serial = assembly->chunk->threads.items[id].serial;
    uint64_t found = bt_map_get(&assembly->threads_by_serial, serial);
    if (!found) {
        found = assembly->threads.count + 1;
        bt_array_resize(&assembly->threads, (size_t)found);
        bt_map_put(&assembly->threads_by_serial, serial, found);
    }
    return &assembly->threads.items[found - 1];
}

static uint32_t copy_thread(struct bt_copier *copier, enum bt_table_id table, uint32_t id)
{
    struct bt_assembled_thread *thread = thread_of(copier->context, id);
    if (!thread->id)
        thread->id = bt_append_row(copier->to, table, &thread->row);
    return thread->id;
}

/* ---- Chunks ---- */

void bt_assembly_init(struct bt_assembly *assembly, struct bt_names *names,
                      const struct bt_series *cpu)
{
    struct bt_capture *capture = bt_capture_create();
    *assembly = (struct bt_assembly){
        .capture = capture,
        .addresses = {capture, .names = names},
        .most_name_bytes = SIZE_MAX,
        .copier = {capture, .context = assembly},
    };
    for (size_t table = 0; table < BT_TABLE_END; table++)
        assembly->copier.row_copiers[table] = bt_merge_row;
    assembly->copier.row_copiers[BT_TABLE_STACKS] = copy_stack;
    assembly->copier.row_copiers[BT_TABLE_THREADS] = copy_thread;
    assembly->copier.row_copiers[BT_TABLE_ARGUMENTS] = copy_value;
    for (size_t kind = 0; kind < BT_TRACK_KIND_END; kind++)
        assembly->ranges[kind] = BT_ALL_TIME;
    struct bt_metric metric = {cpu->period, bt_add_string(capture, cpu->metric),
                               .role = BT_METRIC_CPU};
    metric.unit = bt_add_string(capture, cpu->unit);
    bt_add_metric(capture, metric);
}

void bt_assembly_deinit(struct bt_assembly *assembly)
{
    bt_copier_deinit(&assembly->copier);
    bt_capture_destroy(assembly->capture);
    bt_addresses_deinit(&assembly->addresses);
    bt_map_deinit(&assembly->threads_by_serial);
    bt_array_deinit(&assembly->threads);
    *assembly = (struct bt_assembly){0};
}

/* Makes it the copier's source, and takes what it knows of threads where that is the latest. */
static void open_chunk(struct bt_assembly *assembly, const struct bt_chunk *chunk)
{
    assembly->chunk = chunk;
    assembly->copier.admits = is_out_of_names(assembly)   ? admits_known_names
                              : has_generated_code(chunk) ? follow_time
                                                          : NULL;
    bt_addresses_open(&assembly->addresses, chunk);
    bt_copier_read_from(&assembly->copier, chunk->capture);
    for (uint32_t id = 1; id < chunk->threads.count; id++) {
        struct bt_assembled_thread *thread = thread_of(assembly, id);
        uint32_t revision = chunk->threads.items[id].revision;
        bool has_commands = thread->row.command || thread->row.former_command;
        if (revision < thread->revision || (revision == thread->revision && has_commands))
            continue;
        thread->revision = chunk->threads.items[id].revision;
        thread->row = bt_translate_row(&assembly->copier, BT_TABLE_THREADS, id).thread;
        if (thread->id)
            *(struct bt_thread *)bt_row_at(assembly->capture, BT_TABLE_THREADS, thread->id) =
                thread->row;
    }
}

/* Starts each of the program's counters with the value that it had when the range began. The newest
 * chunk comes first, since the first value that a track is given stays. */
static void hold_counters(struct bt_assembly *assembly, const bt_chunks *chunks)
{
    struct bt_range range = assembly->ranges[BT_TRACK_COUNTER];
    for (size_t i = chunks->count; i-- > 0;) {
        const struct bt_chunk *chunk = chunks->items[i];
        if (chunk->queue != BT_QUEUE_MARKS || chunk->capture->info.start >= range.from)
            continue;
        open_chunk(assembly, chunk);
        for (uint32_t track = 1; track < bt_row_count(chunk->capture, BT_TABLE_TRACKS); track++)
            bt_copy_held_value(&assembly->copier, track, range);
    }
}

void bt_assembly_add(struct bt_assembly *assembly, const struct bt_chunk *chunk)
{
    size_t memory_before = memory_of_names(assembly->capture) - assembly->value_bytes;
    open_chunk(assembly, chunk);
    bt_addresses_prepare(&assembly->addresses);
    struct bt_error never;
    for (uint32_t track = 1; track < bt_row_count(chunk->capture, BT_TABLE_TRACKS); track++)
        bt_copy_events(&assembly->copier, track,
                       assembly->ranges[bt_track_at(chunk->capture, track)->kind], &never);
    bt_info_merge_warnings(&assembly->capture->info, &chunk->capture->info);
    assembly->copier.refused_events += chunk->refused_events;
    assembly->name_bytes[chunk->queue] +=
        memory_of_names(assembly->capture) - assembly->value_bytes - memory_before;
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
    assembly->copier.refused_events +=
        !bt_add_event(capture, bt_add_track(capture, track), &event, &(struct bt_error){0});
}

/* Says what --memory did not allow to keep, and leaves out what is only partly there. */
static void apply_limits(struct bt_assembly *assembly, const int64_t *whole_from,
                         struct bt_info *info)
{
    static const struct {
        enum bt_queue_id queue;
        enum bt_track_kind clipped; /* 0 when each of its events stands by itself */
        const char *name;
    } queues[] = {{BT_QUEUE_FRAMES, 0, "frames"},
                  {BT_QUEUE_STATES, BT_TRACK_STATES, "switches"},
                  {BT_QUEUE_ZONES, BT_TRACK_ZONES, "zones"},
                  {BT_QUEUE_GPU, BT_TRACK_SPANS, "GPU spans"},
                  {BT_QUEUE_MARKS, 0, "marks and counters"}};

    if (whole_from[BT_QUEUE_MAIN] > info->start) {
        info->start = BT_MIN(whole_from[BT_QUEUE_MAIN], info->end);
        bt_info_warn(info, "--memory held only the last %s of the window.",
                     bt_show_duration((double)(info->end - info->start)).text);
    }
    for (size_t kind = 0; kind < BT_TRACK_KIND_END; kind++)
        assembly->ranges[kind] = (struct bt_range){info->start, info->end};
    for (size_t i = 0; i < BT_COUNT_OF(queues); i++) {
        int64_t from = BT_MIN(whole_from[queues[i].queue], info->end);
        if (from <= info->start)
            continue;
        if (queues[i].clipped)
            assembly->ranges[queues[i].clipped].from = from;
        bt_assembly_mark(assembly, BT_MARK_EVICTED, (struct bt_range){info->start, from},
                         queues[i].name);
    }
}

void bt_assembly_add_window(struct bt_assembly *assembly, const bt_chunks *chunks,
                            const int64_t whole_from[BT_QUEUE_COUNT], struct bt_info *info)
{
    assembly->addresses.is_at_once = true;
    apply_limits(assembly, whole_from, info);
    hold_counters(assembly, chunks);
    bt_array_for_each(chunk, chunks)
        bt_assembly_add(assembly, *chunk);
}

void bt_assembly_finish(struct bt_assembly *assembly, const struct bt_info *info)
{
    struct bt_info *own = &assembly->capture->info;
    BT_CLEANUP(bt_info_deinit) struct bt_info while_joining = {0};
    bt_info_copy(&while_joining, own);
    bt_info_copy(own, info);
    bt_info_merge_warnings(own, &while_joining);

    struct bt_shown limit = bt_show_size(assembly->most_name_bytes);
    if (assembly->dropped_marks)
        bt_info_warn_of(own, BT_CODE_DROPPED, "marks",
                        "%s marks and counter readings were dropped: their texts were new, and the "
                        "limit of %s for such texts had been reached.",
                        bt_show_count(assembly->dropped_marks).text, limit.text);
    if (assembly->unnamed_zones)
        bt_info_warn_of(own, BT_CODE_DROPPED, "zone names",
                        "%s zones are shown as " BT_NAME_UNKNOWN ": their names were new, and the "
                        "limit of %s for such names had been reached.",
                        bt_show_count(assembly->unnamed_zones).text, limit.text);
    if (assembly->has_dropped_values)
        bt_info_warn_of(own, BT_CODE_DROPPED, "values",
                        "The values of some zones are shown as [dropped]: they were new, and the "
                        "limit of %s for values had been reached.",
                        limit.text);
    bt_copier_finish(&assembly->copier, true);
}
