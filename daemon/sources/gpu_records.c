#include "daemon/sources/gpu_records.h"

#include "common/base/clock.h"

#include <string.h>

#define LONGEST_AGO (BT_SECOND * 3600 * 24 * 365)

static bool is_ago(int64_t ago)
{
    return ago >= 0 && ago <= LONGEST_AGO;
}

/* Reads a heading, and gives the whole words behind it. NULL when the heading is cut. */
static const uint64_t *take_heading(struct bt_cursor *payload, void *heading, size_t size,
                                    size_t *count)
{
    const uint8_t *bytes = bt_cursor_bytes(payload, size);
    if (!bytes)
        return NULL;
    memcpy(heading, bytes, size);
    *count = bt_cursor_remaining(payload) / sizeof(uint64_t);
    return (const void *)bt_cursor_bytes(payload, *count * sizeof(uint64_t));
}

static bool are_labels(const uint64_t *words, size_t count)
{
    for (size_t at = 0; at < count;) {
        struct bt_wire_label label;
        memcpy(&label, words + at, sizeof label);
        at += bt_wire_label_words(label);
        if (label.kind < BT_LABEL_OPEN || label.kind > BT_LABEL_END ||
            label.length > BT_WIRE_LONGEST_LABEL || at > count)
            return false;
    }
    return count <= BT_WIRE_MOST_LABEL_WORDS;
}

bool bt_parse_submit(struct bt_cursor *payload, struct bt_agent_record *record)
{
    struct bt_wire_submit *submit = &record->submit.heading;
    record->submit.labels = take_heading(payload, submit, sizeof *submit, &record->submit.words);
    return record->submit.labels && is_ago(submit->began_ago) &&
           submit->call < BT_SUBMIT_CALL_END && submit->queue.obstacle < BT_GPU_OBSTACLE_END &&
           are_labels(record->submit.labels, record->submit.words);
}

bool bt_parse_timestamps(struct bt_cursor *payload, struct bt_agent_record *record)
{
    struct bt_wire_timestamps *heading = &record->timestamps.heading;
    size_t *count = &record->timestamps.count;
    record->timestamps.ticks = take_heading(payload, heading, sizeof *heading, count);
    return record->timestamps.ticks && *count >= 2 && *count <= BT_WIRE_MOST_TIMESTAMPS &&
           is_ago(heading->asked_ago) && is_ago(heading->answered_ago) &&
           heading->answered_ago <= heading->asked_ago;
}
