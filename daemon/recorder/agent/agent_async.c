#include "daemon/recorder/agent/agent_async.h"

#include "common/base/clock.h"
#include "daemon/recorder/agent/agent_session.h"

#include <stdio.h>

enum {
    MOST_GATHERED = 16384, /* shared among the rings */
    LEAST_SHARE = 256,
    MOST_STRAYS = 1024,
    MOST_LANES = 2 * BT_MOST_ASYNC_ZONES,
    GIVEN_UP_AT_ONCE = BT_MOST_ASYNC_ZONES / 8,
};

/* A ring can reach the monitor later than the others, with the beginning that an end lacks. */
#define STRAY_PATIENCE BT_SECOND
#define LONGEST_AGO (3600 * BT_SECOND)

/* `loader 4312` */
struct thread_title {
    char text[64];
};

struct gathered_record {
    struct bt_agent_stream *stream; /* whose share it counts against; NULL for a stray */
    int64_t time;
    uint64_t order;
    uint64_t id;
    enum bt_wire_task_action action;
    int64_t edge;              /* the time of a beginning or an end, which may be told later */
    struct bt_zone_name *name; /* of a beginning */
    struct bt_zone_value value;
    struct thread_title thread;
};

struct async_zone {
    uint64_t id;
    int64_t told_at;
    int64_t start;
    struct bt_zone_name *name;
    struct bt_values *values;
    struct thread_title thread;
    bool has_triggered;
};

struct async_lane {
    int64_t free_from;
    uint64_t chunk_serial; /* that `track` is in */
    uint32_t track;
};

typedef BT_ARRAY(struct async_lane) async_lanes;

struct bt_async_zones {
    struct bt_agent_session *session;
    struct bt_identity owner;
    BT_ARRAY(struct gathered_record) gathered;
    uint64_t records;
    BT_ARRAY(struct async_zone) open;
    struct bt_map open_by_id; /* the index plus one */
    async_lanes lanes;
};

/* ---- Into a chunk ---- */

static uint32_t track_of(const struct bt_async_zones *async, struct async_lane *lane, size_t number,
                         struct bt_chunk *chunk)
{
    if (lane->chunk_serial != chunk->serial) {
        BT_AUTO_FREE char *name = number > 1 ? bt_format("async #%zu", number) : NULL;
        struct bt_series series = {BT_TRACK_ZONES, "async", name ? name : "async", .unit = "ns"};
        lane->track = bt_chunk_track(chunk, &async->owner, &series);
        lane->chunk_serial = chunk->serial;
    }
    return lane->track;
}

static uint32_t add_thread_argument(struct bt_capture *capture, uint32_t previous, const char *key,
                                    const struct thread_title *thread)
{
    struct bt_argument argument = {
        .previous = previous, .name = bt_add_string(capture, key), .type = BT_ARGUMENT_TEXT};
    argument.text = bt_add_string(capture, thread->text);
    return bt_add_argument(capture, argument);
}

/* Without `ender` it is unfinished. */
static void add_zone(struct bt_async_zones *async, async_lanes *lanes, struct bt_chunk *chunk,
                     const struct async_zone *zone, int64_t end, const struct thread_title *ender)
{
    size_t lane = 0;
    while (lane < lanes->count && lanes->items[lane].free_from > zone->start)
        lane++;
    if (lane == MOST_LANES) {
        async->session->losses[BT_WIRE_MARKS]++;
        return;
    }
    bt_array_resize(lanes, BT_MAX(lanes->count, lane + 1));
    lanes->items[lane].free_from = end = BT_MAX(end, zone->start);

    uint32_t arguments = bt_values_add_to(async->session, zone->values, chunk);
    arguments = add_thread_argument(chunk->capture, arguments, BT_KEY_BEGUN_BY, &zone->thread);
    if (ender)
        arguments = add_thread_argument(chunk->capture, arguments, BT_KEY_ENDED_BY, ender);
    struct bt_event event = {
        .time = zone->start,
        .duration = end - zone->start,
        .stack = bt_zones_push_name(chunk, 0, zone->name),
        .flags = ender ? 0 : BT_SPAN_UNFINISHED,
        .arguments = arguments,
    };
    bt_chunk_add(chunk, track_of(async, &lanes->items[lane], lane + 1, chunk), &event);
}

/* ---- The open zones ---- */

static void forget_zone(struct bt_async_zones *async, struct async_zone *zone)
{
    bt_zone_name_release(zone->name);
    bt_values_destroy(async->session, &zone->values);
    bt_map_remove(&async->open_by_id, zone->id);
    const struct async_zone *last = &async->open.items[--async->open.count];
    if (zone != last) {
        *zone = *last;
        bt_map_put(&async->open_by_id, zone->id, (uint64_t)(zone - async->open.items) + 1);
    }
}

static void end_zone(struct bt_async_zones *async, struct async_zone *zone, int64_t end,
                     const struct thread_title *ender)
{
    struct bt_agent_session *session = async->session;
    add_zone(async, &async->lanes, bt_ring_chunk(&session->recording->ring, BT_QUEUE_ZONES), zone,
             end, ender);
    if (zone->name->is_trigger)
        bt_zones_check_length(session, &zone->has_triggered, ender ? end - zone->start : 0, end);
    forget_zone(async, zone);
}

static int newest_first(const void *left, const void *right)
{
    const struct async_zone *a = left, *b = right;
    return a->start != b->start ? BT_COMPARE(b->start, a->start) : BT_COMPARE(b->id, a->id);
}

static void sort_open(struct bt_async_zones *async)
{
    bt_array_sort(&async->open, newest_first);
    for (size_t i = 0; i < async->open.count; i++)
        bt_map_put(&async->open_by_id, async->open.items[i].id, i + 1);
}

static void give_up_oldest(struct bt_async_zones *async, size_t count, int64_t time)
{
    sort_open(async);
    while (count--)
        end_zone(async, &bt_array_last(&async->open), time, NULL);
}

static void begin_zone(struct bt_async_zones *async, struct gathered_record *record)
{
    if (async->open.count == BT_MOST_ASYNC_ZONES) {
        give_up_oldest(async, GIVEN_UP_AT_ONCE, record->time);
        bt_zones_warn_of_limit(async->session, "async zones",
                               "More than 4,096 async zones were open at one time, so the oldest "
                               "are shown as unfinished. Does each have its end?");
    }
    bt_array_push(&async->open, (struct async_zone){record->id, record->time, record->edge,
                                                    record->name, .thread = record->thread});
    bt_map_put(&async->open_by_id, record->id, async->open.count);
    record->name = NULL;
}

/* False for a stray: a value or an end without its zone. */
static bool apply(struct bt_async_zones *async, struct gathered_record *record)
{
    uint64_t index = bt_map_get(&async->open_by_id, record->id);
    struct async_zone *zone = index ? &async->open.items[index - 1] : NULL;
    if (record->action == BT_TASK_ASYNC_BEGIN) {
        /* Its ring came so late that the id is in use again. */
        if (zone && zone->told_at > record->time) {
            async->session->losses[BT_WIRE_MARKS]++;
            return true;
        }
        if (zone)
            end_zone(async, zone, record->time, NULL);
        begin_zone(async, record);
        return true;
    }
    if (!zone || zone->told_at > record->time)
        return false;
    if (record->action == BT_TASK_ASYNC_END) {
        end_zone(async, zone, record->edge, &record->thread);
    } else {
        bt_values_set(async->session, &zone->values, record->value);
        record->value = (struct bt_zone_value){0};
    }
    return true;
}

/* ---- Putting the records in order ---- */

static void forget_record(struct gathered_record *record)
{
    bt_zone_name_release(record->name);
    bt_value_deinit(&record->value);
}

static int by_time(const void *left, const void *right)
{
    const struct gathered_record *a = left, *b = right;
    return a->time != b->time ? BT_COMPARE(a->time, b->time) : BT_COMPARE(a->order, b->order);
}

static void advance(struct bt_async_zones *async, int64_t until)
{
    bt_array_sort(&async->gathered, by_time);
    size_t kept = 0;
    bool has_dropped = false;
    bt_array_for_each(record, &async->gathered) {
        if (record->time <= until && record->stream) {
            record->stream->gathered--;
            record->stream = NULL;
        }
        bool is_stray = record->time <= until && !apply(async, record);
        bool waits = is_stray && kept < MOST_STRAYS && until - record->time < STRAY_PATIENCE;
        has_dropped |= is_stray && !waits;
        if (record->time > until || waits)
            async->gathered.items[kept++] = *record;
        else
            forget_record(record);
    }
    async->gathered.count = kept;
    if (has_dropped)
        bt_zones_warn_of_limit(async->session, "async ends",
                               "Some ends or values of async zones are left out, since no zone "
                               "with their id was open.");
}

static struct bt_async_zones *create(const struct bt_agent_stream *stream)
{
    struct bt_async_zones *async = bt_new(struct bt_async_zones);
    async->session = stream->process->session;
    async->owner = (struct bt_identity){
        .serial = ++async->session->recording->serials,
        .revision = 1,
        .pid = stream->process->pid,
        .label = "Async zones",
        .kind = BT_OWNER_TASK,
    };
    memcpy(async->owner.process, stream->thread.process, sizeof async->owner.process);
    return async;
}

static int64_t edge_of(const struct bt_agent_record *record)
{
    bool has_delay = record->task.heading.value_type == BT_VALUE_SIGNED;
    int64_t ago = has_delay ? *(const int64_t *)record->task.value : 0;
    return BT_MAX(record->time - BT_MIN(BT_MAX(ago, 0), LONGEST_AGO), 1);
}

void bt_async_take(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    if (!stream->process->async)
        stream->process->async = create(stream);
    struct bt_async_zones *async = stream->process->async;
    struct gathered_record gathered = {
        .stream = stream,
        .time = record->time,
        .order = async->records++,
        .id = record->task.heading.id,
        .action = record->task.heading.action,
        .edge = edge_of(record),
    };
    stream->time = BT_MAX(stream->time, record->time);
    stream->gathered++;
    if (gathered.action == BT_TASK_ASYNC_VALUE) {
        struct bt_zone_name *key = bt_zones_name_in(stream, record->slot);
        gathered.value = bt_value_of(key->text, record);
        bt_zone_name_release(key);
    } else {
        const struct bt_identity *thread = &stream->thread;
        snprintf(gathered.thread.text, sizeof gathered.thread.text, "%s %d",
                 *thread->label ? thread->label : thread->name, (int)thread->tid);
    }
    if (gathered.action == BT_TASK_ASYNC_BEGIN)
        gathered.name = bt_zones_name_in(stream, record->slot);
    bt_array_push(&async->gathered, gathered);
}

bool bt_async_is_ahead(const struct bt_agent_stream *stream)
{
    return stream->gathered >= LEAST_SHARE &&
           stream->gathered >= MOST_GATHERED / stream->process->streams.count;
}

void bt_async_advance(struct bt_agent_process *process, int64_t until)
{
    struct bt_async_zones *async = process->async;
    if (async)
        advance(async, until);
}

/* ---- Those that have not ended ---- */

void bt_async_add_open(struct bt_agent_process *process, struct bt_chunk *tail, int64_t now)
{
    struct bt_async_zones *async = process->async;
    if (!async)
        return;
    async_lanes lanes = {0};
    bt_array_for_each(lane, &async->lanes)
        bt_array_push(&lanes, *lane);
    sort_open(async);
    for (size_t i = async->open.count; i-- > 0;)
        add_zone(async, &lanes, tail, &async->open.items[i], now, NULL);
    bt_array_deinit(&lanes);
}

void bt_async_check_open(struct bt_agent_process *process, int64_t now)
{
    struct bt_async_zones *async = process->async;
    if (!async || !process->session->recording->options.trigger_zone.name[0])
        return;
    bt_array_for_each(zone, &async->open) {
        if (zone->name->is_trigger)
            bt_zones_check_length(async->session, &zone->has_triggered,
                                  now - zone->start - BT_HANG_PATIENCE, now);
    }
}

void bt_async_abandon(struct bt_agent_process *process, int64_t time)
{
    struct bt_async_zones *async = process->async;
    if (!async)
        return;
    advance(async, BT_TIME_LIMIT);
    give_up_oldest(async, async->open.count, time);
}

void bt_async_destroy(struct bt_agent_process *process)
{
    struct bt_async_zones *async = process->async;
    if (!async)
        return;
    while (async->open.count)
        forget_zone(async, &bt_array_last(&async->open));
    bt_array_for_each(record, &async->gathered)
        forget_record(record);
    bt_array_deinit(&async->gathered);
    bt_array_deinit(&async->open);
    bt_map_deinit(&async->open_by_id);
    bt_array_deinit(&async->lanes);
    free(async);
}
