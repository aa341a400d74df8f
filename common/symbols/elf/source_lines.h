/* What DWARF says about an address: its functions, inlined ones included, and their source lines.
 */
#pragma once

#include "common/symbols/resolved.h"

#include <libelf.h>

struct bt_source_lines;

/* NULL when the file, which may be NULL, has no DWARF. It must outlive the result. */
struct bt_source_lines *bt_source_lines_open(Elf *elf);
/* NULL is ignored. */
void bt_source_lines_close(struct bt_source_lines *lines);

/* Sets the levels for a virtual address: at least one, in which whatever is unknown is empty. The
 * strings hold until `lines`, which may be NULL, is closed. */
void bt_source_lines_find(struct bt_source_lines *lines, uint64_t address,
                          struct bt_resolved *resolved);
