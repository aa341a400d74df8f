#include "daemon/recorder/agent/agent_tasks.h"

#include "daemon/recorder/agent/agent_session.h"

#include <stdio.h>

static struct bt_zone_value value_of(struct bt_agent_stream *stream,
                                     const struct bt_agent_record *record)
{
    struct bt_zone_name *key = bt_zones_name_in(stream, record->slot);
    struct bt_zone_value value = bt_value_of(key->text, record);
    bt_zone_name_release(key);
    return value;
}

static void add_mark(struct bt_agent_stream *stream, struct bt_chunk *chunk, struct bt_event mark)
{
    struct bt_series series = {.kind = BT_TRACK_MARKS, .depth = mark.mark};
    mark.time = stream->time = BT_MAX(stream->time, mark.time);
    bt_chunk_add(chunk, bt_chunk_track(chunk, &stream->thread, &series), &mark);
}

static void take_lone_value(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_chunk *chunk =
        bt_ring_chunk(&stream->process->session->recording->ring, BT_QUEUE_MARKS);
    BT_CLEANUP(bt_value_deinit) struct bt_zone_value value = value_of(stream, record);
    struct bt_event mark = {record->time, .text = bt_add_string(chunk->capture, value.key),
                            .mark = BT_MARK_TEXT};
    mark.arguments = bt_value_add_to(&value, chunk->capture, 0);
    add_mark(stream, chunk, mark);
}

/* Nothing is remembered of a flow: a reader joins its marks. An id means something else in each
 * process, so each has its own offset. */
static void take_flow(struct bt_agent_stream *stream, const struct bt_agent_record *record,
                      enum bt_flow_part part)
{
    const struct bt_agent_process *process = stream->process;
    uint64_t flow = record->task.heading.id +
                    bt_hash_combine((uint64_t)process->pid, (uint64_t)process->hello.identity);
    add_mark(stream, bt_ring_chunk(&process->session->recording->ring, BT_QUEUE_ZONES),
             (struct bt_event){record->time, .value = part, .mark = BT_MARK_FLOW, .flow = flow});
}

static void take_thread_name(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    struct bt_recording *recording = stream->process->session->recording;
    BT_CLEANUP(bt_value_deinit) struct bt_zone_value name = bt_value_of("", record);
    const char *label = name.text ? name.text : "";
    struct bt_live_thread *thread = bt_find_thread(recording, stream->thread.tid);
    if (thread && thread->identity.serial == stream->thread.serial) {
        bt_label_thread(recording, thread, label);
        stream->thread = thread->identity;
        return;
    }
    snprintf(stream->thread.label, sizeof stream->thread.label, "%s", label);
    stream->thread.revision++;
    bt_chunk_thread(bt_ring_chunk(&recording->ring, BT_QUEUE_MAIN), &stream->thread);
}

void bt_tasks_take(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    switch ((enum bt_wire_task_action)record->task.heading.action) {
    case BT_TASK_ZONE_VALUE:
        bt_zones_give_value(stream, record->task.heading.id, value_of(stream, record));
        break;
    case BT_TASK_MARK_VALUE:
        take_lone_value(stream, record);
        break;
    case BT_TASK_ASYNC_BEGIN:
    case BT_TASK_ASYNC_VALUE:
    case BT_TASK_ASYNC_END:
        bt_async_take(stream, record);
        break;
    case BT_TASK_FLOW_BEGIN:
        take_flow(stream, record, BT_FLOW_BEGIN);
        break;
    case BT_TASK_FLOW_STEP:
        take_flow(stream, record, BT_FLOW_STEP);
        break;
    case BT_TASK_FLOW_END:
        take_flow(stream, record, BT_FLOW_END);
        break;
    case BT_TASK_THREAD_NAME:
        take_thread_name(stream, record);
        break;
    case BT_TASK_ACTION_END:
        break;
    }
}
