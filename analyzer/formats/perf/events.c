#include "analyzer/formats/perf/events.h"

#include <inttypes.h>

#define MOST_EVENTS 4096
#define SMALLEST_ATTRIBUTES 64
/* Newer than Debian 12's headers. */
#define BRANCH_COUNTERS (1U << 19)

void bt_perf_events_deinit(struct bt_perf_events *events)
{
    bt_array_for_each(event, &events->list)
        free(event->name);
    bt_array_deinit(&events->list);
    bt_map_deinit(&events->by_id);
}

bool bt_perf_events_add(struct bt_perf_events *events, struct bt_cursor attributes,
                        struct bt_cursor ids, struct bt_error *error)
{
    if (bt_cursor_remaining(&attributes) < SMALLEST_ATTRIBUTES || ids.failed)
        return bt_fail(error, "the description of event %zu is cut short", events->list.count + 1);
    if (events->list.count == MOST_EVENTS)
        return bt_fail(error, "it has more than %d events", MOST_EVENTS);
    struct bt_perf_event event = {.type = bt_cursor_u32(&attributes)};
    bt_cursor_u32(&attributes);
    event.config = bt_cursor_u64(&attributes);
    event.period = bt_cursor_u64(&attributes);
    event.sample_type = bt_cursor_u64(&attributes);
    event.read_format = bt_cursor_u64(&attributes);
    /* Big-endian compilers fill a bit field from the top. */
    uint64_t flags = bt_cursor_u64(&attributes);
    unsigned flip = attributes.big_endian ? 63 : 0;
    event.is_inherited = flags >> (1 ^ flip) & 1;
    event.has_frequency = flags >> (10 ^ flip) & 1;
    event.labels_all_records = flags >> (18 ^ flip) & 1;
    /* An older, shorter struct leaves the rest 0. */
    bt_cursor_seek(&attributes, offsetof(struct perf_event_attr, branch_sample_type));
    event.branch_sample_type = bt_cursor_u64(&attributes);
    event.user_registers = bt_cursor_u64(&attributes);
    bt_array_push(&events->list, event);
    while (bt_cursor_remaining(&ids) >= 8)
        bt_map_put(&events->by_id, bt_cursor_u64(&ids), events->list.count);
    return true;
}

struct bt_perf_event *bt_perf_event_with_id(const struct bt_perf_events *events, uint64_t id)
{
    uint64_t found = bt_map_get(&events->by_id, id);
    return found ? &events->list.items[found - 1] : NULL;
}

char *bt_perf_event_name(const struct bt_perf_event *event)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses",
                                           "bus-cycles"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    if (event->name && *event->name)
        return bt_copy_text(event->name);
    if (event->type == PERF_TYPE_HARDWARE && event->config < BT_COUNT_OF(hardware))
        return bt_copy_text(hardware[event->config]);
    if (event->type == PERF_TYPE_SOFTWARE && event->config < BT_COUNT_OF(software))
        return bt_copy_text(software[event->config]);
    return bt_format("event-%" PRIu32 "-0x%" PRIx64, event->type, event->config);
}

/* Every field named here is 8 bytes. */
static size_t size_of_fields(uint64_t sample_type, uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(sample_type & fields);
}

/* perf makes sure that the id is at the same place in the records of all events. */
static struct bt_perf_event *event_of(const struct bt_perf_events *events,
                                      const struct bt_perf_record *record)
{
    struct bt_perf_event *first = events->list.items;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (events->list.count < 2 || (!is_sample && !first->labels_all_records) ||
        !(first->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
        return first;
    uint64_t between = is_sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t distance = first->sample_type & PERF_SAMPLE_IDENTIFIER
                          ? 0
                          : size_of_fields(first->sample_type, between);
    struct bt_cursor body = record->body;
    bt_cursor_seek(&body, is_sample ? distance : body.size - distance - 8);
    uint64_t id = bt_cursor_u64(&body);
    struct bt_perf_event *event = bt_perf_event_with_id(events, id);
    /* What perf makes up itself has the id 0. */
    return event || (is_sample && id) ? event : first;
}

static uint64_t field(struct bt_cursor *cursor, uint64_t sample_type, uint64_t which)
{
    return sample_type & which ? bt_cursor_u64(cursor) : 0;
}

/* These come in the same order in a sample and behind another record. */
static void read_label(struct bt_cursor *cursor, uint64_t sample_type,
                       struct bt_perf_record *record)
{
    if (sample_type & PERF_SAMPLE_TID) {
        record->pid = (int32_t)bt_cursor_u32(cursor);
        record->tid = (int32_t)bt_cursor_u32(cursor);
    }
    record->time = field(cursor, sample_type, PERF_SAMPLE_TIME);
    bt_cursor_bytes(cursor, size_of_fields(sample_type, PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                                                            PERF_SAMPLE_STREAM_ID));
    if (sample_type & PERF_SAMPLE_CPU) {
        record->cpu = bt_cursor_u32(cursor);
        bt_cursor_u32(cursor);
    }
}

bool bt_perf_record_label(const struct bt_perf_events *events, struct bt_perf_record *record)
{
    const struct bt_perf_event *event = record->event = event_of(events, record);
    if (!event)
        return true;
    struct bt_cursor *body = &record->body;
    if (record->type == PERF_RECORD_SAMPLE) {
        field(body, event->sample_type, PERF_SAMPLE_IDENTIFIER);
        record->ip = field(body, event->sample_type, PERF_SAMPLE_IP);
        read_label(body, event->sample_type, record);
        record->period = event->sample_type & PERF_SAMPLE_PERIOD ? bt_cursor_u64(body)
                         : event->has_frequency                  ? 1
                                                                 : event->period;
        return !body->failed;
    }
    uint64_t fields =
        event->sample_type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                              PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER);
    size_t size = size_of_fields(fields, fields);
    if (!event->labels_all_records || size > body->size)
        return true;
    struct bt_cursor label = *body;
    label.position = body->size -= size;
    read_label(&label, fields, record);
    return true;
}

static struct bt_cursor slice_rows(struct bt_cursor *cursor, uint64_t count, size_t row_size)
{
    return bt_cursor_slice(cursor, BT_MIN(count, UINT32_MAX) * row_size);
}

static void read_counts(struct bt_cursor *body, uint64_t format, struct bt_perf_sample *sample)
{
    size_t times =
        size_of_fields(format, PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    sample->count_size = 8 + size_of_fields(format, PERF_FORMAT_ID | PERF_FORMAT_LOST);
    if (!(format & PERF_FORMAT_GROUP)) {
        bt_cursor_bytes(body, times + sample->count_size);
        return;
    }
    uint64_t members = bt_cursor_u64(body);
    bt_cursor_bytes(body, times);
    struct bt_cursor counts = slice_rows(body, members, sample->count_size);
    if (format & PERF_FORMAT_ID)
        sample->counts = counts;
}

static void read_branches(struct bt_cursor *body, uint64_t type, struct bt_perf_sample *sample)
{
    uint64_t count = bt_cursor_u64(body);
    field(body, type, PERF_SAMPLE_BRANCH_HW_INDEX);
    struct bt_cursor branches = slice_rows(body, count, 24);
    if (type & BRANCH_COUNTERS)
        slice_rows(body, count, 8);
    if (type & PERF_SAMPLE_BRANCH_CALL_STACK)
        sample->calls = branches;
}

bool bt_perf_sample_parse(const struct bt_perf_record *record, struct bt_perf_sample *sample)
{
    const struct bt_perf_event *event = record->event;
    struct bt_cursor body = record->body;
    *sample = (struct bt_perf_sample){0};
    if (event->sample_type & PERF_SAMPLE_READ)
        read_counts(&body, event->read_format, sample);
    if (event->sample_type & PERF_SAMPLE_CALLCHAIN)
        sample->chain = slice_rows(&body, bt_cursor_u64(&body), 8);
    if (event->sample_type & PERF_SAMPLE_RAW)
        bt_cursor_bytes(&body, bt_cursor_u32(&body));
    if (event->sample_type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(&body, event->branch_sample_type, sample);
    sample->abi = field(&body, event->sample_type, PERF_SAMPLE_REGS_USER);
    if (sample->abi)
        sample->registers =
            bt_cursor_slice(&body, size_of_fields(event->user_registers, UINT64_MAX));
    uint64_t room = field(&body, event->sample_type, PERF_SAMPLE_STACK_USER);
    if (room) {
        sample->stack = bt_cursor_slice(&body, room);
        uint64_t used = bt_cursor_u64(&body);
        sample->stack.size = (size_t)BT_MIN(used, sample->stack.size);
    }
    return !body.failed;
}
