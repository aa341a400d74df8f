/* Opens the DWARF of an ELF file, and says what of it cannot be read.
 *
 * libdw keeps all that it has ever parsed, which is many times the size of the file's sections. So
 * the file can be suspended: libdw's handle is ended, and begun again when an entry is next wanted.
 * The sections stay where they are, so an entry is remembered by its address (`Dwarf_Die.addr`).
 */
#pragma once

#include "common/symbols/elf/packed_sections.h"

#include <elfutils/libdw.h>

/* Start with zeros, but for `unpacked.scratch_folder`. */
struct bt_dwarf_file {
    Elf *elf;
    Dwarf *dwarf;     /* NULL when there is none, it cannot be read, or the file is suspended */
    const char *base; /* of .debug_info, once it has been suspended */
    /* Set when libdw has opened other files for it, such as .dwo files. Those would move. */
    bool needs_handle;
    struct bt_unpacked_sections unpacked;
    struct bt_dwarf_file *shared; /* what `dwz` moved out of several binaries; owns its `elf` */
};

/* `elf` may be NULL, and must outlive the result. `shared_path`, which may be NULL too, is the file
 * that .gnu_debugaltlink refers to. Fails when there is DWARF and some or all of it is of no use;
 * `dwarf` is then set if some is. */
bool bt_dwarf_file_init(struct bt_dwarf_file *file, Elf *elf, const char *shared_path,
                        struct bt_error *error);
void bt_dwarf_file_deinit(struct bt_dwarf_file *file);

/* Nothing that libdw has given holds after this. */
void bt_dwarf_file_suspend(struct bt_dwarf_file *file);
/* Lets go of the mapped pages, but for those of `elf` itself. They come back when they are read. */
void bt_dwarf_file_rest(struct bt_dwarf_file *file);

/* The entry that was at this address, in the file or in one of its .dwo files. */
bool bt_dwarf_file_entry(struct bt_dwarf_file *file, void *address, Dwarf_Die *entry);

/* The build id in .gnu_debugaltlink, or "". The caller frees it. */
char *bt_dwarf_shared_build_id(Elf *elf) BT_RETURNS_NONNULL;
