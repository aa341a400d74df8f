/* Symbols that come as lines of text: a JIT compiler's perf-PID.map, and /proc/kallsyms.
 * Start with zeros. */
#pragma once

#include "common/symbols/image.h"

struct bt_listed_symbol {
    uint64_t address;
    uint64_t size;
    size_t order;
    char *name;
};

struct bt_symbol_list {
    BT_ARRAY(struct bt_listed_symbol) symbols; /* by address */
    uint64_t largest;
    int64_t bytes_read;
};

void bt_symbol_list_deinit(struct bt_symbol_list *list);

/* Adds the whole lines that have been written to an anonymous image's map since the last call. */
void bt_symbol_list_read_jit_map(struct bt_symbol_list *list, const struct bt_image *image);

/* Adds nothing when the kernel hides its addresses from this user. */
void bt_symbol_list_read_kernel(struct bt_symbol_list *list, const char *path);

/* Of the symbols that cover the address, the one listed last; NULL when there is none. */
const char *bt_symbol_list_find(const struct bt_symbol_list *list, uint64_t address);
