#include "common/symbols/elf/packed_sections.h"

#include "common/base/text.h"

#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

#define COMPRESSION_ZSTD 2
#define MOST_GROWTH 1000
#define SIZE_ALWAYS_ALLOWED (1 << 20)

static bool decompress(uint32_t kind, const void *packed, size_t size,
                       const struct bt_scratch *whole)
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
    Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);
    if (!data || !raw || !gelf_getchdr(section, &packing))
        return bt_fail(error, "%s", elf_errmsg(-1));
    if (packing.ch_type != ELFCOMPRESS_ZLIB && packing.ch_type != COMPRESSION_ZSTD)
        return bt_fail(error, "its kind of compression, %u, is not known", packing.ch_type);
    if (packing.ch_size > SIZE_ALWAYS_ALLOWED && packing.ch_size / MOST_GROWTH > data->d_size)
        return bt_fail(error, "it claims to unpack to over %d times its size", MOST_GROWTH);
    void *bytes = packing.ch_size < SIZE_MAX ? malloc((size_t)packing.ch_size + 1) : NULL;
    if (!bytes)
        return bt_fail(error, "there is not enough memory");
    bt_array_push(&unpacked->list, (struct bt_scratch){bytes, .size = (size_t)packing.ch_size});
    struct bt_scratch *whole = &bt_array_last(&unpacked->list);

    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    if (!decompress(packing.ch_type, (char *)data->d_buf + skipped, data->d_size - skipped, whole))
        return bt_fail(error, "it is damaged");
    bt_scratch_move_to_disk(whole, unpacked->scratch_folder);
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    /* Older versions of libdw read a section's data, and newer ones its raw data. */
    header->sh_size = data->d_size = raw->d_size = whole->size;
    data->d_buf = raw->d_buf = whole->bytes;
    data->d_type = raw->d_type = ELF_T_BYTE;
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
    bt_array_for_each(section, &unpacked->list)
        bt_scratch_deinit(section);
    bt_array_deinit(&unpacked->list);
}

void bt_unpacked_sections_rest(const struct bt_unpacked_sections *unpacked)
{
    bt_array_for_each(section, &unpacked->list)
        bt_scratch_rest(section);
}
