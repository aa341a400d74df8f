/* The table of a device's calls that the layer wraps, and of those that it only makes. */
#pragma once

#include <vulkan/vk_layer.h>

/* X(name without "vk", wrapper). A wrapper is handed out only if the device has the call. */
#define BT_VK_WRAPPED(X)                                                                           \
    X(DestroyDevice, bt_vk_destroy_device)                                                         \
    X(QueuePresentKHR, bt_vk_queue_present)                                                        \
    X(CreateGraphicsPipelines, backtrail_vkCreateGraphicsPipelines)                                \
    X(CreateComputePipelines, backtrail_vkCreateComputePipelines)                                  \
    X(CreateRayTracingPipelinesKHR, backtrail_vkCreateRayTracingPipelinesKHR)                      \
    X(CreateShaderModule, backtrail_vkCreateShaderModule)                                          \
    X(WaitForFences, backtrail_vkWaitForFences)                                                    \
    X(WaitSemaphores, backtrail_vkWaitSemaphores)                                                  \
    X(WaitSemaphoresKHR, backtrail_vkWaitSemaphoresKHR)                                            \
    X(QueueWaitIdle, backtrail_vkQueueWaitIdle)                                                    \
    X(DeviceWaitIdle, backtrail_vkDeviceWaitIdle)                                                  \
    X(GetQueryPoolResults, backtrail_vkGetQueryPoolResults)                                        \
    X(AcquireNextImageKHR, backtrail_vkAcquireNextImageKHR)                                        \
    X(AcquireNextImage2KHR, backtrail_vkAcquireNextImage2KHR)                                      \
    X(WaitForPresentKHR, backtrail_vkWaitForPresentKHR)

/* The same, only with --gpu. */
#define BT_VK_WRAPPED_FOR_TIMING(X)                                                                \
    X(GetDeviceQueue, bt_vk_get_queue)                                                             \
    X(GetDeviceQueue2, bt_vk_get_queue_2)                                                          \
    X(QueueSubmit, bt_vk_submit)                                                                   \
    X(QueueSubmit2, bt_vk_submit_2)                                                                \
    X(QueueSubmit2KHR, bt_vk_submit_2_khr)                                                         \
    X(QueueBeginDebugUtilsLabelEXT, bt_vk_begin_queue_label)                                       \
    X(QueueEndDebugUtilsLabelEXT, bt_vk_end_queue_label)                                           \
    X(CreateCommandPool, bt_vk_create_pool)                                                        \
    X(DestroyCommandPool, bt_vk_destroy_pool)                                                      \
    X(AllocateCommandBuffers, bt_vk_allocate_commands)                                             \
    X(FreeCommandBuffers, bt_vk_free_commands)                                                     \
    X(BeginCommandBuffer, bt_vk_begin_commands)                                                    \
    X(CmdExecuteCommands, bt_vk_execute_commands)                                                  \
    X(CmdBeginDebugUtilsLabelEXT, bt_vk_begin_label)                                               \
    X(CmdEndDebugUtilsLabelEXT, bt_vk_end_label)                                                   \
    X(CmdDebugMarkerBeginEXT, bt_vk_begin_marker)                                                  \
    X(CmdDebugMarkerEndEXT, bt_vk_end_marker)                                                      \
    X(CreateRenderPass, bt_vk_create_pass)                                                         \
    X(CmdBeginRenderPass, bt_vk_begin_pass)                                                        \
    X(CmdNextSubpass, bt_vk_next_subpass)                                                          \
    X(CmdEndRenderPass, bt_vk_end_pass)                                                            \
    X(CreateRenderPass2, bt_vk_create_pass_2)                                                      \
    X(CreateRenderPass2KHR, bt_vk_create_pass_2_khr)                                               \
    X(CmdBeginRenderPass2, bt_vk_begin_pass_2)                                                     \
    X(CmdBeginRenderPass2KHR, bt_vk_begin_pass_2_khr)                                              \
    X(CmdNextSubpass2, bt_vk_next_subpass_2)                                                       \
    X(CmdNextSubpass2KHR, bt_vk_next_subpass_2_khr)                                                \
    X(CmdEndRenderPass2, bt_vk_end_pass_2)                                                         \
    X(CmdEndRenderPass2KHR, bt_vk_end_pass_2_khr)                                                  \
    X(CmdBeginRendering, bt_vk_begin_rendering)                                                    \
    X(CmdBeginRenderingKHR, bt_vk_begin_rendering_khr)                                             \
    X(CmdEndRendering, bt_vk_end_rendering)                                                        \
    X(CmdEndRenderingKHR, bt_vk_end_rendering_khr)

#define BT_VK_ONLY_MADE(X)                                                                         \
    X(AllocateMemory)                                                                              \
    X(BindBufferMemory)                                                                            \
    X(CmdCopyQueryPoolResults)                                                                     \
    X(CmdPipelineBarrier)                                                                          \
    X(CmdResetQueryPool)                                                                           \
    X(CmdSetEvent)                                                                                 \
    X(CmdWriteTimestamp)                                                                           \
    X(CreateBuffer)                                                                                \
    X(CreateEvent)                                                                                 \
    X(CreateFence)                                                                                 \
    X(CreateQueryPool)                                                                             \
    X(DestroyBuffer)                                                                               \
    X(DestroyEvent)                                                                                \
    X(DestroyFence)                                                                                \
    X(DestroyQueryPool)                                                                            \
    X(EndCommandBuffer)                                                                            \
    X(FreeMemory)                                                                                  \
    X(GetBufferMemoryRequirements)                                                                 \
    X(GetCalibratedTimestampsEXT)                                                                  \
    X(GetFenceStatus)                                                                              \
    X(MapMemory)                                                                                   \
    X(ResetFences)

/* An instance's calls that the layer makes. */
#define BT_VK_MADE_OF_INSTANCE(X)                                                                  \
    X(EnumerateDeviceExtensionProperties)                                                          \
    X(GetPhysicalDeviceCalibrateableTimeDomainsEXT)                                                \
    X(GetPhysicalDeviceMemoryProperties)                                                           \
    X(GetPhysicalDeviceProperties)                                                                 \
    X(GetPhysicalDeviceQueueFamilyProperties)

#define BT_VK_MEMBER(name, ...) PFN_vk##name name;

struct bt_vk_instance_calls {
    BT_VK_MADE_OF_INSTANCE(BT_VK_MEMBER)
};

/* What the next layer does for each; NULL for a call that the device lacks. */
struct bt_vk_calls {
    BT_VK_WRAPPED(BT_VK_MEMBER)
    BT_VK_WRAPPED_FOR_TIMING(BT_VK_MEMBER)
    BT_VK_ONLY_MADE(BT_VK_MEMBER)
};

#define BT_VK_DECLARE(name, wrapper) __typeof__ (*(PFN_vk##name)0)(wrapper)

#define BT_VK_DECLARE_ROW(name, wrapper) BT_VK_DECLARE(name, wrapper);
BT_VK_WRAPPED_FOR_TIMING(BT_VK_DECLARE_ROW)
