#include "daemon/agent/vulkan/queries.h"

/* 0 for none. */
static uint16_t take_block(struct bt_vk_queries *queries, const struct bt_vk_device *device)
{
    uint16_t block = queries->first_free;
    if (block) {
        queries->first_free = queries->next[block];
        return block;
    }
    if (queries->blocks_made == BT_VK_MOST_BLOCKS)
        return 0;
    VkQueryPool *pool =
        &queries->pools[queries->blocks_made * BT_VK_BLOCK_QUERIES / BT_VK_POOL_QUERIES];
    VkQueryPoolCreateInfo request = {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = BT_VK_POOL_QUERIES};
    if (!*pool && device->next.CreateQueryPool(device->handle, &request, NULL, pool) < 0) {
        *pool = VK_NULL_HANDLE;
        return 0;
    }
    return (uint16_t)++queries->blocks_made;
}

bool bt_vk_queries_take(struct bt_vk_queries *queries, const struct bt_vk_device *device,
                        struct bt_vk_loan *loan, uint32_t count, uint32_t *first)
{
    if (count > BT_VK_BLOCK_QUERIES)
        return false;
    if (loan->left < count) {
        pthread_mutex_lock(&queries->lock);
        uint16_t block = take_block(queries, device);
        if (block) {
            queries->next[block] = loan->block;
            *loan = (struct bt_vk_loan){block, BT_VK_BLOCK_QUERIES};
        }
        pthread_mutex_unlock(&queries->lock);
        if (!block)
            return false;
    }
    *first = (uint32_t)loan->block * BT_VK_BLOCK_QUERIES - loan->left;
    loan->left -= (uint16_t)count;
    return true;
}

void bt_vk_queries_give_back(struct bt_vk_queries *queries, struct bt_vk_loan *loan)
{
    if (!loan->block)
        return;
    pthread_mutex_lock(&queries->lock);
    for (uint16_t block = loan->block, next; block; block = next) {
        next = queries->next[block];
        queries->next[block] = queries->first_free;
        queries->first_free = block;
    }
    pthread_mutex_unlock(&queries->lock);
    *loan = (struct bt_vk_loan){0};
}

void bt_vk_queries_deinit(struct bt_vk_queries *queries, const struct bt_vk_device *device)
{
    for (size_t i = 0; i < BT_VK_MOST_POOLS && queries->pools[i]; i++)
        device->next.DestroyQueryPool(device->handle, queries->pools[i], NULL);
    pthread_mutex_destroy(&queries->lock);
}
