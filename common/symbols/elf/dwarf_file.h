/* Opens the DWARF of an ELF file, and says what of it cannot be read. */
#pragma once

#include "common/symbols/elf/zstd_sections.h"

#include <elfutils/libdw.h>

/* Start with zeros. */
struct bt_dwarf_file {
    Dwarf *dwarf; /* NULL when there is none, or it cannot be read */
    bt_unpacked_sections unpacked;
    /* What `dwz` moved out of several binaries, when libdw did not open it by itself. */
    struct bt_dwarf_file *shared;
    Elf *shared_elf;
};

/* `elf` may be NULL, and must outlive the result. `shared_path`, which may be NULL too, is the file
 * that .gnu_debugaltlink refers to. Fails when there is DWARF and some or all of it is of no use;
 * `dwarf` is then set if some is. */
bool bt_dwarf_file_init(struct bt_dwarf_file *file, Elf *elf, const char *shared_path,
                        struct bt_error *error);
void bt_dwarf_file_deinit(struct bt_dwarf_file *file);

/* The build id in .gnu_debugaltlink, or "". The caller frees it. */
char *bt_dwarf_shared_build_id(Elf *elf) BT_RETURNS_NONNULL;
