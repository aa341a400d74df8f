/* Debug sections that are compressed with zstd. Before 0.189, elfutils takes them for absent. */
#pragma once

#include "common/base/array.h"

#include <libelf.h>

typedef BT_ARRAY(void *) bt_unpacked_sections;

/* Unpacks the sections whose names begin with `prefix`, so that libelf and libdw see plain ones.
 * Call it before dwarf_begin_elf. The file is not written. `unpacked` gets their memory, after a
 * failure too, and must outlive every use of `elf`. */
bool bt_elf_unpack_zstd(Elf *elf, const char *prefix, bt_unpacked_sections *unpacked,
                        struct bt_error *error);
void bt_unpacked_sections_deinit(bt_unpacked_sections *unpacked);
