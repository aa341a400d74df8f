#include "common/symbols/frame_tables.h"

#include "common/base/cursor.h"
#include "common/base/map.h"
#include "common/symbols/by_address.h"
#include "common/symbols/elf_file.h"

#include <dwarf.h>

/* Without section headers, libdw reads the whole file. */
#define MOST_COPIED_BYTES (256 << 20)

struct bt_frame_tables {
    Elf *elf;
    Dwarf_CFI *cfi;
    Elf_Data *entries; /* .eh_frame */
    uint64_t entries_address;
    bool is_big_endian;
    uint8_t word_size;
    bool has_listed_functions;
    BT_ARRAY(struct bt_extent) functions;
};

static bool find_entries_by_section(struct bt_frame_tables *tables)
{
    GElf_Shdr header;
    Elf_Scn *section = bt_elf_find_section(tables->elf, ".eh_frame", &header);
    if (!section || header.sh_size > MOST_COPIED_BYTES)
        return false;
    tables->entries = elf_rawdata(section, NULL);
    tables->entries_address = header.sh_addr;
    return tables->entries;
}

/* .eh_frame_hdr is a version, three encodings, and then where the entries are. */
static bool find_entries_by_segment(struct bt_frame_tables *tables, const struct bt_image *image)
{
    /* On this path libdw reads the whole file in, and libelf then never frees the sections that it
     * had read before. So that comes first, on a new handle. */
    elf_end(tables->elf);
    tables->elf = bt_elf_begin(image->fd, ELF_C_READ);
    GElf_Phdr header;
    if (image->size > MOST_COPIED_BYTES ||
        !bt_elf_find_segment(tables->elf, PT_GNU_EH_FRAME, &header) ||
        !elf_rawfile(tables->elf, NULL))
        return false;
    Elf_Data *start = elf_getdata_rawchunk(tables->elf, (int64_t)header.p_offset, 8, ELF_T_BYTE);
    if (!start || ((const uint8_t *)start->d_buf)[1] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return false;
    struct bt_cursor cursor = bt_cursor_over(start->d_buf, start->d_size);
    cursor.big_endian = tables->is_big_endian;
    bt_cursor_seek(&cursor, 4);
    tables->entries_address = header.p_vaddr + 4 + (uint64_t)(int32_t)bt_cursor_u32(&cursor);
    bt_array_for_each(segment, &image->segments) {
        uint64_t into = tables->entries_address - segment->address;
        if (into < segment->size)
            tables->entries = elf_getdata_rawchunk(tables->elf, (int64_t)(segment->offset + into),
                                                   (size_t)(segment->size - into), ELF_T_BYTE);
    }
    return tables->entries;
}

static void make_empty(struct bt_frame_tables *tables)
{
    dwarf_cfi_end(tables->cfi);
    elf_end(tables->elf);
    bt_array_deinit(&tables->functions);
    *tables = (struct bt_frame_tables){0};
}

struct bt_frame_tables *bt_frame_tables_create(const struct bt_image *image)
{
    struct bt_frame_tables *tables = bt_new(struct bt_frame_tables);
    if (image->kind != BT_IMAGE_ELF)
        return tables;
    tables->is_big_endian = image->is_big_endian;
    tables->word_size = image->word_size;
    tables->elf = bt_elf_begin(image->fd, ELF_C_READ);
    if (tables->elf && (find_entries_by_section(tables) || find_entries_by_segment(tables, image)))
        tables->cfi = dwarf_getcfi_elf(tables->elf);
    if (tables->cfi && bt_image_is_intact(image))
        elf_cntl(tables->elf, ELF_C_FDDONE);
    else
        make_empty(tables);
    return tables;
}

void bt_frame_tables_destroy(struct bt_frame_tables *tables)
{
    if (tables)
        make_empty(tables);
    free(tables);
}

struct bt_frame_tables *bt_image_frame_tables(struct bt_image *image)
{
    if (!image->frame_tables)
        image->frame_tables = bt_frame_tables_create(image);
    return image->frame_tables;
}

Dwarf_Frame *bt_frame_tables_row(struct bt_frame_tables *tables, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    return tables->cfi && dwarf_cfi_addrframe(tables->cfi, address, &row) == 0 ? row : NULL;
}

/* How a CIE's functions write their addresses. Compilers put that last in the augmentation. */
static uint8_t address_encoding(const Dwarf_CIE *cie)
{
    if (!strchr(cie->augmentation, 'R') || cie->augmentation_data_size == 0)
        return DW_EH_PE_absptr;
    return cie->augmentation_data[cie->augmentation_data_size - 1];
}

/* libdw splits the section into entries, but leaves a function's start and length encoded. */
static void add_function(struct bt_frame_tables *tables, const Dwarf_FDE *fde, uint8_t encoding)
{
    struct bt_cursor cursor = bt_cursor_over(fde->start, (size_t)(fde->end - fde->start));
    cursor.big_endian = tables->is_big_endian;
    unsigned form = encoding & 0x0f;
    size_t size = form == DW_EH_PE_absptr                              ? tables->word_size
                  : form == DW_EH_PE_sdata8 || form == DW_EH_PE_udata8 ? 8
                                                                       : 4;
    uint64_t start = bt_cursor_integer(&cursor, size);
    uint64_t length = bt_cursor_integer(&cursor, size);
    if (form == DW_EH_PE_sdata4)
        start = (uint64_t)(int32_t)start;
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += tables->entries_address +
                 (uint64_t)(fde->start - (const uint8_t *)tables->entries->d_buf);
    if (!cursor.failed && start + length > start)
        bt_array_push(&tables->functions, (struct bt_extent){start, start + length});
}

static void list_functions(struct bt_frame_tables *tables)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(tables->elf, NULL);
    struct bt_map encodings = {0}; /* plus one, by the CIE's offset */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, tables->entries, true, offset, &next, &entry) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            bt_map_put(&encodings, offset, address_encoding(&entry.cie) + 1U);
            continue;
        }
        uint64_t encoding = bt_map_get(&encodings, entry.fde.CIE_pointer);
        if (encoding)
            add_function(tables, &entry.fde, (uint8_t)(encoding - 1));
    }
    bt_map_deinit(&encodings);
    bt_array_sort(&tables->functions, bt_compare_starts);
}

bool bt_frame_tables_extent(struct bt_frame_tables *tables, uint64_t address,
                            struct bt_extent *extent)
{
    if (tables->cfi && !tables->has_listed_functions)
        list_functions(tables);
    tables->has_listed_functions = true;

    const struct bt_extent *functions = tables->functions.items;
    size_t after = bt_count_up_to(&tables->functions, address);
    if (after > 0 && address < functions[after - 1].end) {
        *extent = functions[after - 1];
        return true;
    }
    extent->start = after > 0 ? functions[after - 1].end : 0;
    extent->end = after < tables->functions.count ? functions[after].start : UINT64_MAX;
    return false;
}
