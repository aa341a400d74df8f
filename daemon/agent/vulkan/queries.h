/* A device's timestamp queries, which are lent in blocks. A query is known by one number across
 * all pools. Any thread may call these. */
#pragma once

#include "daemon/agent/vulkan/objects.h"

#include <pthread.h>

#define BT_VK_BLOCK_QUERIES 32
#define BT_VK_POOL_QUERIES 1024
#define BT_VK_MOST_POOLS 128
#define BT_VK_MOST_BLOCKS (BT_VK_MOST_POOLS * BT_VK_POOL_QUERIES / BT_VK_BLOCK_QUERIES)

/* Blocks count from 1. */
struct bt_vk_queries {
    pthread_mutex_t lock;
    VkQueryPool pools[BT_VK_MOST_POOLS];
    uint32_t blocks_made;
    uint16_t first_free;
    uint16_t next[BT_VK_MOST_BLOCKS + 1]; /* in the free list, or in a borrower's */
};

/* What one borrower holds. All zeros is nothing. */
struct bt_vk_loan {
    uint16_t block; /* the latest */
    uint16_t left;  /* of its queries */
};

/* Takes `count` queries in a row. False when there are none to be had. */
bool bt_vk_queries_take(struct bt_vk_queries *queries, const struct bt_vk_device *device,
                        struct bt_vk_loan *loan, uint32_t count, uint32_t *first);
void bt_vk_queries_give_back(struct bt_vk_queries *queries, struct bt_vk_loan *loan);

/* Two arguments of a Vulkan call: the pool, and the query within it. */
#define BT_VK_QUERY(queries, number)                                                               \
    (queries)->pools[(number) / BT_VK_POOL_QUERIES], (number) % BT_VK_POOL_QUERIES

void bt_vk_queries_deinit(struct bt_vk_queries *queries, const struct bt_vk_device *device);
