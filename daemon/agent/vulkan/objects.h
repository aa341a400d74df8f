/* The layer's state for each instance and device. */
#pragma once

#include "daemon/agent/vulkan/calls.h"

#include <stdatomic.h>
#include <stdbool.h>

struct bt_vk_instance {
    VkInstance handle;
    PFN_vkGetInstanceProcAddr get_address;
    PFN_vkDestroyInstance destroy;
    struct bt_vk_instance_calls next;
    bool implements_gl;    /* Zink or ANGLE */
    bool has_properties_2; /* which calibrated timestamps depend on */
};

struct bt_vk_device {
    VkDevice handle;
    PFN_vkGetDeviceProcAddr get_address;
    struct bt_vk_calls next;
    bool implements_gl;
    struct bt_vk_timing *timing; /* NULL without --gpu */
};

/* False when memory ran out. `state` stays the caller's. */
bool bt_vk_remember(const void *handle, void *state);
void bt_vk_forget(const void *handle);

/* These take no lock. They give NULL for a handle that was not made through the layer, which the
 * loader never passes to a wrapper. */

/* Of an instance or a physical device. */
struct bt_vk_instance *bt_vk_instance_of(const void *handle);
/* Of a device, a queue or a command buffer. */
struct bt_vk_device *bt_vk_device_of(const void *handle);
