#include "daemon/recorder/saving/late_names.h"

#include "common/capture/copier.h"

#define MOST_ADDRESSES (1 << 18)
#define MOST_IMAGES 256 /* each holds a descriptor */

void bt_late_names_deinit(struct bt_late_names *late)
{
    bt_array_for_each(address, &late->addresses)
        bt_image_release(address->image);
    bt_array_deinit(&late->addresses);
    bt_array_deinit(&late->locations);
    bt_map_deinit(&late->known);
    bt_map_deinit(&late->images);
}

void bt_late_names_add(struct bt_late_names *late, uint32_t location,
                       struct bt_code_address address)
{
    uint64_t serial = address.image->serial, key = bt_hash_combine(serial << 32, location);
    if (bt_map_get(&late->known, key) || late->addresses.count == MOST_ADDRESSES ||
        (late->images.count == MOST_IMAGES && !bt_map_get(&late->images, serial)))
        return;
    bt_map_put(&late->known, key, 1);
    bt_map_put(&late->images, serial, 1);
    bt_image_retain(address.image);
    bt_array_push(&late->addresses, address);
    bt_array_push(&late->locations, location);
}

/* The names' cache is bounded, so it is asked for some at a time. */
static void prepare_from(const struct bt_late_names *late, struct bt_names *names, size_t index)
{
    enum {
        BATCH = 4096
    };
    if (index % BATCH == 0)
        bt_names_prepare(names, late->addresses.items + index,
                         BT_MIN(late->addresses.count - index, BATCH));
}

static uint32_t function_for(struct bt_names *names, struct bt_capture *scratch,
                             struct bt_code_address address)
{
    uint32_t stack = bt_names_add_frames(names, scratch, 0, address, BT_NAMES_OUTER_ONLY);
    return bt_location_at(scratch, bt_stack_at(scratch, stack)->location)->function;
}

bool bt_late_names_have_come(const struct bt_late_names *late, struct bt_names *names)
{
    BT_AUTO_CAPTURE *scratch = bt_capture_create();
    for (size_t i = 0; i < late->addresses.count; i++) {
        prepare_from(late, names, i);
        uint32_t function = function_for(names, scratch, late->addresses.items[i]);
        if (!(bt_function_at(scratch, function)->flags & BT_FUNCTION_UNNAMED))
            return true;
    }
    return false;
}

void bt_late_names_apply(const struct bt_late_names *late, struct bt_names *names,
                         struct bt_capture *capture)
{
    BT_AUTO_CAPTURE *scratch = bt_capture_create();
    struct bt_copier copier = {capture, .context = NULL};
    copier.row_copiers[BT_TABLE_BINARIES] = copier.row_copiers[BT_TABLE_FUNCTIONS] = bt_merge_row;
    /* Two processes can have code at one address. If they disagree, it stays without a name. */
    struct bt_map functions = {0}; /* by location */
    for (size_t i = 0; i < late->addresses.count; i++) {
        prepare_from(late, names, i);
        uint64_t function = function_for(names, scratch, late->addresses.items[i]);
        uint64_t other = bt_map_get(&functions, late->locations.items[i]);
        bt_map_put(&functions, late->locations.items[i],
                   other && other != function ? UINT64_MAX : function);
    }
    bt_copier_read_from(&copier, scratch);
    bt_array_for_each(id, &late->locations) {
        uint64_t function = bt_map_get(&functions, *id);
        if (function == UINT64_MAX || *id >= bt_row_count(capture, BT_TABLE_LOCATIONS))
            continue;
        struct bt_location *location = bt_row_at(capture, BT_TABLE_LOCATIONS, *id);
        location->function = bt_copy_row(&copier, BT_TABLE_FUNCTIONS, (uint32_t)function);
    }
    bt_copier_deinit(&copier);
    bt_map_deinit(&functions);
}
