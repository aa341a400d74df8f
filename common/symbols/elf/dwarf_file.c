#include "common/symbols/elf/dwarf_file.h"

#include "common/symbols/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>

#define MOST_BUILD_ID_BYTES 64

/* The section holds a path, and then the build id. */
char *bt_dwarf_shared_build_id(Elf *elf)
{
    GElf_Shdr header;
    Elf_Data *link = elf_rawdata(bt_elf_find_section(elf, ".gnu_debugaltlink", &header), NULL);
    const uint8_t *end = link && link->d_buf ? memchr(link->d_buf, 0, link->d_size) : NULL;
    size_t size = end ? link->d_size - (size_t)(end + 1 - (const uint8_t *)link->d_buf) : 0;
    return bt_build_id_text(end ? end + 1 : NULL, size <= MOST_BUILD_ID_BYTES ? size : 0);
}

static bool begin(struct bt_dwarf_file *file, Elf *elf, struct bt_error *error)
{
    if (!bt_elf_unpack_zstd(elf, ".debug_", &file->unpacked, error))
        return false;
    file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    return file->dwarf || bt_fail(error, "%s", dwarf_errmsg(-1));
}

static bool is_shared_file(Elf *elf, const char *build_id)
{
    BT_AUTO_FREE char *found = bt_elf_build_id(elf);
    return elf && strcmp(found, build_id) == 0;
}

static bool open_shared(struct bt_dwarf_file *file, Elf *elf, const char *path,
                        struct bt_error *error)
{
    const char *linked;
    const void *ignored;
    if (dwelf_dwarf_gnu_debugaltlink(file->dwarf, &linked, &ignored) <= 0)
        return true;
    BT_AUTO_FREE char *build_id = bt_dwarf_shared_build_id(elf);
    Dwarf *found = path ? NULL : dwarf_getalt(file->dwarf);
    if (found && is_shared_file(dwarf_getelf(found), build_id))
        return true;

    BT_AUTO_CLOSE int fd = bt_open_regular_file(AT_FDCWD, path ? path : linked, 0);
    file->shared_elf = bt_elf_begin(fd, ELF_C_READ_MMAP);
    file->shared = bt_new(struct bt_dwarf_file);
    if (is_shared_file(file->shared_elf, build_id) &&
        begin(file->shared, file->shared_elf, error)) {
        dwarf_setalt(file->dwarf, file->shared->dwarf);
        return true;
    }
    bt_error_set(error, "it needs %s, which is missing or from another build", linked);
    if (found) { /* libdw would take its names from the wrong file */
        dwarf_end(file->dwarf);
        file->dwarf = NULL;
    }
    return false;
}

bool bt_dwarf_file_init(struct bt_dwarf_file *file, Elf *elf, const char *shared_path,
                        struct bt_error *error)
{
    GElf_Shdr header;
    if (!bt_elf_find_section(elf, ".debug_info", &header) &&
        !bt_elf_find_section(elf, ".zdebug_info", &header))
        return true;
    return begin(file, elf, error) && open_shared(file, elf, shared_path, error);
}

void bt_dwarf_file_deinit(struct bt_dwarf_file *file)
{
    dwarf_end(file->dwarf);
    bt_unpacked_sections_deinit(&file->unpacked);
    if (file->shared)
        bt_dwarf_file_deinit(file->shared);
    free(file->shared);
    elf_end(file->shared_elf);
}
