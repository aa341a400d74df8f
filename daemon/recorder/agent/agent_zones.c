#include "daemon/recorder/agent/agent_zones.h"

#include "daemon/recorder/agent/agent_session.h"
#include "daemon/recorder/agent/agent_zone_runs.h"

enum {
    MOST_FIRST_NAMES = 4096
};

/* ---- Names ---- */

static struct bt_zone_name *create_name(const char *text, const char *file, uint32_t line)
{
    static atomic_uint_fast64_t names;
    struct bt_zone_name *name = bt_new(struct bt_zone_name);
    *name = (struct bt_zone_name){1, bt_copy_text(text), bt_copy_text(file), .line = line};
    name->key = UINT64_C(1) << 63 | (uint64_t)++names * 16;
    return name;
}

void bt_zone_name_release(struct bt_zone_name *name)
{
    if (!name || --name->references)
        return;
    free(name->text);
    free(name->file);
    free(name);
}

/* Zones of one name make one row of a report, so all take the place in the source of the first. */
static struct bt_zone_name *first_of_name(struct bt_agent_session *session,
                                          const struct bt_agent_record *record)
{
    const char *text = record->name.text;
    uint64_t key = bt_hash_bytes(text, strlen(text));
    struct bt_zone_name *first = bt_map_get_pointer(&session->first_names, key);
    if (first && strcmp(first->text, text) == 0) {
        first->references++;
        return first;
    }
    struct bt_zone_name *name = create_name(text, record->name.file, record->name.line);
    name->is_trigger = *text && strcmp(text, session->recording->options.trigger_zone.name) == 0;
    if (!first && session->first_names.count < MOST_FIRST_NAMES) {
        name->references++;
        bt_map_put_pointer(&session->first_names, key, name);
    }
    return name;
}

void bt_zones_forget_names(struct bt_agent_session *session)
{
    size_t position = 0;
    for (const struct bt_map_entry *entry; (entry = bt_map_next(&session->first_names, &position));)
        bt_zone_name_release((void *)(uintptr_t)entry->value);
    bt_map_deinit(&session->first_names);
}

void bt_zones_fill_slot(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    if (stream->names.count <= record->slot)
        bt_array_resize(&stream->names, record->slot + 1);
    bt_zone_name_release(stream->names.items[record->slot]);
    stream->names.items[record->slot] = first_of_name(stream->process->session, record);
}

struct bt_zone_name *bt_zones_name_in(struct bt_agent_stream *stream, uint32_t slot)
{
    if (slot >= stream->names.count || !stream->names.items[slot])
        return create_name(BT_NAME_UNKNOWN, "", 0);
    stream->names.items[slot]->references++;
    return stream->names.items[slot];
}

/* ---- Into a chunk ---- */

uint32_t bt_zones_push_name(struct bt_chunk *chunk, uint32_t parent, struct bt_zone_name *name)
{
    struct bt_capture *capture = chunk->capture;
    if (name->chunk_serial != chunk->serial) {
        uint32_t file = bt_add_string(capture, name->file);
        struct bt_function function = {
            .name = bt_add_string(capture, name->text), .file = file, .line = name->line};
        struct bt_location location = {
            .function = bt_add_function(capture, function), .file = file, .line = name->line};
        name->location = bt_add_location(capture, location);
        name->chunk_serial = chunk->serial;
        name->stack = 0;
    }
    if (!name->stack || name->parent != parent) {
        name->parent = parent;
        name->stack = bt_add_stack(capture, (struct bt_stack){parent, name->location});
    }
    return name->stack;
}

static struct bt_frame function_of(const struct bt_agent_stream *stream,
                                   const struct bt_zone_level *level)
{
    struct bt_frame timed = bt_timing_function(stream->process->session->timing, level->key);
    const struct bt_live_process *process =
        bt_find_process(stream->process->session->recording, stream->process->pid);
    if (timed.image || !process)
        return timed;
    return bt_frame_at(level->start < process->exec_time ? &process->former_space : &process->space,
                       level->key, false);
}

/* NULL unless --trigger-zone may mean this function. */
static struct bt_watched_call *watch(const struct bt_agent_session *session,
                                     struct bt_frame function)
{
    struct bt_watched_call *call =
        session->watch ? bt_call_watch_find(session->watch, function) : NULL;
    return call && call->may_match ? call : NULL;
}

static uint32_t push_level(struct bt_agent_stream *stream, struct bt_chunk *chunk, uint32_t parent,
                           size_t depth)
{
    struct bt_zone_stack *zones = &stream->zones;
    const struct bt_zone_level *level = &zones->levels.items[depth];
    if (!zones->known)
        zones->known = bt_allocate(BT_KNOWN_ZONES, sizeof *zones->known);
    zones->era += zones->known_in != chunk->serial;
    zones->known_in = chunk->serial;
    struct bt_known_zone *known = bt_known_zone_at(zones->known, level->key, parent);
    if (known->key == level->key && known->parent == parent && known->era == zones->era)
        return known->stack;

    *known = (struct bt_known_zone){level->key, zones->era, .parent = parent};
    if (level->name)
        return known->stack = bt_zones_push_name(chunk, parent, level->name);
    struct bt_frame frame = function_of(stream, level);
    watch(stream->process->session, frame);
    return known->stack =
               bt_chunk_push(chunk, parent, depth, frame.image, frame.offset, BT_LOCATION_ENTRY);
}

static uint32_t stack_at(struct bt_agent_stream *stream, struct bt_chunk *chunk, size_t depth)
{
    struct bt_zone_level *levels = stream->zones.levels.items;
    size_t next = depth + 1;
    while (next > 0 && levels[next - 1].stack_serial != chunk->serial)
        next--;
    for (; next <= depth; next++) {
        struct bt_zone_level *level = &levels[next];
        uint32_t parent = next ? levels[next - 1].stack : 0;
        level->stack = push_level(stream, chunk, parent, next);
        level->stack_serial = chunk->serial;
    }
    return levels[depth].stack;
}

static void add_zone(struct bt_agent_stream *stream, struct bt_chunk *chunk, size_t depth,
                     int64_t end, uint32_t flags)
{
    struct bt_zone_level *level = &stream->zones.levels.items[depth];
    if (level->track_serial != chunk->serial) {
        struct bt_series series = {BT_TRACK_ZONES, "zones", .unit = "ns", .depth = (uint32_t)depth,
                                   .flags = level->track_flags};
        level->track = bt_chunk_track(chunk, &stream->thread, &series);
        level->track_serial = chunk->serial;
    }
    struct bt_event event = {
        .time = level->start,
        .duration = end - level->start,
        .stack = stack_at(stream, chunk, depth),
        .flags = flags,
    };
    if (__builtin_expect(level->values != NULL, 0))
        event.arguments = bt_values_add_to(stream->process->session, level->values, chunk);
    bt_chunk_add(chunk, level->track, &event);
}

/* ---- The stack of open zones ---- */

static void enter(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_zone_stack *zones = &stream->zones;
    bool is_call = record->type == BT_WIRE_CALL;
    if (zones->depth == BT_WIRE_MOST_DEPTH) {
        zones->excess++;
        return;
    }
    if (zones->depth == zones->levels.count)
        bt_array_push(&zones->levels,
                      (struct bt_zone_level){.track_flags = is_call ? BT_TRACK_INSTRUMENTED : 0});
    struct bt_zone_level *level = &zones->levels.items[zones->depth++];
    level->start = stream->time = BT_MAX(stream->time, record->time);
    level->name = is_call ? NULL : bt_zones_name_in(stream, record->slot);
    level->key = is_call ? record->address : level->name->key;
    level->has_triggered = false;
    level->stack_serial = 0;
}

void bt_zones_give_value(struct bt_agent_stream *stream, uint64_t within,
                         struct bt_zone_value value)
{
    struct bt_zone_stack *zones = &stream->zones;
    if (zones->excess || within >= zones->depth)
        bt_value_deinit(&value);
    else
        bt_values_set(stream->process->session,
                      &zones->levels.items[zones->depth - 1 - within].values, value);
}

void bt_zones_check_length(struct bt_agent_session *session, bool *has_triggered, int64_t length,
                           int64_t now)
{
    session->recording->awaits_zone = false;
    if (*has_triggered || length <= session->recording->options.trigger_zone.longer_than)
        return;
    *has_triggered = true;
    bt_auto_trigger_by_hitch(&session->triggers, session->recording, "zone", now);
}

__attribute__((noinline)) static void check_long_call(const struct bt_agent_stream *stream,
                                                      struct bt_zone_level *level, int64_t now)
{
    struct bt_agent_session *session = stream->process->session;
    struct bt_watched_call *call = watch(session, function_of(stream, level));
    level->has_triggered = true;
    if (call && call->is_known)
        bt_auto_trigger_by_hitch(&session->triggers, session->recording, "zone", now);
    else if (call && !call->too_long_at)
        call->too_long_at = now;
}

void bt_zones_take_matches(struct bt_agent_session *session)
{
    for (const struct bt_watched_call *call;
         session->watch && (call = bt_call_watch_next_match(session->watch));) {
        session->recording->awaits_zone = false;
        if (call->too_long_at)
            bt_auto_trigger_by_hitch(&session->triggers, session->recording, "zone",
                                     call->too_long_at);
    }
}

static void check_length(const struct bt_agent_stream *stream, struct bt_zone_level *level,
                         int64_t now, int64_t patience)
{
    struct bt_agent_session *session = stream->process->session;
    int64_t length = now - level->start - patience;
    if (level->name && level->name->is_trigger)
        bt_zones_check_length(session, &level->has_triggered, length, now);
    else if (session->watch && !level->name && !level->has_triggered &&
             length > session->recording->options.trigger_zone.longer_than)
        check_long_call(stream, level, now);
}

static void forget_zone(struct bt_agent_stream *stream, struct bt_zone_level *level)
{
    bt_zone_name_release(level->name);
    if (__builtin_expect(level->values != NULL, 0))
        bt_values_destroy(stream->process->session, &level->values);
}

static void close_innermost(struct bt_agent_stream *stream, int64_t time, uint32_t flags)
{
    size_t depth = --stream->zones.depth;
    struct bt_zone_level *level = &stream->zones.levels.items[depth];
    stream->time = BT_MAX(stream->time, time);
    add_zone(stream, bt_ring_chunk(&stream->process->session->recording->ring, BT_QUEUE_ZONES),
             depth, stream->time, flags);
    /* One that its thread left unfinished has no length to go by. */
    check_length(stream, level, flags ? level->start : stream->time, 0);
    forget_zone(stream, level);
}

static void leave(struct bt_agent_stream *stream, int64_t time, uint32_t flags)
{
    if (stream->zones.excess)
        stream->zones.excess--;
    else if (stream->zones.depth)
        close_innermost(stream, time, flags);
}

size_t bt_zones_take(struct bt_agent_stream *stream, struct bt_zone_run run)
{
    const uint64_t *first = run.next;
    /* A run's times may be any, and those of events are above 0. */
    stream->time = BT_MAX(stream->time, 1);
    struct bt_agent_record record;
    for (size_t size;; run.next += size) {
        bt_zones_take_usual(stream, &run);
        if (run.next == run.end || !(size = bt_zone_run_peek(&run, &record)))
            return (size_t)(run.next - first);
        if (record.type == BT_WIRE_LEAVE)
            leave(stream, record.time, record.slot ? BT_SPAN_UNFINISHED : 0);
        else
            enter(stream, &record);
    }
}

void bt_zones_abandon(struct bt_agent_stream *stream, int64_t time)
{
    while (stream->zones.depth)
        close_innermost(stream, time, BT_SPAN_UNFINISHED);
    stream->zones.levels.count = stream->zones.excess = 0;
}

void bt_zones_add_open(struct bt_agent_stream *stream, struct bt_chunk *tail, int64_t now)
{
    for (size_t depth = 0; depth < stream->zones.depth; depth++)
        add_zone(stream, tail, depth, BT_MAX(now, stream->time), BT_SPAN_UNFINISHED);
}

void bt_zones_check_open(struct bt_agent_stream *stream, int64_t now)
{
    for (size_t depth = 0; depth < stream->zones.depth; depth++)
        check_length(stream, &stream->zones.levels.items[depth], now, BT_HANG_PATIENCE);
}

void bt_zones_deinit(struct bt_agent_stream *stream)
{
    while (stream->zones.depth)
        forget_zone(stream, &stream->zones.levels.items[--stream->zones.depth]);
    bt_array_deinit(&stream->zones.levels);
    free(stream->zones.known);
    bt_array_for_each(name, &stream->names)
        bt_zone_name_release(*name);
    bt_array_deinit(&stream->names);
}
