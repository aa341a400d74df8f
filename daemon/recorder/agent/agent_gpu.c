#include "daemon/recorder/agent/agent_gpu.h"

#include "daemon/recorder/agent/agent_session.h"

#define MOST_QUEUES 32
/* How long a capture waits for the timestamps of a submission. */
#define GRACE (BT_SECOND / 2)

/* A program that makes device after device has left the queue that it used longest ago. */
static struct bt_gpu_queue *queue_of(struct bt_agent_process *process, uint32_t number)
{
    struct bt_gpu_queue *oldest = NULL;
    bt_array_for_each(queue, &process->gpu_queues) {
        if (queue->number == number)
            return queue;
        oldest = !oldest || queue->used_at < oldest->used_at ? queue : oldest;
    }
    struct bt_gpu_queue added = {process->session->recording, .number = number};
    if (!oldest || process->gpu_queues.count < MOST_QUEUES) {
        bt_array_push(&process->gpu_queues, added);
        return &bt_array_last(&process->gpu_queues);
    }
    bt_gpu_queue_end(oldest);
    bt_gpu_queue_deinit(oldest);
    *oldest = added;
    return oldest;
}

void bt_gpu_take(struct bt_agent_stream *stream, const struct bt_agent_record *record)
{
    bool is_submit = record->type == BT_WIRE_SUBMIT;
    struct bt_gpu_queue *queue =
        queue_of(stream->process, is_submit ? record->submit.heading.queue.number
                                            : record->timestamps.heading.queue);
    queue->used_at = record->time;
    stream->process->session->has_seen_gpu = true;
    if (is_submit)
        bt_gpu_queue_take_submit(queue, &stream->thread, record);
    else
        bt_gpu_queue_take_timestamps(queue, record);
}

void bt_gpu_settle(struct bt_agent_process *process, int64_t now)
{
    bt_array_for_each(queue, &process->gpu_queues)
        bt_gpu_queue_settle(queue, now);
}

void bt_gpu_note_awaited(struct bt_agent_session *session, int64_t now)
{
    int64_t *oldest = &session->recording->gpu_awaited;
    *oldest = 0;
    bt_array_for_each(process, &session->processes) {
        bt_array_for_each(queue, &(*process)->gpu_queues) {
            int64_t awaited = bt_gpu_queue_awaited(queue, now - GRACE);
            if (awaited && (!*oldest || awaited < *oldest))
                *oldest = awaited;
        }
    }
}

void bt_gpu_add_open(struct bt_agent_session *session, struct bt_chunk *tail)
{
    bt_array_for_each(process, &session->processes) {
        bt_array_for_each(queue, &(*process)->gpu_queues)
            bt_gpu_queue_add_open(queue, tail);
    }
    if (session->recording->options.gpu && !session->has_seen_gpu)
        bt_info_warn_of(&tail->capture->info, BT_CODE_GPU_UNTIMED, "",
                        "--gpu has seen no work for a GPU; it times Vulkan's submissions, and GL "
                        "between two swaps.");
}

void bt_gpu_end(struct bt_agent_process *process)
{
    bt_array_for_each(queue, &process->gpu_queues)
        bt_gpu_queue_end(queue);
}

void bt_gpu_deinit(struct bt_agent_process *process)
{
    bt_array_for_each(queue, &process->gpu_queues)
        bt_gpu_queue_deinit(queue);
    bt_array_deinit(&process->gpu_queues);
}
