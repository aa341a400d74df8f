/* A table of the layer's state for many handles. Any thread may use it, and none takes a lock.
 * Vulkan's rules keep two threads from one handle. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* The start of each state. */
struct bt_vk_handle {
    struct bt_vk_handle *next;
    _Alignas(8) _Atomic uint64_t key; /* set it to 0 to give the state up */
};

#define BT_VK_BUCKETS 1024

/* All zeros is empty. */
struct bt_vk_handles {
    _Atomic(struct bt_vk_handle *) buckets[BT_VK_BUCKETS];
};

/* NULL when it is not there. */
void *bt_vk_handles_find(const struct bt_vk_handles *handles, uint64_t key);

/* A state of that size, which is all zeros or as another handle left it. NULL when memory ran out.
 */
void *bt_vk_handles_add(struct bt_vk_handles *handles, uint64_t key, size_t size);

void bt_vk_handles_deinit(struct bt_vk_handles *handles);
