/* Finds Go's table in a binary, by way of the runtime's description of the module. The table's own
 * section has several names, and none at all when another linker has made a PIE. */
#pragma once

#include "common/base/buffer.h"
#include "common/symbols/image.h"

/* Among this many words of the description is the base of the functions' data. Which one it is has
 * changed between releases that share a version of the table. */
#define BT_GO_DATA_CANDIDATES 10

struct bt_go_module {
    bt_buffer table; /* with its addresses relocated */
    uint64_t text;
    uint64_t data_candidates[BT_GO_DATA_CANDIDATES];
};

/* False for a binary that is not Go's. Otherwise the caller frees `table`. */
bool bt_go_module_read(const struct bt_image *image, struct bt_go_module *module);

/* Reads what the file has at a virtual address. */
bool bt_go_read_at(const struct bt_image *image, uint64_t address, void *bytes, size_t size);
