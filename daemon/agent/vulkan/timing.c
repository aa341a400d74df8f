#include "daemon/agent/vulkan/timing.h"

#include "daemon/agent/agent.h"
#include "daemon/agent/vulkan/commands.h"
#include "daemon/agent/vulkan/queue.h"

#include <stdlib.h>
#include <string.h>

#define CALIBRATION VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME

const void *bt_vk_find_in_chain(const void *first, VkStructureType type)
{
    const VkBaseInStructure *link = first;
    while (link && link->sType != type)
        link = link->pNext;
    return link;
}

static enum bt_wire_gpu_obstacle obstacle_to(const VkQueueFamilyProperties *family,
                                             const VkDeviceCreateInfo *request)
{
    const VkDeviceGroupDeviceCreateInfo *group =
        bt_vk_find_in_chain(request->pNext, VK_STRUCTURE_TYPE_DEVICE_GROUP_DEVICE_CREATE_INFO);
    if (group && group->physicalDeviceCount > 1)
        return BT_GPU_DEVICE_GROUP;
    /* Others can neither reset a query nor copy it. */
    if (!(family->queueFlags & (VK_QUEUE_GRAPHICS_BIT | VK_QUEUE_COMPUTE_BIT)))
        return BT_GPU_TRANSFER_ONLY;
    return family->timestampValidBits ? BT_GPU_NO_OBSTACLE : BT_GPU_NO_TIMESTAMPS;
}

static void describe_families(struct bt_vk_timing *timing, const struct bt_vk_instance *instance,
                              VkPhysicalDevice physical, const VkDeviceCreateInfo *request)
{
    VkQueueFamilyProperties families[BT_VK_MOST_FAMILIES] = {0};
    uint32_t count = 0;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, NULL);
    count = count < BT_VK_MOST_FAMILIES ? count : BT_VK_MOST_FAMILIES;
    instance->next.GetPhysicalDeviceQueueFamilyProperties(physical, &count, families);
    for (size_t i = 0; i < BT_VK_MOST_FAMILIES; i++)
        timing->families[i] =
            (struct bt_vk_family){families[i], .obstacle = obstacle_to(&families[i], request)};
    for (uint32_t i = 0; i < request->queueCreateInfoCount; i++) {
        const VkDeviceQueueCreateInfo *queues = &request->pQueueCreateInfos[i];
        if (queues->queueFamilyIndex < BT_VK_MOST_FAMILIES)
            timing->families[queues->queueFamilyIndex].queues_made += queues->queueCount;
    }
}

static bool offers_calibration(const struct bt_vk_instance *instance, VkPhysicalDevice physical)
{
    uint32_t count = 0;
    instance->next.EnumerateDeviceExtensionProperties(physical, NULL, &count, NULL);
    VkExtensionProperties *offered = calloc(count + 1, sizeof *offered);
    bool is_offered = false;
    if (offered &&
        instance->next.EnumerateDeviceExtensionProperties(physical, NULL, &count, offered) >= 0)
        for (uint32_t i = 0; i < count; i++)
            is_offered |= strcmp(offered[i].extensionName, CALIBRATION) == 0;
    free(offered);
    if (!is_offered || !instance->next.GetPhysicalDeviceCalibrateableTimeDomainsEXT)
        return false;
    VkTimeDomainEXT domains[8];
    count = sizeof domains / sizeof *domains;
    if (instance->next.GetPhysicalDeviceCalibrateableTimeDomainsEXT(physical, &count, domains) >= 0)
        for (uint32_t i = 0; i < count; i++)
            if (domains[i] == VK_TIME_DOMAIN_DEVICE_EXT)
                return true;
    return false;
}

static void ask_for_calibration(struct bt_vk_timing *timing, VkDeviceCreateInfo *request)
{
    uint32_t count = request->enabledExtensionCount;
    timing->extensions = calloc(count + 1, sizeof *timing->extensions);
    if (!timing->extensions)
        return;
    timing->is_calibrated = true;
    for (uint32_t i = 0; i < count; i++) {
        timing->extensions[i] = request->ppEnabledExtensionNames[i];
        if (strcmp(timing->extensions[i], CALIBRATION) == 0)
            return;
    }
    timing->extensions[request->enabledExtensionCount++] = CALIBRATION;
    request->ppEnabledExtensionNames = timing->extensions;
    timing->hides_calibration = true;
}

struct bt_vk_timing *bt_vk_timing_create(const struct bt_vk_device *device,
                                         const struct bt_vk_instance *instance,
                                         VkPhysicalDevice physical, VkDeviceCreateInfo *request)
{
    struct bt_vk_timing *timing = bt_gpu_is_wanted() ? calloc(1, sizeof *timing) : NULL;
    if (!timing)
        return NULL;
    VkPhysicalDeviceProperties properties;
    instance->next.GetPhysicalDeviceProperties(physical, &properties);
    instance->next.GetPhysicalDeviceMemoryProperties(physical, &timing->memory);
    timing->device = device;
    timing->period = properties.limits.timestampPeriod;
    timing->is_lavapipe = strncmp(properties.deviceName, "llvmpipe", strlen("llvmpipe")) == 0;
    timing->most_views = 1;
    pthread_mutex_init(&timing->queries.lock, NULL);
    describe_families(timing, instance, physical, request);
    if (instance->has_properties_2 && offers_calibration(instance, physical))
        ask_for_calibration(timing, request);
    if (instance->implements_gl)
        bt_gpu_times_under_gl = true;
    return timing;
}

void bt_vk_timing_destroy(struct bt_vk_timing *timing)
{
    if (!timing)
        return;
    for (struct bt_vk_queue *queue = timing->queues, *next; queue; queue = next) {
        next = queue->next;
        bt_vk_queue_destroy(queue);
    }
    bt_vk_forget_commands(timing, VK_NULL_HANDLE);
    bt_vk_handles_deinit(&timing->commands);
    bt_vk_handles_deinit(&timing->pools);
    bt_vk_queries_deinit(&timing->queries, timing->device);
    free(timing->extensions);
    free(timing);
}

void bt_vk_collect(const struct bt_vk_device *device)
{
    BT_KEEP_ERRNO;
    for (struct bt_vk_queue *queue = device->timing ? device->timing->queues : NULL; queue;
         queue = queue->next) {
        /* Whoever has it is submitting, and collects too. */
        if (pthread_mutex_trylock(&queue->lock) != 0)
            continue;
        bt_vk_queue_collect(queue);
        pthread_mutex_unlock(&queue->lock);
    }
}

static void meet_queue(struct bt_vk_timing *timing, VkQueue handle, uint32_t family, uint32_t index)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (!timing || !handle || family >= BT_VK_MOST_FAMILIES)
        return;
    pthread_mutex_lock(&lock);
    struct bt_vk_queue *queue =
        bt_vk_queue_of(timing, handle) ? NULL : bt_vk_queue_create(timing, handle, family, index);
    if (queue) {
        queue->next = timing->queues;
        timing->queues = queue;
    }
    pthread_mutex_unlock(&lock);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_get_queue(VkDevice handle, uint32_t family, uint32_t index,
                                           VkQueue *queue)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    device->next.GetDeviceQueue(handle, family, index, queue);
    meet_queue(device->timing, *queue, family, index);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_get_queue_2(VkDevice handle, const VkDeviceQueueInfo2 *request,
                                             VkQueue *queue)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    device->next.GetDeviceQueue2(handle, request, queue);
    meet_queue(device->timing, *queue, request->queueFamilyIndex, request->queueIndex);
}
