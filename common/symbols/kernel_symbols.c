#include "common/symbols/kernel_symbols.h"

#include "common/base/buffer.h"
#include "common/symbols/by_address.h"

#include <stdio.h>

/* kallsyms has no sizes, and between modules the next symbol can be far away. */
#define LARGEST_FUNCTION 65536

struct kernel_symbol {
    uint64_t address;
    size_t name; /* its place among the names */
};

/* Of the names for one address, the last in the file is given. */
static int compare_kernel_symbols(const void *first, const void *second)
{
    const struct kernel_symbol *a = first, *b = second;
    return a->address != b->address ? BT_COMPARE(a->address, b->address)
                                    : BT_COMPARE(a->name, b->name);
}

void bt_kernel_symbols_init(struct bt_kernel_symbols *symbols, const char *path,
                            const char *scratch_folder)
{
    *symbols = (struct bt_kernel_symbols){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return;
    BT_ARRAY(struct kernel_symbol) rows = {0};
    bt_buffer names = {0};
    BT_AUTO_FREE char *line = NULL;
    size_t room = 0;
    while (getline(&line, &room, file) > 0) { /* "ADDRESS t name\t[module]" */
        char *rest;
        uint64_t address = strtoull(line, &rest, 16);
        size_t length = strcspn(rest, "\t\n");
        rest[length] = '\0';
        if (!address || length <= 3 || !strchr("tTwW", rest[1]))
            continue;
        bt_array_push(&rows, (struct kernel_symbol){address, names.count});
        bt_buffer_add(&names, rest + 3, length - 2);
    }
    fclose(file);
    bt_array_sort(&rows, compare_kernel_symbols);
    symbols->rows = (struct bt_scratch){rows.items, .size = rows.count * sizeof *rows.items};
    symbols->names = (struct bt_scratch){names.items, .size = names.count};
    bt_scratch_move_to_disk(&symbols->rows, scratch_folder);
    bt_scratch_move_to_disk(&symbols->names, scratch_folder);
}

void bt_kernel_symbols_deinit(struct bt_kernel_symbols *symbols)
{
    bt_scratch_deinit(&symbols->rows);
    bt_scratch_deinit(&symbols->names);
}

void bt_kernel_symbols_rest(const struct bt_kernel_symbols *symbols)
{
    bt_scratch_rest(&symbols->rows);
    bt_scratch_rest(&symbols->names);
}

const char *bt_kernel_symbols_find(const struct bt_kernel_symbols *symbols, uint64_t address)
{
    const struct kernel_symbol *rows = symbols->rows.bytes;
    size_t after =
        bt_count_rows_up_to(rows, symbols->rows.size / sizeof *rows, sizeof *rows, address);
    if (!after || address - rows[after - 1].address >= LARGEST_FUNCTION)
        return NULL;
    return (const char *)symbols->names.bytes + rows[after - 1].name;
}
