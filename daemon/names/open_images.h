/* The images whose symbols the helper has open, and the limits on what they keep. */
#pragma once

#include "common/base/cursor.h"
#include "common/symbols/symbols.h"
#include "daemon/names/messages.h"

typedef BT_ARRAY(struct bt_open_image {
    uint64_t serial;
    enum bt_image_kind kind;
    struct bt_symbols *symbols;
    int64_t last_use;
    bool has_rested;
}) bt_open_images; /* the one used last is last */

/* The symbols of the request's image, which hold until the next call. Takes over the descriptor,
 * and reads the image's texts from `body`. */
struct bt_symbols *bt_open_images_get(bt_open_images *images,
                                      const struct bt_names_request *request, int fd,
                                      struct bt_cursor *body) BT_RETURNS_NONNULL;

/* Gives the system back all the memory that is quickly had again. False when a later call would
 * give more. */
bool bt_open_images_rest(bt_open_images *images);
