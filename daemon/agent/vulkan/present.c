/* Makes a frame of each vkQueuePresentKHR. */
#include "daemon/agent/frames.h"
#include "daemon/agent/vulkan/timing.h"

BT_VK_DECLARE(QueuePresentKHR, bt_vk_queue_present);

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_queue_present(VkQueue queue, const VkPresentInfoKHR *request)
{
    const struct bt_vk_device *device = bt_vk_device_of(queue);
    if (device->implements_gl && bt_presents_by_gl())
        return device->next.QueuePresentKHR(queue, request);
    int64_t began = bt_present_begin(false);
    VkResult result = device->next.QueuePresentKHR(queue, request);
    bt_present_end(began);
    bt_vk_collect(device);
    return result;
}
