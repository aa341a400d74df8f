/* The Vulkan layer's dealings with the loader, which finds it through layer.json. calls.h has the
 * table of the calls that it wraps. */
#include "daemon/agent/agent.h"
#include "daemon/agent/gpu/reporter.h"
#include "daemon/agent/vulkan/timing.h"

#include <stdlib.h>
#include <string.h>

BT_VK_WRAPPED(BT_VK_DECLARE_ROW)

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

static bool has_properties_2(const VkInstanceCreateInfo *request)
{
    for (uint32_t i = 0; i < request->enabledExtensionCount; i++)
        if (strcmp(request->ppEnabledExtensionNames[i], "VK_KHR_get_physical_device_properties2") ==
            0)
            return true;
    return request->pApplicationInfo && request->pApplicationInfo->apiVersion >= VK_API_VERSION_1_1;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_instance(const VkInstanceCreateInfo *request,
                                                      const VkAllocationCallbacks *allocator,
                                                      VkInstance *handle)
{
    VkLayerInstanceCreateInfo *info =
        find_link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    struct bt_vk_instance *instance = info ? calloc(1, sizeof *instance) : NULL;
    if (!instance)
        return VK_ERROR_INITIALIZATION_FAILED;
    PFN_vkGetInstanceProcAddr get = info->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    info->u.pLayerInfo = info->u.pLayerInfo->pNext;
    VkResult result =
        ((PFN_vkCreateInstance)get(NULL, "vkCreateInstance"))(request, allocator, handle);
    if (result == VK_SUCCESS) {
        instance->handle = *handle;
        instance->implements_gl = implements_gl(request->pApplicationInfo);
        instance->has_properties_2 = has_properties_2(request);
        instance->get_address = get;
        instance->destroy = (PFN_vkDestroyInstance)get(*handle, "vkDestroyInstance");
        /* Later, the loader would answer with the first layer's functions. */
#define KEEP(name) instance->next.name = (PFN_vk##name)get(*handle, "vk" #name);
        BT_VK_MADE_OF_INSTANCE(KEEP)
        if (bt_vk_remember(*handle, instance))
            return result;
        instance->destroy(*handle, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    free(instance);
    return result;
}

static void find_next_calls(struct bt_vk_device *device)
{
#define FIND(name, ...)                                                                            \
    device->next.name = (PFN_vk##name)device->get_address(device->handle, "vk" #name);
    BT_VK_WRAPPED(FIND)
    BT_VK_WRAPPED_FOR_TIMING(FIND)
    BT_VK_ONLY_MADE(FIND)
}

static VKAPI_ATTR VkResult VKAPI_CALL create_device(VkPhysicalDevice physical,
                                                    const VkDeviceCreateInfo *request,
                                                    const VkAllocationCallbacks *allocator,
                                                    VkDevice *handle)
{
    VkLayerDeviceCreateInfo *info =
        find_link_info(request->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    const struct bt_vk_instance *instance = bt_vk_instance_of(physical);
    struct bt_vk_device *device = info && instance ? calloc(1, sizeof *device) : NULL;
    if (!device)
        return VK_ERROR_INITIALIZATION_FAILED;
    const VkLayerDeviceLink *link = info->u.pLayerInfo;
    info->u.pLayerInfo = link->pNext;
    PFN_vkCreateDevice create =
        (PFN_vkCreateDevice)link->pfnNextGetInstanceProcAddr(instance->handle, "vkCreateDevice");
    VkDeviceCreateInfo changed = *request;
    device->timing = bt_vk_timing_create(device, instance, physical, &changed);
    VkResult result = create(physical, &changed, allocator, handle);
    if (result == VK_SUCCESS) {
        device->handle = *handle;
        device->get_address = link->pfnNextGetDeviceProcAddr;
        device->implements_gl = instance->implements_gl;
        find_next_calls(device);
        if (bt_vk_remember(*handle, device))
            return result;
        device->next.DestroyDevice(*handle, allocator);
        result = VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    bt_vk_timing_destroy(device->timing);
    free(device);
    return result;
}

static VKAPI_ATTR void VKAPI_CALL destroy_instance(VkInstance handle,
                                                   const VkAllocationCallbacks *allocator)
{
    struct bt_vk_instance *instance = bt_vk_instance_of(handle);
    if (!instance)
        return;
    bt_vk_forget(handle);
    instance->destroy(handle, allocator);
    free(instance);
}

VKAPI_ATTR void VKAPI_CALL bt_vk_destroy_device(VkDevice handle,
                                                const VkAllocationCallbacks *allocator)
{
    struct bt_vk_device *device = bt_vk_device_of(handle);
    if (!device)
        return;
    bt_vk_timing_destroy(device->timing);
    bt_vk_forget(handle);
    device->next.DestroyDevice(handle, allocator);
    free(device);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_address(VkInstance handle,
                                                                     const char *name);
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_address(VkDevice handle,
                                                                   const char *name);

struct wrapper {
    const char *name;
    PFN_vkVoidFunction function;
};

#define ROW(name, wrapper) {"vk" #name, (PFN_vkVoidFunction)(wrapper)},

static const struct wrapper instance_wrappers[] = {
    {"vkGetInstanceProcAddr", (PFN_vkVoidFunction)get_instance_address},
    {"vkGetDeviceProcAddr", (PFN_vkVoidFunction)get_device_address},
    {"vkCreateInstance", (PFN_vkVoidFunction)create_instance},
    {"vkDestroyInstance", (PFN_vkVoidFunction)destroy_instance},
    {"vkCreateDevice", (PFN_vkVoidFunction)create_device},
    {0},
};
static const struct wrapper device_wrappers[] = {BT_VK_WRAPPED(ROW){0}};
static const struct wrapper timing_wrappers[] = {BT_VK_WRAPPED_FOR_TIMING(ROW){0}};

static PFN_vkVoidFunction find_wrapper(const struct wrapper *wrapper, const char *name)
{
    while (wrapper->name && strcmp(name, wrapper->name) != 0)
        wrapper++;
    return wrapper->function;
}

/* What the driver lacks must stay NULL: programs test for extensions that way. */
static PFN_vkVoidFunction wrap(PFN_vkVoidFunction next, const char *name)
{
    PFN_vkVoidFunction own = find_wrapper(instance_wrappers, name);
    if (!own)
        own = find_wrapper(device_wrappers, name);
    if (!own && bt_gpu_is_wanted())
        own = find_wrapper(timing_wrappers, name);
    return next && own ? own : next;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_instance_address(VkInstance handle,
                                                                     const char *name)
{
    PFN_vkVoidFunction own = find_wrapper(instance_wrappers, name);
    const struct bt_vk_instance *instance = own ? NULL : bt_vk_instance_of(handle);
    return instance ? wrap(instance->get_address(handle, name), name) : own;
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_address(VkDevice handle,
                                                                   const char *name)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    if (device && device->timing && device->timing->hides_calibration &&
        strcmp(name, "vkGetCalibratedTimestampsEXT") == 0)
        return NULL;
    return device ? wrap(device->get_address(handle, name), name) : NULL;
}

/* Under a name of its own: being preloaded, the usual one could be taken for another layer's. */
BT_EXPORT VKAPI_ATTR VkResult VKAPI_CALL
backtrail_negotiate_layer(VkNegotiateLayerInterface *offer);

VKAPI_ATTR VkResult VKAPI_CALL backtrail_negotiate_layer(VkNegotiateLayerInterface *offer)
{
    if (offer->loaderLayerInterfaceVersion < 2)
        return VK_ERROR_INITIALIZATION_FAILED;
    bt_agent_start();
    offer->loaderLayerInterfaceVersion = 2;
    offer->pfnGetInstanceProcAddr = get_instance_address;
    offer->pfnGetDeviceProcAddr = get_device_address;
    offer->pfnGetPhysicalDeviceProcAddr = NULL;
    return VK_SUCCESS;
}
