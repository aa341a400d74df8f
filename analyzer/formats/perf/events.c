#include "analyzer/formats/perf/events.h"

#include "common/base/text.h"

#include <inttypes.h>

#define MOST_EVENTS 4096
#define SMALLEST_ATTRIBUTES 64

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
    struct bt_perf_file_event event = {.layout = bt_perf_layout_read(attributes)};
    bt_array_push(&events->list, event);
    while (bt_cursor_remaining(&ids) >= 8)
        bt_map_put(&events->by_id, bt_cursor_u64(&ids), events->list.count);
    return true;
}

struct bt_perf_file_event *bt_perf_event_with_id(const struct bt_perf_events *events, uint64_t id)
{
    uint64_t found = bt_map_get(&events->by_id, id);
    return found ? &events->list.items[found - 1] : NULL;
}

char *bt_perf_event_name(const struct bt_perf_file_event *event)
{
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses",
                                           "bus-cycles"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    if (event->name && *event->name)
        return bt_copy_text(event->name);
    if (event->layout.type == PERF_TYPE_HARDWARE && event->layout.config < BT_COUNT_OF(hardware))
        return bt_copy_text(hardware[event->layout.config]);
    if (event->layout.type == PERF_TYPE_SOFTWARE && event->layout.config < BT_COUNT_OF(software))
        return bt_copy_text(software[event->layout.config]);
    return bt_format("event-%" PRIu32 "-0x%" PRIx64, event->layout.type, event->layout.config);
}

char *bt_perf_metric_name(const char *event)
{
    static const char *const cores[] = {"cpu_core/", "cpu_atom/", "cpu_lowpower/", "armv7_",
                                        "armv8_",    "armv9_",    "apple_"};
    const char *start = strchr(event, '/'), *end = strrchr(event, '/');
    for (size_t i = 0; i < BT_COUNT_OF(cores) && start != end; i++) {
        /* A raw code, `event=0x3c`, may mean something else to each kind. */
        size_t length = strcspn(start + 1, "/,=");
        if (bt_text_starts_with(event, cores[i]) && length && start[1 + length] != '=')
            return bt_format("%.*s%s%s", (int)(end - start - 1), start + 1,
                             end[1] && end[1] != ':' ? ":" : "", end + 1);
    }
    return bt_copy_text(event);
}

/* perf makes sure that the id is at the same place in the records of all events. */
static struct bt_perf_file_event *event_of(const struct bt_perf_events *events,
                                           const struct bt_perf_record *record)
{
    struct bt_perf_file_event *first = events->list.items;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (events->list.count < 2 || (!is_sample && !first->layout.labels_all_records) ||
        !(first->layout.sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)))
        return first;
    uint64_t between = is_sample
                           ? PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR
                           : PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
    size_t distance = first->layout.sample_type & PERF_SAMPLE_IDENTIFIER
                          ? 0
                          : bt_perf_size_of(first->layout.sample_type, between);
    struct bt_cursor body = record->body;
    bt_cursor_seek(&body, is_sample ? distance : body.size - distance - 8);
    uint64_t id = bt_cursor_u64(&body);
    struct bt_perf_file_event *event = bt_perf_event_with_id(events, id);
    /* What perf makes up itself has the id 0. */
    return event || (is_sample && id) ? event : first;
}

bool bt_perf_events_label(const struct bt_perf_events *events, struct bt_perf_record *record)
{
    const struct bt_perf_file_event *event = event_of(events, record);
    return !event || bt_perf_record_label(&event->layout, record);
}
