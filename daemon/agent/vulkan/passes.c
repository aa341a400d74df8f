/* Follows render passes, which decide where a timestamp may go and how many queries it takes. */
#include "daemon/agent/vulkan/commands.h"

void bt_vk_note_views(struct bt_vk_timing *timing, uint32_t mask)
{
    uint32_t views = (uint32_t)__builtin_popcount(mask), most = timing ? timing->most_views : views;
    while (views > most && !atomic_compare_exchange_weak(&timing->most_views, &most, views)) {
    }
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_create_pass(VkDevice handle,
                                                 const VkRenderPassCreateInfo *request,
                                                 const VkAllocationCallbacks *allocator,
                                                 VkRenderPass *made)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    const VkRenderPassMultiviewCreateInfo *views =
        bt_vk_find_in_chain(request->pNext, VK_STRUCTURE_TYPE_RENDER_PASS_MULTIVIEW_CREATE_INFO);
    for (uint32_t i = 0; views && i < views->subpassCount; i++)
        bt_vk_note_views(device->timing, views->pViewMasks[i]);
    return device->next.CreateRenderPass(handle, request, allocator, made);
}

static const struct bt_vk_calls *move_to(VkCommandBuffer handle, enum bt_vk_place place)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_commands *commands = bt_vk_commands_of(device, handle);
    if (commands)
        commands->place = place;
    return &device->next;
}

static const struct bt_vk_calls *enter_subpass(VkCommandBuffer handle, VkSubpassContents contents)
{
    return move_to(handle, contents == VK_SUBPASS_CONTENTS_INLINE ? BT_VK_IN_PASS : BT_VK_CLOSED);
}

static const struct bt_vk_calls *enter_rendering(VkCommandBuffer handle,
                                                 const VkRenderingInfo *request)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_commands *commands = bt_vk_commands_of(device, handle);
    if (!commands)
        return &device->next;
    bt_vk_note_views(device->timing, request->viewMask);
    if (request->flags & (VK_RENDERING_SUSPENDING_BIT | VK_RENDERING_RESUMING_BIT))
        device->timing->suspends_rendering = true;
    commands->will_suspend = request->flags & VK_RENDERING_SUSPENDING_BIT;
    commands->place = request->flags & VK_RENDERING_CONTENTS_SECONDARY_COMMAND_BUFFERS_BIT
                          ? BT_VK_CLOSED
                          : BT_VK_IN_PASS;
    return &device->next;
}

static const struct bt_vk_calls *leave_rendering(VkCommandBuffer handle)
{
    const struct bt_vk_commands *commands = bt_vk_commands_of(bt_vk_device_of(handle), handle);
    return move_to(handle, commands && commands->will_suspend ? BT_VK_CLOSED : BT_VK_AFTER_PASS);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_begin_pass(VkCommandBuffer handle,
                                            const VkRenderPassBeginInfo *request,
                                            VkSubpassContents contents)
{
    enter_subpass(handle, contents)->CmdBeginRenderPass(handle, request, contents);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_next_subpass(VkCommandBuffer handle, VkSubpassContents contents)
{
    enter_subpass(handle, contents)->CmdNextSubpass(handle, contents);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_end_pass(VkCommandBuffer handle)
{
    move_to(handle, BT_VK_AFTER_PASS)->CmdEndRenderPass(handle);
}

/* The calls that came as extensions, under either name. */
#define DEFINE_LATER_CALLS(suffix, KHR)                                                            \
    VKAPI_ATTR VkResult VKAPI_CALL bt_vk_create_pass_2##suffix(                                    \
        VkDevice handle, const VkRenderPassCreateInfo2 *request,                                   \
        const VkAllocationCallbacks *allocator, VkRenderPass *made)                                \
    {                                                                                              \
        const struct bt_vk_device *device = bt_vk_device_of(handle);                               \
        for (uint32_t i = 0; i < request->subpassCount; i++)                                       \
            bt_vk_note_views(device->timing, request->pSubpasses[i].viewMask);                     \
        return device->next.CreateRenderPass2##KHR(handle, request, allocator, made);              \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_begin_pass_2##suffix(VkCommandBuffer handle,                  \
                                                          const VkRenderPassBeginInfo *request,    \
                                                          const VkSubpassBeginInfo *subpass)       \
    {                                                                                              \
        enter_subpass(handle, subpass->contents)                                                   \
            ->CmdBeginRenderPass2##KHR(handle, request, subpass);                                  \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_next_subpass_2##suffix(                                       \
        VkCommandBuffer handle, const VkSubpassBeginInfo *subpass, const VkSubpassEndInfo *ended)  \
    {                                                                                              \
        enter_subpass(handle, subpass->contents)->CmdNextSubpass2##KHR(handle, subpass, ended);    \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_end_pass_2##suffix(VkCommandBuffer handle,                    \
                                                        const VkSubpassEndInfo *ended)             \
    {                                                                                              \
        move_to(handle, BT_VK_AFTER_PASS)->CmdEndRenderPass2##KHR(handle, ended);                  \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_begin_rendering##suffix(VkCommandBuffer handle,               \
                                                             const VkRenderingInfo *request)       \
    {                                                                                              \
        enter_rendering(handle, request)->CmdBeginRendering##KHR(handle, request);                 \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_end_rendering##suffix(VkCommandBuffer handle)                 \
    {                                                                                              \
        leave_rendering(handle)->CmdEndRendering##KHR(handle);                                     \
    }
DEFINE_LATER_CALLS(, )
DEFINE_LATER_CALLS(_khr, KHR)
