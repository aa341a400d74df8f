/* How a connection gets its grant: by the hello of a known key, or by pairing. The two handlers are
 * declared in requests.h. */
#pragma once

#include "common/link/address.h"

#include <stddef.h>
#include <stdint.h>

/* The latest wrong codes. `{0}` is ready. */
struct bt_pairing_failures {
    struct {
        struct bt_address address;
        int64_t time;
    } ring[64];
    size_t count; /* ever */
};
