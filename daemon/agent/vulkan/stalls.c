/* The wrappers of Vulkan's calls that can stall a frame. */
#include "daemon/agent/stalls.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/vulkan/timing.h"

#define LIST(...) __VA_ARGS__

/* These also name the call in a stack, since a driver seldom has symbols. They are exported so that
 * stripping keeps their names. */
#define DEFINE_STALL(name, Handle, parameters, arguments)                                          \
    BT_EXPORT BT_VK_DECLARE(name, backtrail_vk##name);                                             \
    VKAPI_ATTR VkResult VKAPI_CALL backtrail_vk##name(Handle handle LIST parameters)               \
    {                                                                                              \
        struct bt_stall stall;                                                                     \
        bt_stall_begin(&stall, "vk" #name);                                                        \
        VkResult result = bt_vk_device_of(handle)->next.name(handle LIST arguments);               \
        bt_stall_end(&stall);                                                                      \
        bt_vk_collect(bt_vk_device_of(handle));                                                    \
        return result;                                                                             \
    }

#define DEFINE_CREATE_PIPELINES(Kind)                                                              \
    DEFINE_STALL(Create##Kind##Pipelines, VkDevice,                                                \
                 (, VkPipelineCache cache, uint32_t count,                                         \
                  const Vk##Kind##PipelineCreateInfo *requests,                                    \
                  const VkAllocationCallbacks *allocator, VkPipeline *pipelines),                  \
                 (, cache, count, requests, allocator, pipelines))

/* clang-format off */
DEFINE_CREATE_PIPELINES(Graphics)
DEFINE_CREATE_PIPELINES(Compute)
DEFINE_STALL(CreateRayTracingPipelinesKHR, VkDevice,
             (, VkDeferredOperationKHR deferred, VkPipelineCache cache, uint32_t count,
              const VkRayTracingPipelineCreateInfoKHR *requests,
              const VkAllocationCallbacks *allocator, VkPipeline *pipelines),
             (, deferred, cache, count, requests, allocator, pipelines))
DEFINE_STALL(CreateShaderModule, VkDevice,
             (, const VkShaderModuleCreateInfo *request, const VkAllocationCallbacks *allocator,
              VkShaderModule *module),
             (, request, allocator, module))

DEFINE_STALL(WaitForFences, VkDevice,
             (, uint32_t count, const VkFence *fences, VkBool32 wants_all, uint64_t timeout),
             (, count, fences, wants_all, timeout))
DEFINE_STALL(WaitSemaphores, VkDevice,
             (, const VkSemaphoreWaitInfo *request, uint64_t timeout), (, request, timeout))
DEFINE_STALL(WaitSemaphoresKHR, VkDevice,
             (, const VkSemaphoreWaitInfo *request, uint64_t timeout), (, request, timeout))
DEFINE_STALL(QueueWaitIdle, VkQueue, (), ())
DEFINE_STALL(DeviceWaitIdle, VkDevice, (), ())
DEFINE_STALL(GetQueryPoolResults, VkDevice,
             (, VkQueryPool pool, uint32_t first, uint32_t count, size_t size, void *results,
              VkDeviceSize stride, VkQueryResultFlags flags),
             (, pool, first, count, size, results, stride, flags))

DEFINE_STALL(AcquireNextImageKHR, VkDevice,
             (, VkSwapchainKHR swapchain, uint64_t timeout, VkSemaphore semaphore, VkFence fence,
              uint32_t *index),
             (, swapchain, timeout, semaphore, fence, index))
DEFINE_STALL(AcquireNextImage2KHR, VkDevice,
             (, const VkAcquireNextImageInfoKHR *request, uint32_t *index), (, request, index))
DEFINE_STALL(WaitForPresentKHR, VkDevice,
             (, VkSwapchainKHR swapchain, uint64_t id, uint64_t timeout),
             (, swapchain, id, timeout))
/* clang-format on */
