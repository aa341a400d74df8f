#include "daemon/agent/vulkan/queue.h"

#include "common/base/clock.h"

#include <stdlib.h>
#include <string.h>

#define MOST_BATCHES 1024
#define RESULTS (32 * BT_WIRE_MOST_TIMESTAMPS)

struct bt_vk_queue *bt_vk_queue_create(struct bt_vk_timing *timing, VkQueue handle, uint32_t family,
                                       uint32_t index)
{
    struct bt_vk_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    const VkQueueFamilyProperties *properties = &timing->families[family].properties;
    queue->timing = timing;
    queue->handle = handle;
    pthread_mutex_init(&queue->lock, NULL);
    queue->reporter.queue = (struct bt_wire_gpu_queue){
        .period = timing->period,
        .family = (uint16_t)family,
        .index = (uint16_t)index,
        .bits = (uint16_t)properties->timestampValidBits,
        .work = (properties->queueFlags & VK_QUEUE_GRAPHICS_BIT ? BT_WORK_GRAPHICS : 0) |
                (properties->queueFlags & VK_QUEUE_COMPUTE_BIT ? BT_WORK_COMPUTE : 0),
        .obstacle = timing->families[family].obstacle,
    };
    return queue;
}

struct bt_vk_queue *bt_vk_queue_of(const struct bt_vk_timing *timing, VkQueue handle)
{
    struct bt_vk_queue *queue = timing ? timing->queues : NULL;
    while (queue && queue->handle != handle)
        queue = queue->next;
    return queue;
}

/* ---- Making and freeing ---- */

/* VK_MAX_MEMORY_TYPES for none. */
static uint32_t choose_memory(const VkPhysicalDeviceMemoryProperties *memory, uint32_t allowed)
{
    const VkMemoryPropertyFlags needed =
        VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    uint32_t chosen = VK_MAX_MEMORY_TYPES;
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        VkMemoryPropertyFlags flags = memory->memoryTypes[i].propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed)
            continue;
        if (flags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT)
            return i;
        chosen = i < chosen ? i : chosen;
    }
    return chosen;
}

/* A call that fails may leave anything in its output. */
#define MAKE(call, request, made)                                                                  \
    (device->next.call(device->handle, request, NULL, made) >= 0 ||                                \
     (*(made) = VK_NULL_HANDLE, false))

static bool make_results(struct bt_vk_queue *queue)
{
    const struct bt_vk_device *device = queue->timing->device;
    VkCommandPoolCreateInfo pool = {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = queue->reporter.queue.family};
    VkBufferCreateInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = sizeof(uint64_t[RESULTS]),
                                 .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkEventCreateInfo event = {.sType = VK_STRUCTURE_TYPE_EVENT_CREATE_INFO};
    if (!MAKE(CreateCommandPool, &pool, &queue->pool) ||
        (queue->timing->is_lavapipe && !MAKE(CreateEvent, &event, &queue->flush)) ||
        !MAKE(CreateBuffer, &buffer, &queue->buffer))
        return false;
    VkMemoryRequirements needs;
    device->next.GetBufferMemoryRequirements(device->handle, queue->buffer, &needs);
    VkMemoryAllocateInfo memory = {
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory(&queue->timing->memory, needs.memoryTypeBits)};
    void *mapped;
    if (memory.memoryTypeIndex == VK_MAX_MEMORY_TYPES ||
        !MAKE(AllocateMemory, &memory, &queue->memory) ||
        device->next.BindBufferMemory(device->handle, queue->buffer, queue->memory, 0) < 0 ||
        device->next.MapMemory(device->handle, queue->memory, 0, VK_WHOLE_SIZE, 0, &mapped) < 0)
        return false;
    queue->results = mapped;
    return true;
}

static void destroy_batches(struct bt_vk_queue *queue, struct bt_vk_batch *batch)
{
    const struct bt_vk_device *device = queue->timing->device;
    for (struct bt_vk_batch *next; batch; batch = next) {
        next = batch->next;
        device->next.DestroyFence(device->handle, batch->fence, NULL);
        bt_vk_queries_give_back(&queue->timing->queries, &batch->loan);
        bt_labels_deinit(&batch->submission.record);
        free(batch->commands);
        free(batch);
    }
}

static struct bt_vk_batch *create_batch(struct bt_vk_queue *queue)
{
    struct bt_vk_timing *timing = queue->timing;
    const struct bt_vk_device *device = timing->device;
    struct bt_vk_batch *batch = queue->batch_count < MOST_BATCHES ? calloc(1, sizeof *batch) : NULL;
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    if (batch && MAKE(CreateFence, &fence, &batch->fence) &&
        bt_vk_queries_take(&timing->queries, device, &batch->loan, 2, &batch->query)) {
        queue->batch_count++;
        return batch;
    }
    destroy_batches(queue, batch);
    return NULL;
}

void bt_vk_queue_destroy(struct bt_vk_queue *queue)
{
    const struct bt_vk_device *device = queue->timing->device;
    /* The program's own work has finished, and the layer's last fence follows it at once. */
    if (queue->newest && !queue->is_broken)
        device->next.WaitForFences(device->handle, 1, &queue->newest->fence, true, BT_SECOND);
    bt_vk_queue_collect(queue);
    destroy_batches(queue, queue->oldest);
    destroy_batches(queue, queue->spare);
    device->next.DestroyCommandPool(device->handle, queue->pool, NULL);
    device->next.DestroyEvent(device->handle, queue->flush, NULL);
    device->next.DestroyBuffer(device->handle, queue->buffer, NULL);
    device->next.FreeMemory(device->handle, queue->memory, NULL);
    bt_labels_deinit(&queue->reporter.open.list);
    bt_labels_deinit(&queue->own_labels.list);
    bt_labels_deinit(&queue->scratch);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

/* ---- Batches ---- */

struct bt_vk_batch *bt_vk_queue_take(struct bt_vk_queue *queue, uint32_t timestamps)
{
    if (!queue->reporter.queue.obstacle && !queue->results && !make_results(queue))
        queue->reporter.queue.obstacle = BT_GPU_NO_MEMORY;
    if (queue->reporter.queue.obstacle || queue->is_broken)
        return NULL;
    /* A batch's results lie in one piece. */
    uint32_t skipped = queue->results_end + timestamps > RESULTS ? RESULTS - queue->results_end : 0;
    if (queue->results_used + skipped + timestamps > RESULTS)
        return NULL;
    struct bt_vk_batch *batch = queue->spare ? queue->spare : create_batch(queue);
    if (!batch)
        return NULL;
    queue->spare = batch->next;
    batch->next = NULL;
    batch->is_fenced = false;
    batch->first_result = (queue->results_end + skipped) % RESULTS;
    batch->room = skipped + timestamps;
    queue->results_end = (queue->results_end + batch->room) % RESULTS;
    queue->results_used += batch->room;
    *(queue->newest ? &queue->newest->next : &queue->oldest) = batch;
    queue->newest = batch;
    return batch;
}

static void put_aside(struct bt_vk_queue *queue, struct bt_vk_batch *batch)
{
    queue->results_used -= batch->room;
    batch->next = queue->spare;
    queue->spare = batch;
}

void bt_vk_queue_take_back(struct bt_vk_queue *queue, struct bt_vk_batch *last)
{
    struct bt_vk_batch **link = last ? &last->next : &queue->oldest;
    while (*link) {
        struct bt_vk_batch *batch = *link;
        *link = batch->next;
        queue->results_end = (queue->results_end + RESULTS - batch->room) % RESULTS;
        put_aside(queue, batch);
    }
    queue->newest = last;
}

VkCommandBuffer bt_vk_queue_begin_commands(struct bt_vk_queue *queue, struct bt_vk_batch *batch,
                                           uint32_t number)
{
    const struct bt_vk_device *device = queue->timing->device;
    if (number == batch->command_count) {
        VkCommandBuffer *grown = realloc(batch->commands, (number + 1) * sizeof(VkCommandBuffer));
        VkCommandBufferAllocateInfo request = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                               .commandPool = queue->pool, .commandBufferCount = 1};
        batch->commands = grown ? grown : batch->commands;
        if (!grown || device->next.AllocateCommandBuffers(device->handle, &request, grown + number))
            return NULL;
        /* The loader does this for the program's, and the layers below go by it. */
        memcpy(grown[batch->command_count++], device->handle, sizeof(void *));
    }
    VkCommandBuffer commands = batch->commands[number];
    VkCommandBufferBeginInfo begin = {VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    return device->next.BeginCommandBuffer(commands, &begin) >= 0 ? commands : NULL;
}

static struct bt_gpu_calibration calibrate(struct bt_vk_queue *queue)
{
    const struct bt_vk_device *device = queue->timing->device;
    if (!queue->timing->is_calibrated || !device->next.GetCalibratedTimestampsEXT ||
        !bt_gpu_wants_calibration(&queue->reporter))
        return (struct bt_gpu_calibration){0};
    VkCalibratedTimestampInfoEXT request = {VK_STRUCTURE_TYPE_CALIBRATED_TIMESTAMP_INFO_EXT,
                                            .timeDomain = VK_TIME_DOMAIN_DEVICE_EXT};
    uint64_t ticks, deviation;
    int64_t asked = bt_now();
    if (device->next.GetCalibratedTimestampsEXT(device->handle, 1, &request, &ticks, &deviation))
        return (struct bt_gpu_calibration){0};
    return (struct bt_gpu_calibration){asked, bt_now(), ticks};
}

static void report(struct bt_vk_queue *queue, const struct bt_vk_batch *batch)
{
    uint32_t count = 2 + batch->submission.timestamps;
    if (!bt_labels_reserve(&queue->scratch, BT_GPU_HEADING_WORDS + count))
        return;
    memcpy(queue->scratch.words + BT_GPU_HEADING_WORDS, queue->results + batch->first_result,
           count * sizeof *queue->results);
    bt_gpu_report_timestamps(&queue->reporter, batch->serial, calibrate(queue),
                             queue->scratch.words, count);
}

void bt_vk_queue_collect(struct bt_vk_queue *queue)
{
    const struct bt_vk_device *device = queue->timing->device;
    while (queue->oldest && !queue->is_broken) {
        struct bt_vk_batch *fenced = queue->oldest, *batch;
        while (!fenced->is_fenced)
            fenced = fenced->next;
        if (device->next.GetFenceStatus(device->handle, fenced->fence) != VK_SUCCESS)
            return;
        queue->is_broken = device->next.ResetFences(device->handle, 1, &fenced->fence) < 0;
        do {
            batch = queue->oldest;
            queue->oldest = batch->next;
            report(queue, batch);
            put_aside(queue, batch);
        } while (batch != fenced);
        if (!queue->oldest)
            queue->newest = NULL;
    }
}
