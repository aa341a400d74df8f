/* Puts the layer's command buffers around those of one of the program's batches. */
#pragma once

#include "daemon/agent/vulkan/queue.h"

/* Writes the command buffers to submit to `bracketed`, and returns how many: at most three times
 * `count`. The queue's newest batch is then this one. Returns 0
 * when it cannot be timed. Hold the queue's lock. */
uint32_t bt_vk_bracket(struct bt_vk_queue *queue, const VkCommandBuffer *program, uint32_t count,
                       VkCommandBuffer *bracketed);

/* For a batch that is not timed: takes note of the labels that it leaves open. */
void bt_vk_pass_over(struct bt_vk_queue *queue, const VkCommandBuffer *program, uint32_t count);
