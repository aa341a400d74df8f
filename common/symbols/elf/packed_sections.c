#include "common/symbols/elf/packed_sections.h"

#include "common/base/file.h"
#include "common/base/text.h"

#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <zstd.h>

#define COMPRESSION_ZSTD 2
#define MOST_GROWTH 1000
#define SIZE_ALWAYS_ALLOWED (1 << 20)
#define LEAST_MAPPED_BYTES (32 << 10)
/* A section may take this part of a disk's free room. */
#define PARTS_OF_FREE_ROOM 16

static bool is_disk_with_room(int fd, size_t size)
{
    struct statfs disk;
    return fstatfs(fd, &disk) == 0 && (uint32_t)disk.f_type != TMPFS_MAGIC &&
           (uint32_t)disk.f_type != RAMFS_MAGIC &&
           (uint64_t)disk.f_bavail * (uint64_t)disk.f_bsize / PARTS_OF_FREE_ROOM >= size;
}

static void move_to_file(struct bt_unpacked_section *section, const char *folder)
{
    BT_AUTO_CLOSE int fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (!is_disk_with_room(fd, section->size) ||
        !bt_file_write_all(fd, section->bytes, section->size))
        return;
    void *mapped = mmap(NULL, section->size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (mapped == MAP_FAILED)
        return;
    free(section->bytes);
    section->bytes = mapped;
    section->is_mapped = true;
}

static bool decompress(uint32_t kind, const void *packed, size_t size,
                       const struct bt_unpacked_section *whole)
{
    if (kind == COMPRESSION_ZSTD)
        return ZSTD_decompress(whole->bytes, whole->size, packed, size) == whole->size;
    struct libdeflate_decompressor *inflater = bt_allocated(libdeflate_alloc_decompressor());
    enum libdeflate_result result =
        libdeflate_zlib_decompress(inflater, packed, size, whole->bytes, whole->size, NULL);
    libdeflate_free_decompressor(inflater);
    return result == LIBDEFLATE_SUCCESS;
}

static bool unpack(Elf *elf, Elf_Scn *section, GElf_Shdr *header,
                   struct bt_unpacked_sections *unpacked, struct bt_error *error)
{
    GElf_Chdr packing;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &packing))
        return bt_fail(error, "%s", elf_errmsg(-1));
    if (packing.ch_type != ELFCOMPRESS_ZLIB && packing.ch_type != COMPRESSION_ZSTD)
        return bt_fail(error, "its kind of compression, %u, is not known", packing.ch_type);
    if (packing.ch_size > SIZE_ALWAYS_ALLOWED && packing.ch_size / MOST_GROWTH > data->d_size)
        return bt_fail(error, "it claims to unpack to over %d times its size", MOST_GROWTH);
    void *bytes = packing.ch_size < SIZE_MAX ? malloc((size_t)packing.ch_size + 1) : NULL;
    if (!bytes)
        return bt_fail(error, "there is not enough memory");
    bt_array_push(&unpacked->list,
                  (struct bt_unpacked_section){bytes, .size = (size_t)packing.ch_size});
    struct bt_unpacked_section *whole = &bt_array_last(&unpacked->list);

    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!decompress(packing.ch_type, (char *)data->d_buf + skipped, data->d_size - skipped, whole))
        return bt_fail(error, "it is damaged");
    if (unpacked->scratch_folder && whole->size >= LEAST_MAPPED_BYTES)
        move_to_file(whole, unpacked->scratch_folder);
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header->sh_size = data->d_size = whole->size;
    data->d_buf = whole->bytes;
    data->d_type = ELF_T_BYTE;
    return gelf_update_shdr(section, header) || bt_fail(error, "%s", elf_errmsg(-1));
}

/* These say where variables are, what macros mean and where names are. They can be half of a file.
 */
static bool is_never_read(const char *name)
{
    return bt_text_starts_with(name, ".debug_loc") || bt_text_starts_with(name, ".debug_mac") ||
           strstr(name, "_pub") || strcmp(name, ".debug_names") == 0;
}

bool bt_elf_unpack(Elf *elf, const char *prefix, struct bt_unpacked_sections *unpacked,
                   struct bt_error *error)
{
    size_t names;
    if (!elf || elf_getshdrstrndx(elf, &names) != 0)
        return true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED) ||
            header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (!name || !bt_text_starts_with(name, prefix))
            continue;
        if (is_never_read(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        } else if (!unpack(elf, section, &header, unpacked, error)) {
            return bt_fail_within(error, "cannot unpack %s", name);
        }
    }
    return true;
}

void bt_unpacked_sections_deinit(struct bt_unpacked_sections *unpacked)
{
    bt_array_for_each(section, &unpacked->list) {
        if (section->is_mapped)
            munmap(section->bytes, section->size);
        else
            free(section->bytes);
    }
    bt_array_deinit(&unpacked->list);
}

void bt_unpacked_sections_rest(const struct bt_unpacked_sections *unpacked)
{
    bt_array_for_each(section, &unpacked->list)
        if (section->is_mapped)
            madvise(section->bytes, section->size, MADV_DONTNEED);
}
