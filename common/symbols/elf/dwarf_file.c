#include "common/symbols/elf/dwarf_file.h"

#include "common/symbols/elf/debug_file.h"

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
    file->elf = elf;
    if (!bt_elf_unpack(elf, ".debug_", &file->unpacked, error))
        return false;
    file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    return file->dwarf || bt_fail(error, "%s", dwarf_errmsg(-1));
}

static bool is_shared_file(Elf *elf, const char *build_id)
{
    BT_AUTO_FREE char *found = bt_elf_build_id(elf);
    return elf && strcmp(found, build_id) == 0;
}

static void close_shared(struct bt_dwarf_file *file)
{
    if (!file->shared)
        return;
    bt_dwarf_file_deinit(file->shared);
    elf_end(file->shared->elf);
    free(file->shared);
    file->shared = NULL;
}

static bool open_shared_at(struct bt_dwarf_file *file, const char *path, const char *build_id)
{
    BT_AUTO_CLOSE int fd = path ? bt_open_regular_file(AT_FDCWD, path, 0) : -1;
    struct bt_dwarf_file *shared = file->shared = bt_new(struct bt_dwarf_file);
    shared->unpacked.scratch_folder = file->unpacked.scratch_folder;
    shared->elf = bt_elf_begin(fd, ELF_C_READ_MMAP);
    if (is_shared_file(shared->elf, build_id) && begin(shared, shared->elf, &(struct bt_error){0}))
        dwarf_setalt(file->dwarf, shared->dwarf);
    else
        close_shared(file);
    return file->shared;
}

static bool open_shared(struct bt_dwarf_file *file, const char *path, struct bt_error *error)
{
    const char *linked;
    const void *ignored;
    if (dwelf_dwarf_gnu_debugaltlink(file->dwarf, &linked, &ignored) <= 0)
        return true;
    BT_AUTO_FREE char *build_id = bt_dwarf_shared_build_id(file->elf);
    BT_AUTO_FREE char *installed = bt_debug_file_installed_path("", build_id);
    if (open_shared_at(file, path ? path : installed, build_id) ||
        (!path && open_shared_at(file, linked, build_id)))
        return true;

    /* libdw also knows the folder from which a relative link leads. */
    Dwarf *found = dwarf_getalt(file->dwarf);
    file->needs_handle = true;
    if (found && is_shared_file(dwarf_getelf(found), build_id))
        return true;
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
    return begin(file, elf, error) && open_shared(file, shared_path, error);
}

void bt_dwarf_file_deinit(struct bt_dwarf_file *file)
{
    dwarf_end(file->dwarf);
    bt_unpacked_sections_deinit(&file->unpacked);
    close_shared(file);
}

static void end_handle(struct bt_dwarf_file *file)
{
    dwarf_end(file->dwarf);
    file->dwarf = NULL;
}

void bt_dwarf_file_suspend(struct bt_dwarf_file *file)
{
    Dwarf_CU *unit;
    Dwarf_Die first;
    if (file->dwarf && !file->needs_handle &&
        dwarf_get_units(file->dwarf, NULL, &unit, NULL, NULL, &first, NULL) == 0 && first.addr) {
        file->base = (const char *)first.addr - dwarf_dieoffset(&first);
        end_handle(file);
        if (file->shared)
            end_handle(file->shared);
    }
}

void bt_dwarf_file_rest(struct bt_dwarf_file *file)
{
    bt_unpacked_sections_rest(&file->unpacked);
    if (file->shared) {
        bt_unpacked_sections_rest(&file->shared->unpacked);
        bt_elf_rest(file->shared->elf);
    }
}

static void begin_again(struct bt_dwarf_file *file)
{
    /* They were read before, so only memory can be lacking. */
    file->dwarf = bt_allocated(dwarf_begin_elf(file->elf, DWARF_C_READ, NULL));
    if (file->shared) {
        begin_again(file->shared);
        dwarf_setalt(file->dwarf, file->shared->dwarf);
    }
}

bool bt_dwarf_file_entry(struct bt_dwarf_file *file, void *address, Dwarf_Die *entry)
{
    if (!file->base)
        return dwarf_die_addr_die(file->dwarf, address, entry);
    if (!file->dwarf)
        begin_again(file);
    return dwarf_offdie(file->dwarf, (uintptr_t)address - (uintptr_t)file->base, entry);
}
