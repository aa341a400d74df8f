/* Zones for GL's and Vulkan's calls that can stall a frame. One is kept only if it was long, or if
 * the program marked something within it. A call that the driver makes within another has none. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct bt_stall {
    const char *name; /* a literal; NULL when the call is not timed */
    int64_t start;
    uint64_t token; /* of its open zone; 0 when the thread had no marker */
};

/* `stall` must be in the frame of the function that makes the call. Both keep errno. */
void bt_stall_begin(struct bt_stall *stall, const char *name);
void bt_stall_end(const struct bt_stall *stall);
