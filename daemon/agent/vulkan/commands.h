/* The labels in the program's command buffers, and their timestamps. */
#pragma once

#include "daemon/agent/gpu/labels.h"
#include "daemon/agent/vulkan/timing.h"

/* Where the next command would go. */
enum bt_vk_place {
    BT_VK_AT_START, /* before any render pass, which may be one that resumes another */
    BT_VK_AFTER_PASS,
    BT_VK_IN_PASS,
    BT_VK_CLOSED, /* no timestamp may go here: in a subpass for secondaries, or a suspended pass */
};

struct bt_vk_commands {
    struct bt_vk_handle handle;
    _Alignas(8) _Atomic uint64_t pool;
    uint32_t family;
    bool is_secondary;
    bool has_timestamps; /* its pool allows them */

    /* Since it was last begun. */
    bool is_simultaneous;
    bool will_suspend;
    enum bt_vk_place place;
    struct bt_labels labels; /* with those of its secondaries */
    uint32_t dropped;        /* labels that are open, and found no room */
    bool lacks_labels;
    struct bt_vk_loan loan;
};

/* NULL without --gpu, or when memory had run out. */
static inline struct bt_vk_commands *bt_vk_commands_of(const struct bt_vk_device *device,
                                                       VkCommandBuffer handle)
{
    return device->timing ? bt_vk_handles_find(&device->timing->commands, (uintptr_t)handle) : NULL;
}

/* Those of a pool; with VK_NULL_HANDLE, all. */
void bt_vk_forget_commands(struct bt_vk_timing *timing, VkCommandPool pool);

void bt_vk_write_timestamp(const struct bt_vk_timing *timing, VkCommandBuffer handle,
                           uint32_t query);

/* Takes note of a render pass with this mask of views. */
void bt_vk_note_views(struct bt_vk_timing *timing, uint32_t mask);
