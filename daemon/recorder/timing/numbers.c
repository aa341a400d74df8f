#include "daemon/recorder/timing/numbers.h"

#include "daemon/agent/timing/exchange.h"

void bt_numbers_deinit(struct bt_function_numbers *numbers)
{
    bt_array_for_each(function, &numbers->functions)
        bt_image_release(function->image);
    bt_array_deinit(&numbers->functions);
    bt_map_deinit(&numbers->by_place);
}

uint32_t bt_numbers_assign(struct bt_function_numbers *numbers, struct bt_image *image,
                           uint64_t address)
{
    struct bt_frame function = {.image = bt_image_at_present(image)};
    if (!function.image)
        return 0;
    uint64_t key = bt_hash_combine(bt_hash_combine(1, function.image->serial), address);
    uint64_t number = bt_map_get(&numbers->by_place, key);
    if (number || numbers->functions.count == BT_MOST_TIMED_FUNCTIONS ||
        !bt_segments_offset_of(&function.image->segments, address, &function.offset))
        return (uint32_t)number;
    bt_image_retain(function.image);
    bt_array_push(&numbers->functions, function);
    bt_map_put(&numbers->by_place, key, numbers->functions.count);
    return (uint32_t)numbers->functions.count;
}

struct bt_frame bt_numbers_find(const struct bt_function_numbers *numbers, uint64_t number)
{
    return number - 1 < numbers->functions.count ? numbers->functions.items[number - 1]
                                                 : (struct bt_frame){0};
}
