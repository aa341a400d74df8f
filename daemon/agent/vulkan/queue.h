/* A queue that is timed: the layer's own command buffers, fences and memory for the batches that
 * are under way. Hold its lock for the functions that follow `bt_vk_queue_of`. */
#pragma once

#include "daemon/agent/gpu/reporter.h"
#include "daemon/agent/vulkan/timing.h"

/* What one of the program's batches needs. It is used again once that has finished. */
struct bt_vk_batch {
    struct bt_vk_batch *next;
    VkCommandBuffer *commands; /* made as they are needed */
    uint32_t command_count;
    VkFence fence;
    bool is_fenced; /* otherwise it finishes with the next that is */
    struct bt_vk_loan loan;
    uint32_t query; /* for the start; the next is for the end */
    struct bt_gpu_submission submission;
    uint32_t serial;
    uint32_t first_result; /* in the queue's memory */
    uint32_t room;         /* that it takes there */
};

struct bt_vk_queue {
    struct bt_vk_queue *next;
    struct bt_vk_timing *timing;
    VkQueue handle;
    pthread_mutex_t lock;
    struct bt_gpu_reporter reporter;
    struct bt_open_labels own_labels; /* the queue's, as opposed to its command buffers' */

    VkCommandPool pool;
    VkEvent flush; /* of lavapipe, which setting an event flushes; else VK_NULL_HANDLE */
    VkBuffer buffer;
    VkDeviceMemory memory;
    const uint64_t *results; /* a ring; NULL until the first batch */
    uint32_t results_end, results_used;

    struct bt_vk_batch *oldest, *newest; /* under way */
    struct bt_vk_batch *spare;
    uint32_t batch_count;
    bool
        is_broken; /* a fence failed, so nothing that is under way will be known to have finished */
    struct bt_labels scratch;
};

/* NULL when memory ran out. */
struct bt_vk_queue *bt_vk_queue_create(struct bt_vk_timing *timing, VkQueue handle, uint32_t family,
                                       uint32_t index);
void bt_vk_queue_destroy(struct bt_vk_queue *queue);

/* NULL for one that is not known, and for no `timing`. */
struct bt_vk_queue *bt_vk_queue_of(const struct bt_vk_timing *timing, VkQueue handle);

/* A batch with room for so many timestamps, which counts as under way from now on. NULL when too
 * many are, or the queue has an obstacle. */
struct bt_vk_batch *bt_vk_queue_take(struct bt_vk_queue *queue, uint32_t timestamps);

/* Takes back the batches behind `last`, which were never submitted; with NULL, all. */
void bt_vk_queue_take_back(struct bt_vk_queue *queue, struct bt_vk_batch *last);

/* The batch's command buffer of that number, begun; ask for them in order. NULL on failure. */
VkCommandBuffer bt_vk_queue_begin_commands(struct bt_vk_queue *queue, struct bt_vk_batch *batch,
                                           uint32_t number);

/* Reports the batches that have finished. */
void bt_vk_queue_collect(struct bt_vk_queue *queue);
