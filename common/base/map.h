/* The hash map: 64-bit keys to 64-bit values other than 0. `struct bt_map map = {0};` is ready.
 *
 * A value is usually an array index plus one, or a pointer. For longer keys, keep the items in an
 * array and find them by hash with bt_map_find.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct bt_map_entry {
    uint64_t key;
    uint64_t value; /* 0 in a free slot */
};

struct bt_map {
    struct bt_map_entry *slots;
    size_t capacity; /* 0 or a power of two */
    size_t count;
};

void bt_map_deinit(struct bt_map *map);
/* Empties the map and keeps its storage. */
void bt_map_clear(struct bt_map *map);

/* The value, or 0 when the key is absent. */
uint64_t bt_map_get(const struct bt_map *map, uint64_t key);
/* Adds or replaces. `value` must not be 0. */
void bt_map_put(struct bt_map *map, uint64_t key, uint64_t value);
void bt_map_remove(struct bt_map *map, uint64_t key);

/* Visits the entries in no order: start `*position` at 0. The map must not change meanwhile. */
const struct bt_map_entry *bt_map_next(const struct bt_map *map, size_t *position);

/* Looks up an item by its content. `*key` holds the content's hash, and `matches` says whether the
 * item behind a value has that content. Returns its value; or 0, with `*key` set to the key under
 * which to put the new item. Maps used this way must not have entries removed. */
uint64_t bt_map_find(const struct bt_map *map, uint64_t *key,
                     bool (*matches)(uint64_t value, const void *context), const void *context);

static inline void *bt_map_get_pointer(const struct bt_map *map, uint64_t key)
{
    return (void *)(uintptr_t)bt_map_get(map, key);
}

static inline void bt_map_put_pointer(struct bt_map *map, uint64_t key, const void *pointer)
{
    bt_map_put(map, key, (uintptr_t)pointer);
}

static inline uint64_t bt_map_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

/* Not cryptographic, and never stored. */
uint64_t bt_hash_bytes(const void *bytes, size_t size);
uint64_t bt_hash_combine(uint64_t hash, uint64_t value);
