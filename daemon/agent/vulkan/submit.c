/* Times each batch of vkQueueSubmit and vkQueueSubmit2, and follows a queue's own labels. */
#include "common/base/clock.h"
#include "daemon/agent/agent.h"
#include "daemon/agent/vulkan/bracket.h"

#include <stdlib.h>

/* One call of the program's. */
struct submit_call {
    struct bt_vk_queue *queue;
    enum bt_wire_submit_call call;
    int64_t began;
    struct bt_vk_batch *last; /* of the calls before */
    uint32_t untimed;         /* batches */
    void *memory;
    VkCommandBuffer *handles; /* in that: room for four of each of its command buffers */
};

/* False leaves the call as it is. `size` is for the caller's own use, at `memory`. */
static bool begin(struct submit_call *call, const struct bt_vk_device *device, VkQueue handle,
                  size_t size, size_t commands)
{
    call->began = bt_now();
    call->queue = commands ? bt_vk_queue_of(device->timing, handle) : NULL;
    if (!call->queue || (device->implements_gl && bt_gpu_prefers_gl))
        return false;
    call->memory = malloc(size + 4 * commands * sizeof(VkCommandBuffer));
    if (!call->memory)
        return false;
    call->handles = (void *)((char *)call->memory + size);
    pthread_mutex_lock(&call->queue->lock);
    bt_vk_queue_collect(call->queue);
    call->last = call->queue->newest;
    return true;
}

/* Returns how many command buffers are at `call->handles`; 0 leaves the batch as it is. */
static uint32_t bracket(struct submit_call *call, const VkCommandBuffer *program, uint32_t count,
                        bool is_possible, bool waits)
{
    uint32_t total = 0;
    if (count && is_possible)
        total = bt_vk_bracket(call->queue, program, count, call->handles);
    else
        bt_vk_pass_over(call->queue, program, count);
    if (total && waits)
        call->queue->newest->submission.flags |= BT_SUBMIT_WAITS;
    call->untimed += count && !total;
    return total;
}

static bool has_timed(const struct submit_call *call)
{
    return call->queue->newest != call->last;
}

/* The program's fence stays with the program's call. Where it has none, the layer's goes there. */
static VkFence fence_for(const struct submit_call *call, VkFence program)
{
    return program || !has_timed(call) ? program : call->queue->newest->fence;
}

static void end(struct submit_call *call, VkFence program, VkResult result)
{
    BT_KEEP_ERRNO;
    struct bt_vk_queue *queue = call->queue;
    if (result != VK_SUCCESS) {
        bt_vk_queue_take_back(queue, call->last);
        queue->is_broken |= result == VK_ERROR_DEVICE_LOST;
    }
    if (has_timed(call)) {
        queue->newest->is_fenced = true;
        queue->is_broken |= program && queue->timing->device->next.QueueSubmit(
                                           queue->handle, 0, NULL, queue->newest->fence) < 0;
    }
    for (struct bt_vk_batch *batch = call->last ? call->last->next : queue->oldest; batch;
         batch = batch->next)
        batch->serial =
            bt_gpu_report_submit(&queue->reporter, &batch->submission, call->call, call->began);
    for (uint32_t i = 0; i < call->untimed; i++)
        bt_gpu_report_submit(&queue->reporter, NULL, call->call, call->began);
    pthread_mutex_unlock(&queue->lock);
    free(call->memory);
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_submit(VkQueue handle, uint32_t count,
                                            const VkSubmitInfo *program, VkFence fence)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct submit_call call = {.call = BT_SUBMIT_VULKAN};
    size_t commands = 0;
    for (uint32_t i = 0; i < count; i++)
        commands += program[i].commandBufferCount;
    if (!begin(&call, device, handle, count * sizeof *program, commands))
        return device->next.QueueSubmit(handle, count, program, fence);
    VkSubmitInfo *batches = call.memory;
    for (uint32_t i = 0; i < count; i++) {
        VkSubmitInfo *batch = &batches[i];
        *batch = program[i];
        const VkProtectedSubmitInfo *protection =
            bt_vk_find_in_chain(batch->pNext, VK_STRUCTURE_TYPE_PROTECTED_SUBMIT_INFO);
        /* The second has a mask for each command buffer. */
        bool is_possible =
            !(protection && protection->protectedSubmit) &&
            !bt_vk_find_in_chain(batch->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_SUBMIT_INFO);
        uint32_t total = bracket(&call, batch->pCommandBuffers, batch->commandBufferCount,
                                 is_possible, batch->waitSemaphoreCount);
        if (!total)
            continue;
        batch->pCommandBuffers = call.handles;
        batch->commandBufferCount = total;
        call.handles += total;
    }
    VkResult result = device->next.QueueSubmit(handle, count, batches, fence_for(&call, fence));
    end(&call, fence, result);
    return result;
}

/* Returns how many of `described` it has used. */
static uint32_t bracket_2(struct submit_call *call, VkSubmitInfo2 *batch,
                          VkCommandBufferSubmitInfo *described)
{
    const VkCommandBufferSubmitInfo *next = batch->pCommandBufferInfos;
    uint32_t count = batch->commandBufferInfoCount, taken = 0;
    VkCommandBuffer *program = call->handles + 3 * (size_t)count;
    for (uint32_t i = 0; i < count; i++)
        program[i] = next[i].commandBuffer;
    uint32_t total = bracket(call, program, count, !(batch->flags & VK_SUBMIT_PROTECTED_BIT),
                             batch->waitSemaphoreInfoCount);
    if (!total)
        return 0;
    for (uint32_t i = 0; i < total; i++) {
        VkCommandBufferSubmitInfo own = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_SUBMIT_INFO,
                                         .commandBuffer = call->handles[i]};
        described[i] = taken < count && own.commandBuffer == program[taken] ? next[taken++] : own;
    }
    batch->pCommandBufferInfos = described;
    batch->commandBufferInfoCount = total;
    return total;
}

static VkResult submit_2(PFN_vkQueueSubmit2 next, VkQueue handle, uint32_t count,
                         const VkSubmitInfo2 *program, VkFence fence)
{
    struct submit_call call = {.call = BT_SUBMIT_VULKAN_2};
    size_t commands = 0;
    for (uint32_t i = 0; i < count; i++)
        commands += program[i].commandBufferInfoCount;
    if (!begin(&call, bt_vk_device_of(handle), handle,
               count * sizeof *program + 3 * commands * sizeof *program->pCommandBufferInfos,
               commands))
        return next(handle, count, program, fence);
    VkSubmitInfo2 *batches = call.memory;
    VkCommandBufferSubmitInfo *described = (void *)(batches + count);
    for (uint32_t i = 0; i < count; i++) {
        batches[i] = program[i];
        described += bracket_2(&call, &batches[i], described);
    }
    VkResult result = next(handle, count, batches, fence_for(&call, fence));
    end(&call, fence, result);
    return result;
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_submit_2(VkQueue handle, uint32_t count,
                                              const VkSubmitInfo2 *program, VkFence fence)
{
    return submit_2(bt_vk_device_of(handle)->next.QueueSubmit2, handle, count, program, fence);
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_submit_2_khr(VkQueue handle, uint32_t count,
                                                  const VkSubmitInfo2 *program, VkFence fence)
{
    return submit_2(bt_vk_device_of(handle)->next.QueueSubmit2KHR, handle, count, program, fence);
}

/* ---- A queue's labels, which name whole batches ---- */

/* Only the thread that may submit touches them, so they need no lock. */
static const struct bt_vk_calls *follow_label(VkQueue handle, enum bt_wire_label_kind kind,
                                              const char *text)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_queue *queue = bt_vk_queue_of(device->timing, handle);
    struct bt_wire_label label = {(uint8_t)kind, .length = bt_label_length(text, SIZE_MAX)};
    if (queue)
        bt_open_labels_follow(&queue->own_labels, label, text, true);
    return &device->next;
}

VKAPI_ATTR void VKAPI_CALL bt_vk_begin_queue_label(VkQueue handle,
                                                   const VkDebugUtilsLabelEXT *label)
{
    const struct bt_vk_calls *next = follow_label(handle, BT_LABEL_BEGIN, label->pLabelName);
    if (next->QueueBeginDebugUtilsLabelEXT)
        next->QueueBeginDebugUtilsLabelEXT(handle, label);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_end_queue_label(VkQueue handle)
{
    const struct bt_vk_calls *next = follow_label(handle, BT_LABEL_END, NULL);
    if (next->QueueEndDebugUtilsLabelEXT)
        next->QueueEndDebugUtilsLabelEXT(handle);
}
