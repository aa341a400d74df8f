/* The function symbols of a binary, gathered from all its files, with one name for each address.
 *
 * Start with zeros, add, finish, then look up. Names point into the Elf handles that were added.
 */
#pragma once

#include "common/base/map.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/elf/frame_tables.h"
#include "common/symbols/symbols.h"

struct bt_symbol_candidate {
    struct bt_symbol symbol;
    /* Where one without a size ends at the latest; 0 when its table leaves functions out. */
    uint64_t limit;
    bool is_obsolete; /* kept for old programs, as `cfree` is, or glibc's alias for its own calls */
    bool is_local;
};

struct bt_symbol_table {
    BT_ARRAY(struct bt_symbol) symbols; /* by address */
    BT_ARRAY(struct bt_symbol_candidate) candidates;
    struct bt_map internal_names;  /* the hash of a name that begins with `_`, to a better alias */
    struct bt_map whole_functions; /* by name and unit; made for the first clone that asks */
    bt_texts made_names;
};

void bt_symbol_table_deinit(struct bt_symbol_table *table);

/* Adds .symtab and .dynsym. NULL is ignored. */
void bt_symbol_table_add_sections(struct bt_symbol_table *table, Elf *elf);
/* Adds the exported symbols of a file that has no section headers. */
void bt_symbol_table_add_dynamic(struct bt_symbol_table *table, Elf *elf,
                                 const bt_segments *segments);
/* Adds `name@plt` for each entry of the PLT. Call it last, as it names indirect functions by the
 * symbols so far. (plt.c) */
void bt_symbol_table_add_plt(struct bt_symbol_table *table, Elf *elf);

/* For qsort: by address, and at each address the name that a programmer would call first. */
int bt_compare_symbol_candidates(const void *first, const void *second);

/* Chooses among aliases. The unwind tables give a size to symbols that have none. */
void bt_symbol_table_finish(struct bt_symbol_table *table, struct bt_frame_tables *tables);

/* The symbol that covers the address. Else NULL, and `*gap` is where the last one before it ends.
 */
const struct bt_symbol *bt_symbol_table_find(const struct bt_symbol_table *table, uint64_t address,
                                             uint64_t *gap);

/* What tells the symbol from others of its name where there is no DWARF: a static function's file,
 * say. Often "". The caller frees it. */
char *bt_symbol_table_origin(struct bt_symbol_table *table,
                             const struct bt_symbol *symbol) BT_RETURNS_NONNULL;

/* The name that was chosen for a library's internal one (`malloc` for `__libc_malloc`), or `name`.
 */
const char *bt_symbol_table_public_name(const struct bt_symbol_table *table, const char *name);
