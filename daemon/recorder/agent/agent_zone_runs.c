#include "daemon/recorder/agent/agent_zone_runs.h"

#include "daemon/recorder/agent/agent_session.h"

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Copies of what the loop needs, which no store can be suspected of changing. */
struct pen {
    struct bt_zone_level *first, *next, *end; /* `next` is the first level that is not open */
    struct bt_zone_name *const *names;
    size_t name_count;
    struct bt_known_zone *known;
    uint64_t era;
    uint64_t chunk_serial;
    struct bt_track_events *tracks;
    uint64_t room;   /* events, until the chunk must be measured */
    int64_t longest; /* beyond this, --trigger-zone may have to fire */
    int64_t time;
};

/* 0 when it is not known. */
static inline uint32_t known_stack(const struct pen *pen, const struct bt_zone_level *level,
                                   uint64_t key)
{
    if (UNLIKELY(level != pen->first && level[-1].stack_serial != pen->chunk_serial))
        return 0;
    uint32_t parent = level == pen->first ? 0 : level[-1].stack;
    const struct bt_known_zone *known = bt_known_zone_at(pen->known, key, parent);
    return UNLIKELY(known->key != key || known->parent != parent || known->era != pen->era)
               ? 0
               : known->stack;
}

/* Of the rules of event.h, only the order on the track is not kept by the way the event is made. */
static inline bool add(struct pen *pen, const struct bt_zone_level *level,
                       const struct bt_zone_name *name, uint32_t stack, int64_t start,
                       const struct bt_agent_record *leave)
{
    int64_t end = BT_MAX(pen->time, leave->time);
    if (UNLIKELY(leave->slot || !pen->room || level->track_serial != pen->chunk_serial ||
                 end - start > pen->longest || (name && name->is_trigger)))
        return false;
    struct bt_track_events *track = &pen->tracks[level->track];
    size_t count = track->unsealed.count;
    if (UNLIKELY(count == track->unsealed.capacity || count == BT_BLOCK_EVENTS - 1 ||
                 start < track->earliest_next))
        return false;
    track->unsealed.items[count] = (struct bt_event){start, end - start, .stack = stack};
    track->unsealed.count = count + 1;
    track->earliest_next = pen->time = end;
    pen->room--;
    return true;
}

/* This and `leave` move the run on, unless they return false. */
static inline bool enter(struct pen *pen, struct bt_zone_run *run,
                         const struct bt_agent_record *record, size_t size)
{
    struct bt_zone_level *level = pen->next;
    struct bt_zone_name *name = NULL;
    if (UNLIKELY(level == pen->end))
        return false;
    if (record->type == BT_WIRE_ZONE &&
        UNLIKELY(record->slot >= pen->name_count || !(name = pen->names[record->slot])))
        return false;
    uint64_t key = name ? name->key : record->address;
    uint32_t stack = known_stack(pen, level, key);
    int64_t start = pen->time = BT_MAX(pen->time, record->time);
    run->next += size;
    /* Most zones of a flood have none within them, and need never be open here. */
    struct bt_agent_record next;
    if (stack && run->next != run->end && bt_wire_type_of(*run->next) == BT_WIRE_LEAVE &&
        bt_zone_run_peek(run, &next) && add(pen, level, name, stack, start, &next)) {
        run->next++;
        return true;
    }
    if (name)
        name->references++;
    level->start = start;
    level->name = name;
    level->key = key;
    level->has_triggered = false;
    level->stack = stack;
    level->stack_serial = stack ? pen->chunk_serial : 0;
    pen->next++;
    return true;
}

static inline bool leave(struct pen *pen, struct bt_zone_run *run,
                         const struct bt_agent_record *record)
{
    if (UNLIKELY(pen->next == pen->first))
        return false;
    struct bt_zone_level *level = pen->next - 1;
    struct bt_zone_name *name = level->name;
    if (UNLIKELY(level->stack_serial != pen->chunk_serial || level->values ||
                 (name && name->references == 1) ||
                 !add(pen, level, name, level->stack, level->start, record)))
        return false;
    if (name)
        name->references--;
    pen->next = level;
    run->next++;
    return true;
}

__attribute__((flatten)) void bt_zones_take_usual(struct bt_agent_stream *stream,
                                                  struct bt_zone_run *run)
{
    struct bt_zone_stack *zones = &stream->zones;
    const struct bt_agent_session *session = stream->process->session;
    const struct bt_queue *queue = &session->recording->ring.queues[BT_QUEUE_ZONES];
    struct bt_chunk *chunk = queue->open;
    if (!chunk || chunk->serial != zones->known_in || chunk->events >= queue->measured_until ||
        zones->excess || !zones->levels.count)
        return;
    struct pen pen = {
        .first = zones->levels.items,
        .next = zones->levels.items + zones->depth,
        .end = zones->levels.items + zones->levels.count,
        .names = stream->names.items,
        .name_count = stream->names.count,
        .known = zones->known,
        .era = zones->era,
        .chunk_serial = chunk->serial,
        .tracks = chunk->capture->events.items,
        .room = queue->measured_until - chunk->events,
        .longest =
            session->watch ? session->recording->options.trigger_zone.longer_than : INT64_MAX,
        .time = stream->time,
    };
    struct bt_zone_run rest = *run;
    for (struct bt_agent_record record; rest.next != rest.end;) {
        size_t size = bt_zone_run_peek(&rest, &record);
        if (UNLIKELY(!size) || !(record.type == BT_WIRE_LEAVE ? leave(&pen, &rest, &record)
                                                              : enter(&pen, &rest, &record, size)))
            break;
    }
    run->next = rest.next;
    zones->depth = (size_t)(pen.next - pen.first);
    chunk->events = queue->measured_until - pen.room;
    stream->time = pen.time;
}
