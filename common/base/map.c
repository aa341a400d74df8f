#include "common/base/map.h"

#include "common/base/memory.h"

#include <string.h>

uint64_t bt_hash_combine(uint64_t hash, uint64_t value)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    hash = (hash ^ value) * golden_ratio;
    hash = (hash ^ hash >> 32) * golden_ratio;
    return hash ^ hash >> 29;
}

uint64_t bt_hash_bytes(const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    uint64_t hash = size, word;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = bt_hash_combine(hash, word);
    }
    for (word = 0; size; size--)
        word = word << 8 | *next++;
    return bt_hash_combine(hash, word);
}

static size_t home_slot(const struct bt_map *map, uint64_t key)
{
    /* Mixing the capacity in keeps a copy from one map into a smaller one from clustering. */
    return (size_t)bt_hash_combine(map->capacity, key) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static size_t probe(const struct bt_map *map, uint64_t key)
{
    size_t slot = home_slot(map, key);
    while (map->slots[slot].value && map->slots[slot].key != key)
        slot = (slot + 1) & (map->capacity - 1);
    return slot;
}

void bt_map_deinit(struct bt_map *map)
{
    free(map->slots);
    *map = (struct bt_map){0};
}

void bt_map_clear(struct bt_map *map)
{
    if (map->count)
        memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

uint64_t bt_map_get(const struct bt_map *map, uint64_t key)
{
    return map->count ? map->slots[probe(map, key)].value : 0;
}

static void grow(struct bt_map *map)
{
    struct bt_map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 16;
    map->slots = bt_allocate(map->capacity, sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].value)
            map->slots[probe(map, old.slots[i].key)] = old.slots[i];
    }
    free(old.slots);
}

void bt_map_put(struct bt_map *map, uint64_t key, uint64_t value)
{
    if (map->count >= map->capacity - map->capacity / 4)
        grow(map);
    struct bt_map_entry *entry = &map->slots[probe(map, key)];
    map->count += !entry->value;
    *entry = (struct bt_map_entry){key, value};
}

void bt_map_remove(struct bt_map *map, uint64_t key)
{
    if (!bt_map_get(map, key))
        return;
    /* Later entries of the run move back into the hole, so that no tombstones pile up. */
    size_t mask = map->capacity - 1, hole = probe(map, key);
    for (size_t slot = (hole + 1) & mask; map->slots[slot].value; slot = (slot + 1) & mask) {
        size_t displacement = (slot - home_slot(map, map->slots[slot].key)) & mask;
        if (displacement >= ((slot - hole) & mask)) {
            map->slots[hole] = map->slots[slot];
            hole = slot;
        }
    }
    map->slots[hole].value = 0;
    map->count--;
}

const struct bt_map_entry *bt_map_next(const struct bt_map *map, size_t *position)
{
    while (*position < map->capacity) {
        const struct bt_map_entry *entry = &map->slots[(*position)++];
        if (entry->value)
            return entry;
    }
    return NULL;
}

uint64_t bt_map_find(const struct bt_map *map, uint64_t *key,
                     bool (*matches)(uint64_t value, const void *context), const void *context)
{
    for (;; ++*key) {
        uint64_t value = bt_map_get(map, *key);
        if (!value || matches(value, context))
            return value;
    }
}
