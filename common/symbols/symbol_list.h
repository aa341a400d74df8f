/* Symbols that come one after another, and may cover each other: those of a JIT compiler (jit/).
 * Start with zeros. */
#pragma once

#include "common/capture/event.h"
#include "common/symbols/image.h"

struct bt_listed_symbol {
    uint64_t address;
    uint64_t size;
    int64_t since; /* by whatever the reader counts time in */
    size_t order;
    char *name;
    int64_t code_position; /* of its bytes in a jitdump; else 0 */
};

struct bt_symbol_list {
    BT_ARRAY(struct bt_listed_symbol) symbols; /* by address */
    size_t sorted;
    uint64_t largest;
    size_t name_bytes;
    int64_t bytes_read;
};

void bt_symbol_list_deinit(struct bt_symbol_list *list);

/* Returns the list's copy of the name. Sort before the next lookup. */
const char *bt_symbol_list_add(struct bt_symbol_list *list, uint64_t address, uint64_t size,
                               int64_t since, const char *name);
void bt_symbol_list_sort(struct bt_symbol_list *list);

/* Of the symbols that cover the address, the last up to `when`, or else the first; NULL when there
 * is none. Narrows `*holds` to where `when` gives the same. */
const char *bt_symbol_list_find_at(const struct bt_symbol_list *list, uint64_t address,
                                   int64_t when, struct bt_range *holds);
/* The symbol whose name that is. */
const struct bt_listed_symbol *bt_symbol_list_covering(const struct bt_symbol_list *list,
                                                       uint64_t address, int64_t when,
                                                       struct bt_range *holds);
