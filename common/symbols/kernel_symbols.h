/* The running kernel's functions, from /proc/kallsyms. Zeros are an empty table. */
#pragma once

#include "common/symbols/scratch.h"

#include <stdint.h>

struct bt_kernel_symbols {
    struct bt_scratch rows; /* by address */
    struct bt_scratch names;
};

/* It is empty when the kernel hides its addresses from this user. `scratch_folder` may be NULL. */
void bt_kernel_symbols_init(struct bt_kernel_symbols *symbols, const char *path,
                            const char *scratch_folder);
void bt_kernel_symbols_deinit(struct bt_kernel_symbols *symbols);

/* As bt_scratch_rest. */
void bt_kernel_symbols_rest(const struct bt_kernel_symbols *symbols);

/* The name of the function that holds the address, or NULL. */
const char *bt_kernel_symbols_find(const struct bt_kernel_symbols *symbols, uint64_t address);
