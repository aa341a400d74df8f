#include "daemon/agent/vulkan/objects.h"

#include <stdlib.h>

/* Entries are reused and never freed, so that a reader needs no lock. */
static _Atomic(struct known_handle {
    struct known_handle *next;
    _Atomic(const void *) key;
    _Atomic(void *) state;
} *) entries;

/* A handle begins with the loader's dispatch table, which a queue shares with its device and a
 * physical device with its instance. */
static const void *key_of(const void *handle)
{
    return *(const void *const *)handle;
}

static struct known_handle *find(const void *handle)
{
    struct known_handle *entry = handle ? entries : NULL;
    while (entry && entry->key != key_of(handle))
        entry = entry->next;
    return entry;
}

bool bt_vk_remember(const void *handle, void *state)
{
    for (struct known_handle *entry = entries; entry; entry = entry->next) {
        void *none = NULL;
        if (atomic_compare_exchange_strong(&entry->state, &none, state)) {
            entry->key = key_of(handle);
            return true;
        }
    }
    struct known_handle *entry = malloc(sizeof *entry);
    if (!entry)
        return false;
    *entry = (struct known_handle){entries, key_of(handle), state};
    while (!atomic_compare_exchange_weak(&entries, &entry->next, entry)) {
    }
    return true;
}

void bt_vk_forget(const void *handle)
{
    struct known_handle *entry = find(handle);
    if (!entry)
        return;
    entry->key = NULL;
    entry->state = NULL;
}

struct bt_vk_instance *bt_vk_instance_of(const void *handle)
{
    struct known_handle *entry = find(handle);
    return entry ? entry->state : NULL;
}

struct bt_vk_device *bt_vk_device_of(const void *handle)
{
    struct known_handle *entry = find(handle);
    return entry ? entry->state : NULL;
}
