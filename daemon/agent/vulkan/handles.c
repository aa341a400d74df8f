#include "daemon/agent/vulkan/handles.h"

#include <stdlib.h>

static size_t bucket_of(uint64_t key)
{
    return (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 40) % BT_VK_BUCKETS;
}

void *bt_vk_handles_find(const struct bt_vk_handles *handles, uint64_t key)
{
    struct bt_vk_handle *state = key ? handles->buckets[bucket_of(key)] : NULL;
    while (state && state->key != key)
        state = state->next;
    return state;
}

void *bt_vk_handles_add(struct bt_vk_handles *handles, uint64_t key, size_t size)
{
    _Atomic(struct bt_vk_handle *) *bucket = &handles->buckets[bucket_of(key)];
    for (struct bt_vk_handle *state = *bucket; state; state = state->next) {
        uint64_t none = 0;
        if (!state->key && atomic_compare_exchange_strong(&state->key, &none, key))
            return state;
    }
    struct bt_vk_handle *state = calloc(1, size);
    if (!state)
        return NULL;
    state->key = key;
    while (!atomic_compare_exchange_weak(bucket, &state->next, state)) {
    }
    return state;
}

void bt_vk_handles_deinit(struct bt_vk_handles *handles)
{
    for (size_t i = 0; i < BT_VK_BUCKETS; i++) {
        for (struct bt_vk_handle *state = handles->buckets[i], *next; state; state = next) {
            next = state->next;
            free(state);
        }
    }
}
