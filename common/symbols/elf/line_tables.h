/* Copies of DWARF's line tables, at about three bytes a row, which outlive libdw's handle. A table
 * is copied when its unit is first asked about. Paths are whole, and equal ones are one pointer. */
#pragma once

#include "common/base/array.h"
#include "common/symbols/elf/kept_texts.h"
#include "common/symbols/scratch.h"

#include <elfutils/libdw.h>

/* Start with zeros, but for `scratch_folder`. All that it gives holds until it is deinitialised. */
struct bt_line_tables {
    const char *scratch_folder; /* see scratch.h; may be NULL */
    struct bt_map tables;
    BT_ARRAY(struct bt_scratch *) pools;
    struct bt_kept_texts paths;
    size_t rows_read; /* through libdw; the owner may reset it */
};

struct bt_line_table;

struct bt_line_row {
    uint64_t address; /* where it begins */
    const char *file; /* "" when unknown */
    uint32_t line;    /* 0 when unknown */
};

void bt_line_tables_deinit(struct bt_line_tables *tables);
/* As bt_scratch_rest. */
void bt_line_tables_rest(const struct bt_line_tables *tables);

/* The file that the unit's entries mean by this number; else "". */
const char *bt_line_tables_file(struct bt_line_tables *tables, Dwarf_Die *unit, uint64_t number);

/* NULL when the unit has no table that can be read. The first time, libdw's error says why. */
const struct bt_line_table *bt_line_tables_rows(struct bt_line_tables *tables, Dwarf_Die *unit);

/* The row that holds a virtual address. `table` may be NULL. */
bool bt_line_table_find(const struct bt_line_table *table, uint64_t address,
                        struct bt_line_row *found);
