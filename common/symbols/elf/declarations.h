/* Which function of the source a DWARF entry stands for. Every copy of a function, inlined or not,
 * gets the same name and place, and no other function gets both. For source_lines.c. */
#pragma once

#include "common/symbols/elf/dwarf_file.h"
#include "common/symbols/elf/line_tables.h"
#include "common/symbols/elf/symbol_table.h"

/* Start with zeros, but for `symbols` and `file`, which may be suspended between calls. All texts
 * hold until it is deinitialised. */
struct bt_declarations {
    const struct bt_symbol_table *symbols;
    struct bt_dwarf_file *file;
    struct bt_line_tables tables;
    struct bt_kept_texts texts;
    struct bt_map known;       /* by the address of the declaration's entry */
    struct bt_map first_files; /* of public functions, by name and line */
    /* Lines that are taken to be one function's, where the DWARF does not say. */
    BT_ARRAY(struct bt_line_run {
        const char *file;
        uint32_t declared; /* `first`, as it was when the run was added */
        uint32_t first;
        uint32_t last;
        size_t previous; /* of the same name: an index plus one */
    }) runs;
    struct bt_map last_run; /* by the name's address */
};

void bt_declarations_deinit(struct bt_declarations *declarations);

/* Call it for all the functions of a unit, before asking about any. `start` is in their code. */
void bt_declarations_add_function(struct bt_declarations *declarations, Dwarf_Die *function,
                                  uint64_t start);

/* The level for a function or an inlined call, without `file` and `line`. */
struct bt_level bt_declarations_level(struct bt_declarations *declarations, Dwarf_Die *entry);
/* The same for a function that has no entry. It is placed by `rows`, unless that is NULL. */
struct bt_level bt_declarations_symbol_level(struct bt_declarations *declarations,
                                             const struct bt_line_table *rows,
                                             const struct bt_symbol *symbol);

/* The whole path for an entry's attribute; else "". */
const char *bt_declarations_file(struct bt_declarations *declarations, Dwarf_Die *entry,
                                 unsigned attribute);

/* 0 when the entry and those that it is a copy of lack the attribute. */
uint32_t bt_dwarf_number(Dwarf_Die *entry, unsigned attribute);
