/* What DWARF says about an address: its functions, inlined ones included, and their source lines.
 */
#pragma once

#include "common/symbols/elf/symbol_table.h"

struct bt_source_lines;

/* NULL when the file, which may be NULL, has no DWARF of any use. The first fault that is met, now
 * or in a later lookup, is put in `problem` unless that has a message. The file, the table and
 * `problem` must outlive the result. */
struct bt_source_lines *bt_source_lines_open(Elf *elf, const struct bt_symbols_options *options,
                                             const struct bt_symbol_table *symbols,
                                             struct bt_error *problem);
/* NULL is ignored. */
void bt_source_lines_close(struct bt_source_lines *lines);

/* As bt_symbols_rest. NULL is ignored. */
bool bt_source_lines_rest(struct bt_source_lines *lines);

/* The line table's row for a virtual address, as a number; 0 when there is none. */
uint64_t bt_source_lines_key(struct bt_source_lines *lines, uint64_t address);

/* Sets the levels for a virtual address: at least one, in which whatever is unknown is empty.
 * `symbol` covers the address, or is NULL. The strings hold until `lines`, which may be NULL, is
 * closed. */
void bt_source_lines_find(struct bt_source_lines *lines, uint64_t address,
                          const struct bt_symbol *symbol, struct bt_resolved *resolved);
