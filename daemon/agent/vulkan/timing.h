/* What --gpu adds to a device.
 *
 * Each batch that the program submits gets a command buffer of the layer's before it and one after
 * it (submit.c), which write timestamps. Labels write theirs in the program's own command buffers
 * (commands.c, passes.c). The buffer before resets those queries, and the one after copies them to
 * memory that is that submission's own (queue.c). So a command buffer can be submitted again at
 * once, and nobody calls vkGetQueryPoolResults, which in lavapipe waits for the whole device.
 */
#pragma once

#include "daemon/agent/gpu/wire.h"
#include "daemon/agent/vulkan/handles.h"
#include "daemon/agent/vulkan/objects.h"
#include "daemon/agent/vulkan/queries.h"

struct bt_vk_family {
    VkQueueFamilyProperties properties;
    uint32_t queues_made;
    enum bt_wire_gpu_obstacle obstacle;
};

#define BT_VK_MOST_FAMILIES 16

struct bt_vk_timing {
    const struct bt_vk_device *device;
    VkPhysicalDeviceMemoryProperties memory;
    double period;
    bool is_lavapipe;
    bool is_calibrated;
    bool hides_calibration; /* the program did not ask for that extension */
    struct bt_vk_family families[BT_VK_MOST_FAMILIES];
    const char **extensions;

    _Atomic(struct bt_vk_queue *) queues; /* a list that only grows */
    struct bt_vk_queries queries;
    struct bt_vk_handles pools;    /* of struct bt_vk_pool */
    struct bt_vk_handles commands; /* of struct bt_vk_commands */
    _Atomic uint32_t most_views;   /* of any render pass so far */
    atomic_bool suspends_rendering;
};

/* Before a device is made. Changes `*request`, which then points into the result, to ask for
 * calibrated timestamps too. NULL without --gpu, or when memory ran out. */
struct bt_vk_timing *bt_vk_timing_create(const struct bt_vk_device *device,
                                         const struct bt_vk_instance *instance,
                                         VkPhysicalDevice physical, VkDeviceCreateInfo *request);

/* Before the device is destroyed, or when it could not be made. NULL is ignored. */
void bt_vk_timing_destroy(struct bt_vk_timing *timing);

/* Reports the submissions that the GPU has finished, and waits for none. Any thread may call it at
 * any time, with or without --gpu. */
void bt_vk_collect(const struct bt_vk_device *device);

/* The first in a chain of pNext that has this type, or NULL. */
const void *bt_vk_find_in_chain(const void *first, VkStructureType type);
