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

static inline bool enter(struct pen *pen, const struct bt_agent_record *record)
{
    struct bt_zone_level *level = pen->next;
    struct bt_zone_name *name = NULL;
    if (UNLIKELY(level == pen->end))
        return false;
    if (record->type == BT_WIRE_ZONE) {
        if (UNLIKELY(record->slot >= pen->name_count || !(name = pen->names[record->slot])))
            return false;
        name->references++;
    }
    uint64_t key = name ? name->key : record->address;
    level->start = pen->time = BT_MAX(pen->time, record->time);
    level->name = name;
    level->key = key;
    level->has_triggered = false;
    level->stack_serial = 0;
    pen->next++;
    if (UNLIKELY(level != pen->first && level[-1].stack_serial != pen->chunk_serial))
        return true;
    uint32_t parent = level == pen->first ? 0 : level[-1].stack;
    const struct bt_known_zone *known = bt_known_zone_at(pen->known, key, parent);
    if (UNLIKELY(known->key != key || known->parent != parent || known->era != pen->era))
        return true;
    level->stack = known->stack;
    level->stack_serial = pen->chunk_serial;
    return true;
}

/* Of the rules of event.h, only the order on the track is not kept by the way the event is made. */
static inline bool leave(struct pen *pen, const struct bt_agent_record *record)
{
    if (UNLIKELY(pen->next == pen->first || record->slot || !pen->room))
        return false;
    struct bt_zone_level *level = pen->next - 1;
    struct bt_zone_name *name = level->name;
    int64_t start = level->start, end = BT_MAX(pen->time, record->time);
    if (UNLIKELY(level->stack_serial != pen->chunk_serial ||
                 level->track_serial != pen->chunk_serial || level->values ||
                 end - start > pen->longest ||
                 (name && (name->is_trigger || name->references == 1))))
        return false;
    struct bt_track_events *track = &pen->tracks[level->track];
    size_t count = track->unsealed.count;
    if (UNLIKELY(count == track->unsealed.capacity || count == BT_BLOCK_EVENTS - 1 ||
                 start < track->earliest_next))
        return false;
    track->unsealed.items[count] = (struct bt_event){start, end - start, .stack = level->stack};
    track->unsealed.count = count + 1;
    track->earliest_next = pen->time = end;
    if (name)
        name->references--;
    pen->room--;
    pen->next = level;
    return true;
}

void bt_zones_take_usual(struct bt_agent_stream *stream, struct bt_zone_run *run)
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
        if (UNLIKELY(!size) ||
            !(record.type == BT_WIRE_LEAVE ? leave(&pen, &record) : enter(&pen, &record)))
            break;
        rest.next += size;
    }
    run->next = rest.next;
    zones->depth = (size_t)(pen.next - pen.first);
    chunk->events = queue->measured_until - pen.room;
    stream->time = pen.time;
}
