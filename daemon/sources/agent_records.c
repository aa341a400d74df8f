#include "daemon/sources/agent_records.h"

#include "common/base/clock.h"
#include "common/base/cursor.h"
#include "common/base/memory.h"
#include "daemon/sources/gpu_records.h"

#define CENTURY (BT_SECOND * 3600 * 24 * 365 * 100)
/* Longer than any one system call. Sums of these stay far within 64 bits. */
#define LONGEST_WEIGHT (BT_SECOND * 3600)

static bool is_duration(int64_t value)
{
    return value >= 0 && value <= CENTURY;
}

static bool is_tid(int64_t value)
{
    return value > 0 && value <= INT32_MAX;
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
    if (!header)
        return false;
    record->sample.header = header;
    record->sample.chain =
        (const void *)bt_cursor_bytes(payload, 8 * (uint64_t)header->chain_count);
    record->sample.interrupted = bt_cursor_bytes(payload, header->interrupted_size);
    size_t room = bt_cursor_remaining(payload);
    record->sample.stack = bt_cursor_bytes(payload, room);
    return header->stack_size <= room && is_tid(header->tid) && is_duration(header->cpu_time) &&
           header->weight >= 0 && header->weight <= LONGEST_WEIGHT;
}

static bool parse_thread(struct bt_cursor *payload, struct bt_agent_record *record)
{
    struct bt_wire_thread *thread = &record->thread;
    *thread = (struct bt_wire_thread){0};
    if (record->type == BT_WIRE_THREAD_END && !payload->size)
        return true;
    take(payload, thread, sizeof *thread);
    thread->name[sizeof thread->name - 1] = 0;
    return is_tid(thread->tid) && is_duration(thread->started) && is_duration(thread->cpu_time) &&
           thread->obstacle < BT_OBSTACLE_END;
}

static bool parse_wait(struct bt_cursor *payload, struct bt_agent_record *record)
{
    struct bt_wire_wait *wait = &record->wait.told;
    *wait = (struct bt_wire_wait){0};
    take(payload, wait, sizeof *wait);
    record->wait.stack_size = bt_cursor_remaining(payload);
    record->wait.stack = bt_cursor_bytes(payload, record->wait.stack_size);
    return is_tid(wait->tid) && wait->kind < BT_WIRE_WAIT_KIND_END && is_duration(wait->start) &&
           is_duration(wait->end) && wait->start <= wait->end && is_duration(wait->held_since) &&
           is_duration(wait->woken) &&
           (!wait->peer ||
            (is_tid(wait->peer) && wait->start <= wait->woken && wait->woken <= wait->end));
}

static bool parse_task(struct bt_cursor *payload, struct bt_agent_record *record)
{
    struct bt_wire_task *task = &record->task.heading;
    *task = (struct bt_wire_task){0};
    take(payload, task, sizeof *task);
    size_t size = record->task.size = bt_cursor_remaining(payload);
    record->task.value = bt_cursor_bytes(payload, size);
    return task->action < BT_TASK_ACTION_END && task->value_type < BT_VALUE_TYPE_END &&
           size <= BT_WIRE_LONGEST_TEXT &&
           (task->value_type == BT_VALUE_TEXT || (size && size % sizeof(uint64_t) == 0));
}

static bool parse_payload(struct bt_cursor *payload, struct bt_agent_record *record)
{
    switch (record->type) {
    case BT_WIRE_THREAD:
    case BT_WIRE_THREAD_END:
        return parse_thread(payload, record);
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
    case BT_WIRE_MAPPINGS:
        take(payload, &record->mappings.heading, sizeof record->mappings.heading);
        record->mappings.size = bt_cursor_remaining(payload);
        record->mappings.text = (const char *)bt_cursor_bytes(payload, record->mappings.size);
        return true;
    case BT_WIRE_WAIT:
        return parse_wait(payload, record);
    case BT_WIRE_TASK:
        return parse_task(payload, record);
    case BT_WIRE_STRETCH:
        record->stretch = (struct bt_wire_stretch){0};
        take(payload, &record->stretch, sizeof record->stretch);
        return is_tid(record->stretch.tid) && is_duration(record->stretch.start) &&
               is_duration(record->stretch.end) && record->stretch.start <= record->stretch.end;
    case BT_WIRE_SUBMIT:
        return bt_parse_submit(payload, record);
    case BT_WIRE_TIMESTAMPS:
        return bt_parse_timestamps(payload, record);
    case BT_WIRE_HOLD:
        record->hold = (struct bt_wire_hold){0};
        take(payload, &record->hold, sizeof record->hold);
        return is_tid(record->hold.tid) && is_duration(record->hold.since) &&
               is_duration(record->hold.until);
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
