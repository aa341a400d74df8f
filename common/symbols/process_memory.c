#include "common/symbols/process_memory.h"

#include "common/base/file.h"
#include "common/symbols/elf/elf_file.h"
#include "common/symbols/process_maps.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_VDSO_BYTES (1 << 20)
#define MOST_FILE_BYTES (256 << 20)

static int open_memory(pid_t pid)
{
    BT_AUTO_FREE char *path = bt_format("/proc/%d/mem", pid);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static bool write_at(int fd, uint64_t offset, const void *bytes, size_t size)
{
    return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static bool copy_range(int memory, uint64_t address, uint64_t length, int file, uint64_t offset)
{
    uint8_t piece[16384];
    for (uint64_t done = 0; done < length; done += sizeof piece) {
        size_t size = (size_t)BT_MIN(length - done, sizeof piece);
        if (!bt_file_read_at(memory, address + done, piece, size) ||
            !write_at(file, offset + done, piece, size))
            return false;
    }
    return true;
}

static int keep_if(bool is_good, int fd)
{
    if (!is_good)
        bt_close_pointer(&fd);
    return fd;
}

int bt_copy_vdso(const struct bt_mapping *mapping)
{
    if (mapping->length > MOST_VDSO_BYTES)
        return -1;
    /* All processes of one width share a vDSO, and ours is there after theirs has gone. */
    const void *own = (const void *)getauxval(AT_SYSINFO_EHDR);
    bool is_like_own = own && (mapping->start > UINT32_MAX) == ((uintptr_t)own > UINT32_MAX);
    int file = memfd_create("vdso", MFD_CLOEXEC);
    if (is_like_own)
        return keep_if(write_at(file, 0, own, (size_t)mapping->length), file);
    BT_AUTO_CLOSE int memory = open_memory(mapping->pid);
    return keep_if(copy_range(memory, mapping->start, mapping->length, file, 0), file);
}

static bool begins_like_elf(int memory, uint64_t address)
{
    char magic[SELFMAG];
    return bt_file_read_at(memory, address, magic, sizeof magic) &&
           memcmp(magic, ELFMAG, sizeof magic) == 0;
}

static bool forget_sections(int file)
{
    union {
        Elf32_Ehdr narrow;
        Elf64_Ehdr wide;
    } header;
    if (!bt_file_read_at(file, 0, &header, sizeof header))
        return false;
    if (header.wide.e_ident[EI_CLASS] == ELFCLASS32)
        header.narrow.e_shoff = header.narrow.e_shnum = header.narrow.e_shstrndx = 0;
    else
        header.wide.e_shoff = header.wide.e_shnum = header.wide.e_shstrndx = 0;
    return write_at(file, 0, &header, sizeof header);
}

/* The loader has added the load address to the pointers in the dynamic segment. */
static bool restore_dynamic_segment(int memory, uint64_t base, int file)
{
    BT_AUTO_ELF *elf = bt_elf_begin(file, ELF_C_READ);
    GElf_Phdr first, dynamic;
    if (!elf || !bt_elf_find_segment(elf, PT_LOAD, &first))
        return false;
    if (!bt_elf_find_segment(elf, PT_DYNAMIC, &dynamic))
        return true;
    if (dynamic.p_offset > MOST_FILE_BYTES)
        return false;
    uint64_t bias = base - (first.p_vaddr - first.p_offset);
    size_t word = gelf_getclass(elf) == ELFCLASS32 ? 4 : 8;
    for (uint64_t at = 0; at < BT_MIN(dynamic.p_filesz, 4096); at += word) {
        uint64_t value = 0; /* little-endian, as is every machine that can be recorded */
        if (!bt_file_read_at(memory, bias + dynamic.p_vaddr + at, &value, word))
            return false;
        bool is_tag = at / word % 2 == 0;
        if (!is_tag && value - bias < MOST_FILE_BYTES)
            value -= bias;
        if (!write_at(file, dynamic.p_offset + at, &value, word))
            return false;
    }
    return true;
}

int bt_copy_mapped_file(const struct bt_mapping *mapping)
{
    BT_AUTO_PROCESS_MAPS maps = {0};
    struct bt_error ignored;
    BT_AUTO_CLOSE int memory = open_memory(mapping->pid);
    if (memory < 0 || !bt_process_maps_read(mapping->pid, &maps, &ignored))
        return -1;
    const struct bt_mapping *code = NULL;
    bt_array_for_each(map, &maps.maps)
        if (mapping->start - map->mapping.start < map->mapping.length)
            code = &map->mapping;
    /* Something else may have been mapped there since. */
    if (!code || (mapping->inode && code->inode != mapping->inode))
        return -1;

    int file = memfd_create("deleted binary", MFD_CLOEXEC);
    uint64_t base = 0;
    bt_array_for_each(map, &maps.maps) {
        const struct bt_mapping *part = &map->mapping;
        if (part->inode != code->inode || part->device != code->device || !map->is_readable ||
            map->is_writable || part->offset + part->length > MOST_FILE_BYTES)
            continue;
        /* lld maps the first page more than once, and the lowest is the first segment's. */
        if (!base && part->offset == 0 && begins_like_elf(memory, part->start))
            base = part->start;
        if (!base)
            continue;
        /* While a library loads, a mapping can reach past the end of its file. */
        copy_range(memory, part->start, part->length, file, part->offset);
    }
    return keep_if(forget_sections(file) && restore_dynamic_segment(memory, base, file), file);
}
