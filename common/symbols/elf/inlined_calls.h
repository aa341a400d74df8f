/* The tree of the calls that were inlined into one function, copied out of its DWARF entries, so
 * that further addresses in the function seldom need libdw. For source_lines.c. */
#pragma once

#include "common/symbols/elf/declarations.h"

struct bt_inlined_calls;

/* `entry` is the function's; see dwarf_file.h. */
struct bt_inlined_calls *bt_inlined_calls_read(struct bt_declarations *declarations,
                                               void *entry) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_inlined_calls_destroy(struct bt_inlined_calls *tree);

/* Sets the levels for an address in the function, all but the last one's file and line. False when
 * some were left out, so that the address's line is not the last level's. */
bool bt_inlined_calls_find(struct bt_inlined_calls *tree, struct bt_declarations *declarations,
                           uint64_t address, struct bt_resolved *resolved);
