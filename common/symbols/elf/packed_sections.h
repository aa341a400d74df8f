/* Debug sections that are compressed. libdw would unpack every one into memory and keep it, and
 * before 0.189 it takes those in zstd for absent. */
#pragma once

#include "common/base/array.h"
#include "common/symbols/scratch.h"

#include <libelf.h>

/* Start with zeros. */
struct bt_unpacked_sections {
    const char *scratch_folder; /* where they are moved to; may be NULL */
    BT_ARRAY(struct bt_scratch) list;
};

/* Unpacks the sections whose names begin with `prefix`, so that libelf and libdw see plain ones,
 * and hides those that nothing here reads. Call it before dwarf_begin_elf. The file is not written.
 * `unpacked` gets their memory, after a failure too, and must outlive every use of `elf`. */
bool bt_elf_unpack(Elf *elf, const char *prefix, struct bt_unpacked_sections *unpacked,
                   struct bt_error *error);
void bt_unpacked_sections_deinit(struct bt_unpacked_sections *unpacked);

/* As bt_scratch_rest. */
void bt_unpacked_sections_rest(const struct bt_unpacked_sections *unpacked);
