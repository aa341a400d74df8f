#include "common/symbols/elf/zstd_sections.h"

#include "common/base/text.h"

#include <gelf.h>
#include <zstd.h>

#define COMPRESSION_ZSTD 2
#define MOST_GROWTH 1000
#define SIZE_ALWAYS_ALLOWED (1 << 20)

static bool unpack(Elf *elf, Elf_Scn *section, GElf_Shdr *header, bt_unpacked_sections *unpacked,
                   struct bt_error *error)
{
    GElf_Chdr packing;
    Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !gelf_getchdr(section, &packing))
        return bt_fail(error, "%s", elf_errmsg(-1));
    if (packing.ch_type == ELFCOMPRESS_ZLIB)
        return true;
    if (packing.ch_type != COMPRESSION_ZSTD)
        return bt_fail(error, "its kind of compression, %u, is not known", packing.ch_type);
    if (packing.ch_size > SIZE_ALWAYS_ALLOWED && packing.ch_size / MOST_GROWTH > data->d_size)
        return bt_fail(error, "it claims to unpack to over %d times its size", MOST_GROWTH);
    void *bytes = packing.ch_size < SIZE_MAX ? malloc((size_t)packing.ch_size + 1) : NULL;
    if (!bytes)
        return bt_fail(error, "there is not enough memory");
    bt_array_push(unpacked, bytes);

    size_t skipped = gelf_fsize(elf, ELF_T_CHDR, 1, EV_CURRENT);
    size_t size = ZSTD_decompress(bytes, (size_t)packing.ch_size, (char *)data->d_buf + skipped,
                                  data->d_size - skipped);
    if (size != packing.ch_size)
        return bt_fail(error, "it is damaged");
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header->sh_size = data->d_size = size;
    data->d_buf = bytes;
    data->d_type = ELF_T_BYTE;
    return gelf_update_shdr(section, header) || bt_fail(error, "%s", elf_errmsg(-1));
}

/* These say where variables are, and what macros mean. They can be half of a file. */
static bool is_never_read(const char *name)
{
    return bt_text_starts_with(name, ".debug_loc") || bt_text_starts_with(name, ".debug_mac");
}

bool bt_elf_unpack_zstd(Elf *elf, const char *prefix, bt_unpacked_sections *unpacked,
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
        if (name && bt_text_starts_with(name, prefix) && !is_never_read(name) &&
            !unpack(elf, section, &header, unpacked, error))
            return bt_fail_within(error, "cannot unpack %s", name);
    }
    return true;
}

void bt_unpacked_sections_deinit(bt_unpacked_sections *unpacked)
{
    bt_array_for_each(bytes, unpacked)
        free(*bytes);
    bt_array_deinit(unpacked);
}
