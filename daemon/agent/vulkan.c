/* The Vulkan layer, which makes a frame of each vkQueuePresentKHR. The loader finds it through
 * vulkan_layer.json. */
#include "daemon/agent/agent.h"
#include "daemon/agent/frames.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

/* What the next layer does for one instance or device. */
struct chain {
    struct chain *next;
    const void *key;
    VkInstance instance;
    PFN_vkGetInstanceProcAddr get_instance_address;
    PFN_vkGetDeviceProcAddr get_device_address;
    PFN_vkQueuePresentKHR present;
    PFN_vkCreateGraphicsPipelines create_graphics;
    PFN_vkCreateComputePipelines create_compute;
    PFN_vkVoidFunction destroy;
    bool implements_gl;
};

static pthread_mutex_t chains_lock = PTHREAD_MUTEX_INITIALIZER;
static struct chain *chains;

/* A handle begins with the loader's dispatch table, which a queue shares with its device and a
 * physical device with its instance. */
static const void *key_of(const void *handle)
{
    return *(const void *const *)handle;
}

static void add_chain(struct chain *chain, const void *handle)
{
    chain->key = key_of(handle);
    pthread_mutex_lock(&chains_lock);
    chain->next = chains;
    chains = chain;
    pthread_mutex_unlock(&chains_lock);
}

/* A copy; all zeros for a handle that is not known. */
static struct chain find_chain(const void *handle, bool removes)
{
    struct chain found = {0};
    pthread_mutex_lock(&chains_lock);
    for (struct chain **link = &chains; handle && *link; link = &(*link)->next) {
        if ((*link)->key != key_of(handle))
            continue;
        found = **link;
        if (removes) {
            free(*link);
            *link = found.next;
        }
        break;
    }
    pthread_mutex_unlock(&chains_lock);
    return found;
}

/* The loader's structs for instances and for devices begin alike. */
static void *find_link_info(const void *first, VkStructureType type)
{
    const VkLayerInstanceCreateInfo *info = first;
    while (info && (info->sType != type || info->function != VK_LAYER_LINK_INFO))
        info = info->pNext;
    return (void *)info;
}

/* These present each of GL's frames through Vulkan, and may do so later and on another thread. */
static bool implements_gl(const VkApplicationInfo *application)
{
    const char *engine = application ? application->pEngineName : NULL;
    return engine && (strcmp(engine, "mesa zink") == 0 || strcmp(engine, "ANGLE") == 0);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *request,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *instance)
{
    VkLayerInstanceCreateInfo *info =
        find_link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    struct chain *chain = info ? calloc(1, sizeof *chain) : NULL;
    if (!chain)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetInstanceProcAddr get = info->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    info->u.pLayerInfo = info->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(request, allocator, instance);
    if (result != VK_SUCCESS) {
        free(chain);
        return result;
    }
    chain->instance = *instance;
    chain->implements_gl = implements_gl(request->pApplicationInfo);
    chain->get_instance_address = get;
    chain->destroy = get(*instance, "vkDestroyInstance");
    add_chain(chain, *instance);
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                                    const VkDeviceCreateInfo *request,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkDevice *device)
{
    VkLayerDeviceCreateInfo *info =
        find_link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    struct chain *chain = info ? calloc(1, sizeof *chain) : NULL;
    if (!chain)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink *link = info->u.pLayerInfo;
    info->u.pLayerInfo = link->pNext;
    PFN_vkGetDeviceProcAddr get = link->pfnNextGetDeviceProcAddr;
    struct chain parent = find_chain(physical, false);
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(parent.instance, "vkCreateDevice");
    VkResult result = create(physical, request, allocator, device);
    if (result != VK_SUCCESS) {
        free(chain);
        return result;
    }
    chain->get_device_address = get;
    chain->implements_gl = parent.implements_gl;
    chain->present = (PFN_vkQueuePresentKHR)get(*device, "vkQueuePresentKHR");
    chain->create_graphics =
        (PFN_vkCreateGraphicsPipelines)get(*device, "vkCreateGraphicsPipelines");
    chain->create_compute = (PFN_vkCreateComputePipelines)get(*device, "vkCreateComputePipelines");
    chain->destroy = get(*device, "vkDestroyDevice");
    add_chain(chain, *device);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance instance,
                                                   const VkAllocationCallbacks *allocator)
{
    PFN_vkDestroyInstance destroy = (PFN_vkDestroyInstance)find_chain(instance, true).destroy;
    if (destroy)
        destroy(instance, allocator);
}

static VKAPI_ATTR void VKAPI_CALL destroy_device(VkDevice device,
                                                 const VkAllocationCallbacks *allocator)
{
    PFN_vkDestroyDevice destroy = (PFN_vkDestroyDevice)find_chain(device, true).destroy;
    if (destroy)
        destroy(device, allocator);
}

static VKAPI_ATTR VkResult VKAPI_CALL queue_present(VkQueue queue, const VkPresentInfoKHR *request)
{
    struct chain chain = find_chain(queue, false);
    if (!chain.present)
        return VK_ERROR_DEVICE_LOST;
    if (chain.implements_gl && bt_presents_by_gl())
        return chain.present(queue, request);
    int64_t began = bt_present_begin(false);
    VkResult result = chain.present(queue, request);
    bt_present_end(began);
    return result;
}

/* These are only there to be on the stack while shaders are compiled, since a driver seldom has
 * symbols. They are exported so that stripping keeps their names. */
#define DEFINE_CREATE_PIPELINES(Kind, create)                                                      \
    BT_EXPORT __typeof__(vkCreate##Kind##Pipelines) backtrail_vkCreate##Kind##Pipelines;           \
    VKAPI_ATTR VkResult VKAPI_CALL backtrail_vkCreate##Kind##Pipelines(                            \
        VkDevice device, VkPipelineCache cache, uint32_t count,                                    \
        const Vk##Kind##PipelineCreateInfo *requests, const VkAllocationCallbacks *allocator,      \
        VkPipeline *pipelines)                                                                     \
    {                                                                                              \
        struct chain chain = find_chain(device, false);                                            \
        if (!chain.create)                                                                         \
            return VK_ERROR_INITIALIZATION_FAILED;                                                 \
        VkResult result = chain.create(device, cache, count, requests, allocator, pipelines);      \
        __asm__ volatile(""); /* no tail call */                                                   \
        return result;                                                                             \
    }
DEFINE_CREATE_PIPELINES(Graphics, create_graphics)
DEFINE_CREATE_PIPELINES(Compute, create_compute)

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_address(VkInstance instance,
                                                                     const char *name);
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_address(VkDevice device,
                                                                   const char *name);

static PFN_vkVoidFunction own_function(const char *name)
{
    static const struct {
        const char *name;
        PFN_vkVoidFunction function;
    } functions[] = {
        {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_instance_address},
        {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)get_device_address},
        {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
        {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
        {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
        {"vkDestroyDevice", (PFN_vkVoidFunction)destroy_device},
        {"vkQueuePresentKHR", (PFN_vkVoidFunction)queue_present},
        {"vkCreateGraphicsPipelines", (PFN_vkVoidFunction)backtrail_vkCreateGraphicsPipelines},
        {"vkCreateComputePipelines", (PFN_vkVoidFunction)backtrail_vkCreateComputePipelines},
    };
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++)
        if (strcmp(name, functions[i].name) == 0)
            return functions[i].function;
    return NULL;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_address(VkInstance instance,
                                                                     const char *name)
{
    PFN_vkVoidFunction own = own_function(name);
    if (own)
        return own;
    PFN_vkGetInstanceProcAddr get = find_chain(instance, false).get_instance_address;
    return get ? get(instance, name) : NULL;
}

/* What the device lacks must stay NULL: programs test for extensions that way. */
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_address(VkDevice device,
                                                                   const char *name)
{
    PFN_vkGetDeviceProcAddr get = find_chain(device, false).get_device_address;
    PFN_vkVoidFunction next = get ? get(device, name) : NULL, own = own_function(name);
    return next && own ? own : next;
}

/* Under a name of its own: being preloaded, the usual one could be taken for another layer's. */
BT_EXPORT VKAPI_ATTR VkResult VKAPI_CALL
backtrail_negotiate_layer(VkNegotiateLayerInterface *offer);

VKAPI_ATTR VkResult VKAPI_CALL backtrail_negotiate_layer(VkNegotiateLayerInterface *offer)
{
    if (offer->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    offer->loaderLayerInterfaceVersion = 2;
    offer->pfnGetInstanceProcAddr = get_instance_address;
    offer->pfnGetDeviceProcAddr = get_device_address;
    offer->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
