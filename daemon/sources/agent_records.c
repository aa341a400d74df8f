#include "daemon/sources/agent_records.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/memory.h"

#define CENTURY (BT_SECOND * 3600 * 24 * 365 * 100)

static bool is_duration(int64_t value)
{
    return value >= 0 && value <= CENTURY;
}

static void take(struct bt_cursor *payload, void *to, size_t size)
{
    const uint8_t *bytes = bt_cursor_bytes(payload, size);
    if (bytes)
        memcpy(to, bytes, size);
}

static const char *take_padded_text(struct bt_cursor *payload)
{
    const char *text = bt_cursor_text(payload);
    if (strlen(text) > BT_WIRE_LONGEST_TEXT)
        bt_cursor_fail(payload);
    bt_cursor_seek(payload, (payload->position + 7) / 8 * 8);
    return text;
}

static bool parse_sample(struct bt_cursor *payload, struct bt_agent_record *record)
{
    const struct bt_wire_sample *header = (const void *)bt_cursor_bytes(payload, sizeof *header);
    record->sample.header = header;
    record->sample.stack_size = bt_cursor_remaining(payload);
    record->sample.stack = bt_cursor_bytes(payload, record->sample.stack_size);
    return header && is_duration(header->weight) && is_duration(header->cpu_time);
}

static bool parse_payload(struct bt_cursor *payload, struct bt_agent_record *record)
{
    switch (record->type) {
    case BT_WIRE_THREAD:
        record->thread = (struct bt_wire_thread){0};
        take(payload, &record->thread, sizeof record->thread);
        record->thread.name[sizeof record->thread.name - 1] = 0;
        return record->thread.tid > 0 && record->thread.tid <= INT32_MAX &&
               is_duration(record->thread.started);
    case BT_WIRE_THREAD_END:
        record->cpu_time = payload->size ? (int64_t)bt_cursor_u64(payload) : 0;
        return is_duration(record->cpu_time);
    case BT_WIRE_NAME:
        record->name.line = (uint32_t)bt_cursor_u64(payload);
        record->name.text = take_padded_text(payload);
        record->name.file = take_padded_text(payload);
        return true;
    case BT_WIRE_FRAME:
        record->frame = (struct bt_wire_frame){0};
        take(payload, &record->frame, sizeof record->frame);
        return (record->frame.duration == -1 || is_duration(record->frame.duration)) &&
               is_duration(record->frame.presenting) && is_duration(record->frame.cpu_time);
    case BT_WIRE_COUNTER:
        record->value = bt_cursor_double(payload);
        return true;
    case BT_WIRE_MARK:
        record->text.size = payload->size;
        record->text.bytes = (const char *)bt_cursor_bytes(payload, payload->size);
        return payload->size <= BT_WIRE_LONGEST_TEXT;
    case BT_WIRE_SAMPLE:
        return parse_sample(payload, record);
    default:
        return false;
    }
}

size_t bt_agent_record_parse_payload(const uint64_t *words, size_t count,
                                     struct bt_agent_record *record)
{
    if (words[1] > (BT_AGENT_LONGEST_RECORD - 2) * sizeof *words)
        return BT_AGENT_RECORD_DAMAGED;
    size_t size = bt_wire_words((uint32_t)words[1]);
    if (size > count)
        return BT_AGENT_RECORD_CUT;
    struct bt_cursor payload = bt_cursor_over(words + 2, (size_t)words[1]);
    bool is_sound = parse_payload(&payload, record);
    return is_sound && !payload.failed && !bt_cursor_remaining(&payload) ? size
                                                                         : BT_AGENT_RECORD_DAMAGED;
}
