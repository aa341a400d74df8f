/* A Vulkan layer that makes lavapipe, whose clock is the CPU's, look like other GPUs. It serves one
 * device, and goes by these variables:
 *
 *   GPU_PERIOD, GPU_BITS  what it states; its ticks wrap 50 ms after the first
 *   GPU_SPEED             of its clock, against what it states
 *   GPU_CALIBRATES        0 hides VK_EXT_calibrated_timestamps
 *   GPU_QUEUES            2 adds a second queue
 *   GPU_LOSES             every so many presents, the swapchain is out of date
 *   GPU_LOG               a file for each timestamp, as its true time and its ticks
 */
#include "tests/workloads/scenario.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <vulkan/vk_layer.h>

static PFN_vkGetInstanceProcAddr next_of_instance;
static PFN_vkGetDeviceProcAddr next_of_device;
static VkDevice the_device;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

#define NEXT(name) ((PFN_##name)next_of_device(the_device, #name))
/* Once the instance is made, the loader answers with the first layer's function, not the next's. */
#define KEPT(X)                                                                                    \
    X(vkGetPhysicalDeviceProperties)                                                               \
    X(vkGetPhysicalDeviceQueueFamilyProperties)                                                    \
    X(vkEnumerateDeviceExtensionProperties) X(vkCreateDevice)
#define DECLARE(name) static PFN_##name next_##name;
#define KEEP(name) next_##name = (PFN_##name)next_of_instance(*instance, #name);
KEPT(DECLARE)
#define LOCKED(call)                                                                               \
    ({                                                                                             \
        pthread_mutex_lock(&lock);                                                                 \
        VkResult result_ = call;                                                                   \
        pthread_mutex_unlock(&lock);                                                               \
        result_;                                                                                   \
    })

static double setting(const char *name, double usual)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : usual;
}

/* ---- The clock ---- */

static uint64_t to_ticks(uint64_t time)
{
    static uint64_t wraps_at;
    if (!wraps_at)
        wraps_at = time + 50000000;
    double ticks = (double)(int64_t)(time - wraps_at) * setting("GPU_SPEED", 1) /
                   (float)setting("GPU_PERIOD", 1);
    return (uint64_t)llround(ticks) & UINT64_MAX >> (64 - (int)setting("GPU_BITS", 64)) % 64;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *properties)
{
    next_vkGetPhysicalDeviceProperties(physical, properties);
    properties->limits.timestampPeriod = (float)setting("GPU_PERIOD", 1);
}

static void get_families(VkPhysicalDevice physical, uint32_t *count,
                         VkQueueFamilyProperties *families)
{
    next_vkGetPhysicalDeviceQueueFamilyProperties(physical, count, families);
    if (families) {
        families->timestampValidBits = (uint32_t)setting("GPU_BITS", 64);
        families->queueCount = (uint32_t)setting("GPU_QUEUES", 1);
    }
}

static VkResult list_extensions(VkPhysicalDevice physical, const char *layer, uint32_t *count,
                                VkExtensionProperties *extensions)
{
    VkResult result = next_vkEnumerateDeviceExtensionProperties(physical, layer, count, extensions);
    for (uint32_t i = 1; extensions && setting("GPU_CALIBRATES", 1) == 0 && i < *count; i++)
        if (strstr(extensions[i].extensionName, "calibrated_timestamps"))
            extensions[i] = extensions[0];
    return result;
}

static VkResult calibrate(VkDevice device, uint32_t count,
                          const VkCalibratedTimestampInfoEXT *domains, uint64_t *times,
                          uint64_t *deviation)
{
    REQUIRE(setting("GPU_CALIBRATES", 1) != 0);
    VkResult result = NEXT(vkGetCalibratedTimestampsEXT)(device, count, domains, times, deviation);
    pthread_mutex_lock(&lock);
    for (uint32_t i = 0; i < count; i++)
        if (domains[i].timeDomain == VK_TIME_DOMAIN_DEVICE_EXT)
            times[i] = to_ticks(times[i]);
    pthread_mutex_unlock(&lock);
    return result;
}

/* Results that are copied to memory are changed there, before a fence tells of them. */
static struct {
    VkBuffer buffer;
    VkDeviceMemory memory;
} bindings[256];
static size_t binding_count;
static volatile uint64_t *awaited[65536];
static size_t awaited_count;

static VkResult bind_memory(VkDevice device, VkBuffer buffer, VkDeviceMemory memory,
                            VkDeviceSize offset)
{
    pthread_mutex_lock(&lock);
    REQUIRE(binding_count < sizeof bindings / sizeof *bindings && !offset);
    bindings[binding_count].buffer = buffer;
    bindings[binding_count++].memory = memory;
    pthread_mutex_unlock(&lock);
    return NEXT(vkBindBufferMemory)(device, buffer, memory, offset);
}

static void copy_results(VkCommandBuffer commands, VkQueryPool pool, uint32_t first, uint32_t count,
                         VkBuffer buffer, VkDeviceSize offset, VkDeviceSize stride,
                         VkQueryResultFlags flags)
{
    pthread_mutex_lock(&lock);
    size_t binding = binding_count - 1;
    while (bindings[binding].buffer != buffer)
        binding--;
    /* lavapipe lets memory be mapped twice. */
    char *memory;
    REQUIRE(NEXT(vkMapMemory)(the_device, bindings[binding].memory, 0, VK_WHOLE_SIZE, 0,
                              (void **)&memory) == VK_SUCCESS);
    for (uint32_t i = 0; i < count; i++) {
        REQUIRE(awaited_count < sizeof awaited / sizeof *awaited);
        *(awaited[awaited_count++] = (void *)(memory + offset + i * stride)) = 0;
    }
    pthread_mutex_unlock(&lock);
    NEXT(vkCmdCopyQueryPoolResults)(commands, pool, first, count, buffer, offset, stride, flags);
}

static VkResult get_fence_status(VkDevice device, VkFence fence)
{
    static FILE *log;
    VkResult result = NEXT(vkGetFenceStatus)(device, fence);
    pthread_mutex_lock(&lock);
    if (!log && getenv("GPU_LOG"))
        REQUIRE((log = fopen(getenv("GPU_LOG"), "we")) && setvbuf(log, NULL, _IOLBF, 0) == 0);
    size_t left = 0;
    for (size_t i = 0; i < awaited_count; i++) {
        unsigned long long time = *awaited[i];
        if (!time) {
            awaited[left++] = awaited[i];
            continue;
        }
        unsigned long long ticks = *awaited[i] = to_ticks(time);
        if (log)
            fprintf(log, "%llu %llu\n", time, ticks);
    }
    awaited_count = left;
    pthread_mutex_unlock(&lock);
    return result;
}

/* lavapipe's waits for the whole device. */
static void get_results(void)
{
    fail_at(__LINE__, "nobody calls vkGetQueryPoolResults");
}

/* ---- Queues: the second is the first again, under another handle ---- */

static VkQueue real_queue;

static void get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    static void *second;
    NEXT(vkGetDeviceQueue)(device, family, 0, &real_queue);
    second = *(void **)device;
    *queue = index ? (VkQueue)&second : real_queue;
}

static VkResult submit(VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence)
{
    (void)queue;
    return LOCKED(NEXT(vkQueueSubmit)(real_queue, count, batches, fence));
}

static VkResult wait_until_idle(VkQueue queue)
{
    (void)queue;
    return LOCKED(NEXT(vkQueueWaitIdle)(real_queue));
}

static VkResult present(VkQueue queue, const VkPresentInfoKHR *request)
{
    static long presents;
    long loses = (long)setting("GPU_LOSES", 0);
    VkResult result = LOCKED(NEXT(vkQueuePresentKHR)(queue, request));
    return loses && ++presents % loses == 0 ? VK_ERROR_OUT_OF_DATE_KHR : result;
}

static void ignore(void)
{
}

/* ---- The loader ---- */

static void *link_info(const void *first, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *info = first;
    while (info->sType != type || info->function != VK_LAYER_LINK_INFO)
        info = info->pNext;
    return (void *)info;
}

static VkResult create_instance(const VkInstanceCreateInfo *request,
                                const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    VkLayerInstanceCreateInfo *info =
        link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    next_of_instance = info->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    info->u.pLayerInfo = info->u.pLayerInfo->pNext;
    VkResult result = ((PFN_vkCreateInstance)next_of_instance(NULL, "vkCreateInstance"))(
        request, allocator, instance);
    KEPT(KEEP)
    return result;
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *request,
                              const VkAllocationCallbacks *allocator, VkDevice *device)
{
    VkLayerDeviceCreateInfo *info =
        link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    next_of_device = info->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    info->u.pLayerInfo = info->u.pLayerInfo->pNext;
    VkDeviceQueueCreateInfo queue = *request->pQueueCreateInfos;
    VkDeviceCreateInfo changed = *request;
    queue.queueCount = 1;
    changed.pQueueCreateInfos = &queue;
    VkResult result = next_vkCreateDevice(physical, &changed, allocator, device);
    the_device = *device;
    return result;
}

PFN_vkVoidFunction odd_instance_address(VkInstance instance, const char *name);
PFN_vkVoidFunction odd_device_address(VkDevice device, const char *name);

static PFN_vkVoidFunction own_function(const char *name)
{
    static const struct {
        const char *name;
        void *function;
    } functions[] = {
        {"vkGetInstanceProcAddr", odd_instance_address},
        {"vkGetDeviceProcAddr", odd_device_address},
        {"vkCreateInstance", create_instance},
        {"vkCreateDevice", create_device},
        {"vkGetPhysicalDeviceProperties", get_properties},
        {"vkGetPhysicalDeviceQueueFamilyProperties", get_families},
        {"vkEnumerateDeviceExtensionProperties", list_extensions},
        {"vkGetCalibratedTimestampsEXT", calibrate},
        {"vkBindBufferMemory", bind_memory},
        {"vkCmdCopyQueryPoolResults", copy_results},
        {"vkGetFenceStatus", get_fence_status},
        {"vkGetQueryPoolResults", get_results},
        {"vkGetDeviceQueue", get_queue},
        {"vkQueueSubmit", submit},
        {"vkQueueWaitIdle", wait_until_idle},
        {"vkQueuePresentKHR", present},
        {"vkQueueBeginDebugUtilsLabelEXT", ignore},
        {"vkQueueEndDebugUtilsLabelEXT", ignore},
    };
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (strcmp(name, functions[i].name) == 0)
            return (PFN_vkVoidFunction)functions[i].function;
    return NULL;
}

PFN_vkVoidFunction odd_instance_address(VkInstance instance, const char *name)
{
    return own_function(name) ? own_function(name) : next_of_instance(instance, name);
}

PFN_vkVoidFunction odd_device_address(VkDevice device, const char *name)
{
    PFN_vkVoidFunction next = next_of_device(device, name);
    return next && own_function(name) ? own_function(name) : next;
}
