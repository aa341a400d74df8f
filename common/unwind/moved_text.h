/* A program that wants its code on huge pages copies it to anonymous memory, and puts that in the
 * place of the file's mapping. The file's later segments stay, and tell whose code it is. */
#pragma once

#include "common/symbols/process_maps.h"

/* For an executable mapping that has no ELF file: a reference to the image whose code belongs
 * there, with the mapping's offset in it; or NULL. */
struct bt_image *bt_find_moved_text(struct bt_image_cache *cache,
                                    const struct bt_process_maps *maps,
                                    const struct bt_mapping *mapping, uint64_t *offset);
