/* The questions that this folder's modules all ask of libelf. */
#pragma once

#include "common/base/clock.h"
#include "common/symbols/image.h"

#include <gelf.h>

/* A descriptor for reading, or -1 with errno set. Only regular files are opened, since opening a
 * device or a FIFO can block or have effects. `folder` may be AT_FDCWD. */
int bt_open_regular_file(int folder, const char *path, int extra_flags);

/* A time from `struct stat` in ns. A file can claim any time, so this wraps. */
static inline int64_t bt_file_time(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * BT_SECOND + (uint64_t)time.tv_nsec);
}

/* NULL unless the file is ELF. ELF_C_READ copies what is asked for, and never maps. */
Elf *bt_elf_begin(int fd, Elf_Cmd command);
void bt_elf_end_pointer(Elf **elf);
#define BT_AUTO_ELF BT_CLEANUP(bt_elf_end_pointer) Elf

/* Lets go of the pages of a file that was begun with ELF_C_READ_MMAP. They come back when they are
 * read. NULL is ignored. */
void bt_elf_rest(Elf *elf);

/* The first section with this name and with contents, or NULL. */
Elf_Scn *bt_elf_find_section(Elf *elf, const char *name, GElf_Shdr *header);
/* The first program header of this type. */
bool bt_elf_find_segment(Elf *elf, uint32_t type, GElf_Phdr *header);

/* The value of a tag of the dynamic segment; 0 when it is absent. */
uint64_t bt_elf_dynamic_value(Elf *elf, int64_t tag);

/* An entry of a section of relocations, with or without addends. False past its end. */
bool bt_elf_relocation(Elf_Data *data, const GElf_Shdr *header, int index, GElf_Rela *relocation);

/* "" when there is none. The caller frees it. */
char *bt_elf_build_id(Elf *elf) BT_RETURNS_NONNULL;
