/* A number for each timed function of a recording. Its zones carry that, so they have their name
 * even when their process or library is gone before its mappings could be read. Start with zeros.
 */
#pragma once

#include "common/base/map.h"
#include "common/unwind/unwinder.h"

struct bt_function_numbers {
    BT_ARRAY(struct bt_frame) functions; /* with references to their images */
    struct bt_map by_place;
};

void bt_numbers_deinit(struct bt_function_numbers *numbers);

/* For a virtual address in the image. 0 when no number is left. */
uint32_t bt_numbers_assign(struct bt_function_numbers *numbers, struct bt_image *image,
                           uint64_t address);

/* Without an image when no function has the number. */
struct bt_frame bt_numbers_find(const struct bt_function_numbers *numbers, uint64_t number);
