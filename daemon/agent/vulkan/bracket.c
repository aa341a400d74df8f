#include "daemon/agent/vulkan/bracket.h"

#include "daemon/agent/vulkan/commands.h"

/* Queries in a row, which take one command. */
struct query_run {
    uint32_t first;
    uint32_t count;
};

struct bracket {
    struct bt_vk_queue *queue;
    struct bt_vk_timing *timing;
    const struct bt_vk_calls *next;
    struct bt_vk_batch *batch;
    VkCommandBuffer own; /* the one that is being recorded; NULL after a failure */
    uint32_t own_count;
    struct query_run to_reset;
    uint32_t words_copied; /* of the submission's labels */
    uint32_t results;      /* so far */
};

static bool extend(struct query_run *run, uint32_t first, uint32_t count)
{
    if (!run->count || first != run->first + run->count || first % BT_VK_POOL_QUERIES == 0)
        return false;
    run->count += count;
    return true;
}

/* Records the run so far, unless this continues it. */
static void reset(struct bracket *bracket, uint32_t first, uint32_t count)
{
    struct query_run *run = &bracket->to_reset;
    if (count && extend(run, first, count))
        return;
    if (run->count && bracket->own)
        bracket->next->CmdResetQueryPool(
            bracket->own, BT_VK_QUERY(&bracket->timing->queries, run->first), run->count);
    *run = (struct query_run){first, count};
}

static void copy(const struct bracket *bracket, struct query_run run, uint32_t result)
{
    if (run.count && bracket->own)
        bracket->next->CmdCopyQueryPoolResults(
            bracket->own, BT_VK_QUERY(&bracket->timing->queries, run.first), run.count,
            bracket->queue->buffer, (bracket->batch->first_result + result) * sizeof(uint64_t),
            sizeof(uint64_t), VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

/* Only queries that were written: the copy would wait for any other for ever. */
static void copy_labels(struct bracket *bracket)
{
    const struct bt_labels *record = &bracket->batch->submission.record;
    struct bt_labels fresh = {record->words + bracket->words_copied,
                              .count = record->count - bracket->words_copied};
    struct query_run run = {0};
    bt_for_each_label(word, &fresh) {
        if (!word->label.queries || extend(&run, word->label.query, 1))
            continue;
        copy(bracket, run, bracket->results);
        bracket->results += run.count;
        run = (struct query_run){word->label.query, 1};
    }
    copy(bracket, run, bracket->results);
    bracket->results += run.count;
    bracket->words_copied = record->count;
}

static void end_own(struct bracket *bracket)
{
    reset(bracket, 0, 0);
    if (bracket->own && bracket->next->EndCommandBuffer(bracket->own) < 0)
        bracket->own = NULL;
}

static VkCommandBuffer next_own(struct bracket *bracket)
{
    end_own(bracket);
    if (bracket->own)
        bracket->own =
            bt_vk_queue_begin_commands(bracket->queue, bracket->batch, bracket->own_count++);
    return bracket->own;
}

static bool writes_again(const struct bt_vk_commands *commands, const VkCommandBuffer *first,
                         const VkCommandBuffer *own)
{
    if (!commands->is_simultaneous || !commands->loan.block)
        return false;
    while (*first != *own)
        first++;
    return first != own;
}

static uint32_t most_timestamps(const struct bt_vk_device *device, const VkCommandBuffer *program,
                                uint32_t count)
{
    uint32_t most = 2;
    for (uint32_t i = 0; i < count && most < BT_WIRE_MOST_TIMESTAMPS; i++) {
        const struct bt_vk_commands *commands = bt_vk_commands_of(device, program[i]);
        most += commands ? commands->labels.count : 0;
    }
    return most < BT_WIRE_MOST_TIMESTAMPS ? most : BT_WIRE_MOST_TIMESTAMPS;
}

static void start(struct bracket *bracket)
{
    struct bt_vk_batch *batch = bracket->batch;
    bt_gpu_begin(&bracket->queue->reporter, &batch->submission, &bracket->queue->own_labels.list);
    if (bracket->queue->own_labels.left_out)
        batch->submission.flags |= BT_SUBMIT_LACKS_LABELS;
    bracket->words_copied = batch->submission.record.count;
    if (batch->submission.record.count)
        bracket->own = bt_vk_queue_begin_commands(bracket->queue, batch, bracket->own_count++);
    reset(bracket, batch->query, 2);
    reset(bracket, 0, 0);
    if (!bracket->own)
        return;
    bt_vk_write_timestamp(bracket->timing, bracket->own, batch->query);
    /* Or lavapipe would take the timestamp only after drawing what follows. */
    if (bracket->queue->flush)
        bracket->next->CmdSetEvent(bracket->own, bracket->queue->flush,
                                   VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT);
}

static void finish(struct bracket *bracket)
{
    uint32_t start = bracket->batch->query;
    bt_vk_write_timestamp(bracket->timing, bracket->own, start + 1);
    copy(bracket, (struct query_run){start, 2}, 0);
    copy_labels(bracket);
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                               .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    bracket->next->CmdPipelineBarrier(bracket->own, VK_PIPELINE_STAGE_TRANSFER_BIT,
                                      VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0, NULL, 0, NULL);
    end_own(bracket);
}

uint32_t bt_vk_bracket(struct bt_vk_queue *queue, const VkCommandBuffer *program, uint32_t count,
                       VkCommandBuffer *bracketed)
{
    const struct bt_vk_device *device = queue->timing->device;
    struct bt_vk_batch *last = queue->newest;
    struct bracket bracket = {queue, queue->timing, &device->next,
                              bt_vk_queue_take(queue, most_timestamps(device, program, count)),
                              .results = 2};
    if (!bracket.batch) {
        bt_vk_pass_over(queue, program, count);
        return 0;
    }
    struct bt_gpu_submission *submission = &bracket.batch->submission;
    start(&bracket);
    uint32_t total = 0;
    bracketed[total++] = bracket.own;
    for (uint32_t i = 0, since = 0; i < count; bracketed[total++] = program[i++]) {
        const struct bt_vk_commands *commands = bt_vk_commands_of(device, program[i]);
        if (!commands)
            continue;
        if (writes_again(commands, program + since, program + i)) {
            bracketed[total++] = next_own(&bracket);
            copy_labels(&bracket);
            since = i;
        }
        submission->flags |= commands->lacks_labels ? BT_SUBMIT_LACKS_LABELS : 0;
        bt_for_each_label(word, &commands->labels) {
            if (word->label.queries)
                reset(&bracket, word->label.query, word->label.queries);
            bt_gpu_add_label(&queue->reporter, submission, word->label, bt_label_text(word));
        }
    }
    bracketed[total++] = next_own(&bracket);
    if (bracket.own)
        finish(&bracket);
    if (bracket.own)
        return total;
    /* Memory ran out, and one of the layer's command buffers may be half recorded. */
    queue->reporter.queue.obstacle = BT_GPU_NO_MEMORY;
    bt_vk_queue_take_back(queue, last);
    return 0;
}

void bt_vk_pass_over(struct bt_vk_queue *queue, const VkCommandBuffer *program, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const struct bt_vk_commands *commands =
            bt_vk_commands_of(queue->timing->device, program[i]);
        if (!commands)
            continue;
        bt_for_each_label(word, &commands->labels)
            bt_open_labels_follow(&queue->reporter.open, word->label, bt_label_text(word), true);
    }
}
