#include "daemon/agent/vulkan/commands.h"

struct bt_vk_pool {
    struct bt_vk_handle handle;
    uint32_t family;
    bool has_timestamps;
};

/* ---- The lives of pools and command buffers ---- */

static void forget(struct bt_vk_timing *timing, struct bt_vk_commands *commands)
{
    bt_vk_queries_give_back(&timing->queries, &commands->loan);
    bt_labels_deinit(&commands->labels);
    commands->pool = 0;
    commands->handle.key = 0;
}

void bt_vk_forget_commands(struct bt_vk_timing *timing, VkCommandPool pool)
{
    for (size_t i = 0; i < BT_VK_BUCKETS; i++) {
        for (struct bt_vk_handle *state = timing->commands.buckets[i]; state; state = state->next) {
            struct bt_vk_commands *commands = (struct bt_vk_commands *)state;
            if (!pool || commands->pool == (uint64_t)pool)
                forget(timing, commands);
        }
    }
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_create_pool(VkDevice handle,
                                                 const VkCommandPoolCreateInfo *request,
                                                 const VkAllocationCallbacks *allocator,
                                                 VkCommandPool *made)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    VkResult result = device->next.CreateCommandPool(handle, request, allocator, made);
    uint32_t family = request->queueFamilyIndex;
    struct bt_vk_pool *pool =
        result == VK_SUCCESS && device->timing && family < BT_VK_MOST_FAMILIES
            ? bt_vk_handles_add(&device->timing->pools, (uint64_t)*made, sizeof *pool)
            : NULL;
    if (pool) {
        pool->family = family;
        pool->has_timestamps = !device->timing->families[family].obstacle &&
                               !(request->flags & VK_COMMAND_POOL_CREATE_PROTECTED_BIT);
    }
    return result;
}

VKAPI_ATTR void VKAPI_CALL bt_vk_destroy_pool(VkDevice handle, VkCommandPool destroyed,
                                              const VkAllocationCallbacks *allocator)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_pool *pool =
        device->timing ? bt_vk_handles_find(&device->timing->pools, (uint64_t)destroyed) : NULL;
    if (pool) {
        bt_vk_forget_commands(device->timing, destroyed);
        pool->handle.key = 0;
    }
    device->next.DestroyCommandPool(handle, destroyed, allocator);
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_allocate_commands(VkDevice handle,
                                                       const VkCommandBufferAllocateInfo *request,
                                                       VkCommandBuffer *made)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    VkResult result = device->next.AllocateCommandBuffers(handle, request, made);
    const struct bt_vk_pool *pool =
        result == VK_SUCCESS && device->timing
            ? bt_vk_handles_find(&device->timing->pools, (uint64_t)request->commandPool)
            : NULL;
    for (uint32_t i = 0; pool && i < request->commandBufferCount; i++) {
        struct bt_vk_commands *commands =
            bt_vk_handles_add(&device->timing->commands, (uintptr_t)made[i], sizeof *commands);
        if (!commands)
            continue;
        commands->pool = (uint64_t)request->commandPool;
        commands->family = pool->family;
        commands->is_secondary = request->level == VK_COMMAND_BUFFER_LEVEL_SECONDARY;
        commands->has_timestamps = pool->has_timestamps;
    }
    return result;
}

VKAPI_ATTR void VKAPI_CALL bt_vk_free_commands(VkDevice handle, VkCommandPool pool, uint32_t count,
                                               const VkCommandBuffer *freed)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    for (uint32_t i = 0; i < count; i++) {
        struct bt_vk_commands *commands = bt_vk_commands_of(device, freed[i]);
        if (commands)
            forget(device->timing, commands);
    }
    device->next.FreeCommandBuffers(handle, pool, count, freed);
}

static void begin(struct bt_vk_timing *timing, struct bt_vk_commands *commands,
                  const VkCommandBufferBeginInfo *request)
{
    bt_vk_queries_give_back(&timing->queries, &commands->loan);
    commands->labels.count = commands->dropped = 0;
    commands->lacks_labels = commands->will_suspend = false;
    commands->is_simultaneous = request->flags & VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT;
    commands->place = BT_VK_AT_START;
    if (!commands->is_secondary ||
        !(request->flags & VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT))
        return;
    commands->place = BT_VK_IN_PASS;
    const VkCommandBufferInheritanceRenderingInfo *rendering =
        bt_vk_find_in_chain(request->pInheritanceInfo->pNext,
                            VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_RENDERING_INFO);
    if (rendering)
        bt_vk_note_views(timing, rendering->viewMask);
}

VKAPI_ATTR VkResult VKAPI_CALL bt_vk_begin_commands(VkCommandBuffer handle,
                                                    const VkCommandBufferBeginInfo *request)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_commands *commands = bt_vk_commands_of(device, handle);
    if (commands)
        begin(device->timing, commands, request);
    return device->next.BeginCommandBuffer(handle, request);
}

/* ---- Labels ---- */

/* At the last stage, a timestamp waits for the semaphores of its batch and for earlier work, and
 * holds nothing up. lavapipe keeps that order at any stage, and at the last it flushes first. */
void bt_vk_write_timestamp(const struct bt_vk_timing *timing, VkCommandBuffer handle,
                           uint32_t query)
{
    VkPipelineStageFlagBits stage = timing->is_lavapipe ? VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT
                                                        : VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT;
    timing->device->next.CmdWriteTimestamp(handle, stage, BT_VK_QUERY(&timing->queries, query));
}

static bool may_write_timestamp(const struct bt_vk_timing *timing,
                                const struct bt_vk_commands *commands)
{
    /* A query must be reset between two writes. There is no place for that between two runs of a
     * secondary, on two queues, or within a suspended pass. */
    if (commands->is_simultaneous && (commands->is_secondary || timing->suspends_rendering ||
                                      timing->families[commands->family].queues_made > 1))
        return false;
    return commands->has_timestamps && commands->place != BT_VK_CLOSED &&
           !(commands->place == BT_VK_AT_START && timing->suspends_rendering);
}

static void add_label(const struct bt_vk_device *device, VkCommandBuffer handle,
                      enum bt_wire_label_kind kind, const char *text)
{
    struct bt_vk_timing *timing = device->timing;
    struct bt_vk_commands *commands = bt_vk_commands_of(device, handle);
    if (!commands)
        return;
    struct bt_wire_label label = {(uint8_t)kind, .length = bt_label_length(text, SIZE_MAX)};
    /* A beginning keeps room for ends. */
    uint32_t words = bt_wire_label_words(label) + (kind == BT_LABEL_BEGIN ? 256 : 0);
    if (commands->dropped || !bt_labels_reserve(&commands->labels, words)) {
        commands->lacks_labels = true;
        if (kind == BT_LABEL_BEGIN)
            commands->dropped++;
        else if (commands->dropped)
            commands->dropped--;
        return;
    }
    /* With multiview, a timestamp takes a query for each view. */
    uint32_t views = commands->place == BT_VK_IN_PASS ? timing->most_views : 1;
    uint32_t count = timing->is_lavapipe ? 2 * views : views;
    if (may_write_timestamp(timing, commands) &&
        bt_vk_queries_take(&timing->queries, device, &commands->loan, count, &label.query)) {
        label.queries = (uint8_t)count;
        bt_vk_write_timestamp(timing, handle, label.query);
        /* lavapipe holds a timestamp back until it has drawn what follows. Within a render pass,
         * only a second one can push it out. */
        if (timing->is_lavapipe)
            device->next.CmdWriteTimestamp(handle, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                           BT_VK_QUERY(&timing->queries, label.query + views));
    }
    bt_labels_add(&commands->labels, label, text);
}

#define DEFINE_LABELS(wrapper, Begin, End, Label, text)                                            \
    VKAPI_ATTR void VKAPI_CALL bt_vk_begin_##wrapper(VkCommandBuffer handle, const Label *label)   \
    {                                                                                              \
        const struct bt_vk_device *device = bt_vk_device_of(handle);                               \
        if (device->next.Begin)                                                                    \
            device->next.Begin(handle, label);                                                     \
        add_label(device, handle, BT_LABEL_BEGIN, label->text);                                    \
    }                                                                                              \
    VKAPI_ATTR void VKAPI_CALL bt_vk_end_##wrapper(VkCommandBuffer handle)                         \
    {                                                                                              \
        const struct bt_vk_device *device = bt_vk_device_of(handle);                               \
        add_label(device, handle, BT_LABEL_END, NULL);                                             \
        if (device->next.End)                                                                      \
            device->next.End(handle);                                                              \
    }
DEFINE_LABELS(label, CmdBeginDebugUtilsLabelEXT, CmdEndDebugUtilsLabelEXT, VkDebugUtilsLabelEXT,
              pLabelName)
DEFINE_LABELS(marker, CmdDebugMarkerBeginEXT, CmdDebugMarkerEndEXT, VkDebugMarkerMarkerInfoEXT,
              pMarkerName)

VKAPI_ATTR void VKAPI_CALL bt_vk_execute_commands(VkCommandBuffer handle, uint32_t count,
                                                  const VkCommandBuffer *secondaries)
{
    const struct bt_vk_device *device = bt_vk_device_of(handle);
    struct bt_vk_commands *primary = bt_vk_commands_of(device, handle);
    for (uint32_t i = 0; primary && i < count; i++) {
        const struct bt_vk_commands *secondary = bt_vk_commands_of(device, secondaries[i]);
        if (!secondary)
            continue;
        if (secondary->will_suspend)
            primary->place = BT_VK_CLOSED;
        primary->lacks_labels |= secondary->lacks_labels;
        bt_for_each_label(word, &secondary->labels)
            primary->lacks_labels |=
                !bt_labels_add(&primary->labels, word->label, bt_label_text(word));
    }
    device->next.CmdExecuteCommands(handle, count, secondaries);
}
