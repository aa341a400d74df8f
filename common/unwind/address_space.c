#include "common/unwind/address_space.h"

#include "common/symbols/by_address.h"
#include "common/unwind/moved_text.h"

void bt_address_space_clear(struct bt_address_space *space)
{
    bt_array_for_each(region, &space->regions)
        bt_image_release(region->image);
    bt_array_deinit(&space->regions);
    space->detours_serial = 0;
}

void bt_address_space_copy(struct bt_address_space *child, const struct bt_address_space *parent)
{
    if (child == parent)
        return;
    bt_address_space_clear(child);
    child->detours_serial = parent->detours_serial;
    bt_array_for_each(region, &parent->regions) {
        bt_image_retain(region->image);
        bt_array_push(&child->regions, *region);
    }
}

void bt_address_space_fork(struct bt_address_space *child, const struct bt_address_space *parent,
                           struct bt_image_cache *cache, pid_t pid, int64_t time)
{
    bt_address_space_copy(child, parent);
    BT_AUTO_IMAGE *own = NULL;
    bt_array_for_each(region, &child->regions) {
        if (region->image->kind != BT_IMAGE_ANONYMOUS)
            continue;
        own = own ? own : bt_image_cache_fork(cache, region->image, pid, time);
        bt_image_release(region->image);
        region->image = bt_image_retain(own);
    }
}

static void insert(struct bt_address_space *space, size_t index, struct bt_region region)
{
    bt_array_push(&space->regions, region);
    struct bt_region *place = &space->regions.items[index];
    memmove(place + 1, place, (space->regions.count - 1 - index) * sizeof *place);
    *place = region;
    bt_image_retain(region.image);
}

/* Makes the address a boundary between regions, and returns how many lie below it. */
static size_t split_at(struct bt_address_space *space, uint64_t address)
{
    size_t below = address ? bt_count_up_to(&space->regions, address - 1) : 0;
    const struct bt_region *across = bt_address_space_find(space, address);
    if (across && across->start < address) {
        struct bt_region upper = *across;
        upper.offset += address - upper.start;
        upper.start = address;
        insert(space, below, upper);
        space->regions.items[below - 1].end = address;
    }
    return below;
}

void bt_address_space_place(struct bt_address_space *space, uint64_t start, uint64_t length,
                            uint64_t offset, struct bt_image *image)
{
    uint64_t end = start + BT_MIN(length, UINT64_MAX - start);
    if (end == start)
        return;
    if (image->kind == BT_IMAGE_ANONYMOUS || image->kind == BT_IMAGE_KERNEL)
        offset = start;
    size_t first = split_at(space, start), after = split_at(space, end);
    insert(space, after, (struct bt_region){start, end, offset, image});
    for (size_t i = first; i < after; i++)
        bt_image_release(space->regions.items[i].image);
    bt_array_remove(&space->regions, first, after - first);
}

static void add(struct bt_address_space *space, struct bt_image_cache *cache,
                const struct bt_mapping *mapping, struct bt_image *image,
                const struct bt_process_maps *maps)
{
    /* Some kernels give the vDSO's address as its offset. */
    uint64_t offset = strcmp(image->path, BT_PATH_VDSO) == 0 ? 0 : mapping->offset;
    BT_AUTO_IMAGE *moved =
        image->kind == BT_IMAGE_ELF ? NULL : bt_find_moved_text(cache, maps, mapping, &offset);
    bt_address_space_place(space, mapping->start, mapping->length, offset, moved ? moved : image);
}

void bt_address_space_add(struct bt_address_space *space, struct bt_image_cache *cache,
                          const struct bt_mapping *mapping)
{
    BT_AUTO_IMAGE *image = bt_image_cache_get(cache, mapping);
    BT_AUTO_PROCESS_MAPS maps = {0};
    const struct bt_region *under =
        bt_address_space_find(space, mapping->start + mapping->length / 2);
    if (image->kind != BT_IMAGE_ELF && under && under->image->kind == BT_IMAGE_ELF) {
        /* Its text has been moved, or it is a library that has been unloaded. */
        if (under->image->is_program)
            return;
        bt_process_maps_read(mapping->pid, &maps, &(struct bt_error){0});
    }
    add(space, cache, mapping, image, &maps);
}

bool bt_address_space_read(struct bt_address_space *space, struct bt_image_cache *cache, pid_t pid,
                           struct bt_error *error)
{
    BT_AUTO_PROCESS_MAPS maps = {0};
    if (!bt_process_maps_read(pid, &maps, error))
        return false;
    struct bt_address_space fresh = {0};
    bt_array_for_each(map, &maps.maps) {
        BT_AUTO_IMAGE *image = map->is_executable ? bt_image_cache_get(cache, &map->mapping) : NULL;
        if (image)
            add(&fresh, cache, &map->mapping, image, &maps);
    }
    bt_address_space_clear(space);
    *space = fresh;
    return true;
}

const struct bt_region *bt_address_space_find(const struct bt_address_space *space,
                                              uint64_t address)
{
    size_t after = bt_count_up_to(&space->regions, address);
    const struct bt_region *region = after ? &space->regions.items[after - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

enum bt_architecture bt_address_space_architecture(const struct bt_address_space *space)
{
    bt_array_for_each(region, &space->regions)
        if (region->image->kind == BT_IMAGE_ELF)
            return bt_architecture_of_machine(region->image->machine);
    return BT_ARCHITECTURE_NATIVE;
}
