#include "common/unwind/moved_text.h"

/* The mapping is rounded to these, and so may reach beyond the code. */
#define HUGE_PAGE (2 << 20)

/* The last mapping of the next file above. NULL when that file is mapped from its beginning, and so
 * has none of its code further down. */
static const struct bt_mapping *end_of_file_above(const struct bt_process_maps *maps,
                                                  const struct bt_mapping *mapping)
{
    const struct bt_mapping *last = NULL;
    bt_array_for_each(map, &maps->maps) {
        const struct bt_mapping *each = &map->mapping;
        if (each->start < mapping->start + mapping->length || *each->path != '/' ||
            bt_path_is_anonymous(each->path))
            continue;
        if (!each->offset || (last && each->inode != last->inode))
            break;
        last = each;
    }
    return last;
}

struct bt_image *bt_find_moved_text(struct bt_image_cache *cache,
                                    const struct bt_process_maps *maps,
                                    const struct bt_mapping *mapping, uint64_t *offset)
{
    const struct bt_mapping *above = end_of_file_above(maps, mapping);
    BT_AUTO_IMAGE *image = above ? bt_image_cache_get(cache, above) : NULL;
    if (!image)
        return NULL;
    const struct bt_segment *last = NULL;
    bt_array_for_each(segment, &image->segments)
        last = segment->size ? segment : last;
    if (!last || last->offset + last->size - above->offset > above->length)
        return NULL;
    uint64_t bias = above->start - above->offset + last->offset - last->address;
    uint64_t start = mapping->start - bias, end = start + mapping->length;
    bt_array_for_each(code, &image->segments) {
        if (code->is_code && start < code->address + code->size && end > code->address &&
            start + HUGE_PAGE > code->address && end < code->address + code->size + HUGE_PAGE) {
            *offset = start - code->address + code->offset;
            return bt_image_retain(image);
        }
    }
    return NULL;
}
