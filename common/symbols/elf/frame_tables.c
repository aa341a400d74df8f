#include "common/symbols/elf/frame_tables.h"

#include "common/base/cursor.h"
#include "common/base/disk_call.h"
#include "common/base/map.h"
#include "common/symbols/by_address.h"
#include "common/symbols/elf/debug_file.h"
#include "common/symbols/elf/packed_sections.h"
#include "common/symbols/go/table.h"

#include <dwarf.h>

/* Without section headers, libdw reads the whole file. */
#define MOST_COPIED_BYTES (256 << 20)

struct bt_frame_tables {
    Elf *elf;
    Dwarf_CFI *cfi;
    Elf_Data *entries; /* .eh_frame */
    uint64_t entries_address;
    struct bt_go_table *go;
    struct bt_extent exception_index;
    /* For code that .eh_frame leaves out, as with -fno-asynchronous-unwind-tables. */
    struct {
        Elf *elf;
        struct bt_unpacked_sections unpacked;
        Dwarf *dwarf;
        Dwarf_CFI *cfi;
        Elf_Data *entries; /* .debug_frame */
        /* A linker moves the entries of the functions that it discards to 0, where they cover the
         * real code up to here. */
        uint64_t discarded_end;
    } debug;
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

/* libdw would read and unpack all the debug information, so in this private copy of the section
 * headers the other sections are marked as having no contents. */
static void hide_sections_but(Elf *elf, Elf_Scn *kept)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (section == kept || !gelf_getshdr(section, &header) || header.sh_type == SHT_STRTAB)
            continue;
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
}

static void read_debug_frame(struct bt_frame_tables *tables, int fd)
{
    GElf_Shdr header;
    GElf_Chdr packed;
    Elf *elf = tables->debug.elf = bt_elf_begin(fd, ELF_C_READ);
    Elf_Scn *section = bt_elf_find_section(elf, ".debug_frame", &header);
    if (!section || header.sh_size > MOST_COPIED_BYTES ||
        (gelf_getchdr(section, &packed) && packed.ch_size > MOST_COPIED_BYTES) ||
        !bt_elf_unpack(elf, ".debug_frame", &tables->debug.unpacked, &(struct bt_error){0})) {
        elf_end(elf);
        tables->debug.elf = NULL;
        return;
    }
    hide_sections_but(elf, section);
    tables->debug.dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    tables->debug.cfi = dwarf_getcfi(tables->debug.dwarf);
    tables->debug.entries = tables->debug.cfi ? elf_getdata(section, NULL) : NULL;
    elf_cntl(elf, ELF_C_FDDONE);
}

/* Go's .debug_frame only repeats its own table. */
static void read_other_tables(struct bt_frame_tables *tables, const struct bt_image *image)
{
    tables->go = bt_go_table_read(image);
    if (tables->go)
        return;
    bool has_own = bt_elf_find_section(tables->elf, ".debug_frame", &(GElf_Shdr){0});
    bool is_split = !has_own && !bt_elf_find_section(tables->elf, ".debug_info", &(GElf_Shdr){0});
    struct bt_error ignored; /* the names tell of it */
    BT_AUTO_CLOSE int debug =
        is_split ? bt_debug_file_open(image, tables->elf, NULL, &ignored) : -1;
    read_debug_frame(tables, has_own ? image->fd : debug);
}

static void drop_rows(struct bt_frame_tables *tables)
{
    dwarf_cfi_end(tables->cfi);
    elf_end(tables->elf);
    dwarf_end(tables->debug.dwarf);
    elf_end(tables->debug.elf);
    bt_unpacked_sections_deinit(&tables->debug.unpacked);
    tables->elf = tables->debug.elf = NULL;
    tables->cfi = tables->debug.cfi = NULL;
    tables->entries = tables->debug.entries = NULL;
    tables->debug.dwarf = NULL;
}

static void make_empty(struct bt_frame_tables *tables)
{
    drop_rows(tables);
    bt_go_table_destroy(tables->go);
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
    GElf_Phdr header;
    struct bt_extent index = {0};
    if (image->machine == EM_ARM && bt_elf_find_segment(tables->elf, PT_ARM_EXIDX, &header))
        index = (struct bt_extent){header.p_vaddr, header.p_vaddr + header.p_filesz};
    read_other_tables(tables, image);
    if (tables->elf && (find_entries_by_section(tables) || find_entries_by_segment(tables, image)))
        tables->cfi = dwarf_getcfi_elf(tables->elf);
    elf_cntl(tables->elf, ELF_C_FDDONE);
    if ((!tables->cfi && !tables->debug.cfi && !tables->go) || !bt_image_is_intact(image))
        make_empty(tables);
    tables->exception_index = index;
    return tables;
}

void bt_frame_tables_destroy(struct bt_frame_tables *tables)
{
    if (tables)
        make_empty(tables);
    free(tables);
}

static void load(void *argument)
{
    struct bt_image *image = argument;
    image->frame_tables = bt_frame_tables_create(image);
}

static void end_loading(void *argument)
{
    struct bt_image *image = argument;
    image->is_busy = false;
    bt_image_release(image);
}

struct bt_frame_tables *bt_image_frame_tables(struct bt_image *image)
{
    if (image->is_busy || image->frame_tables)
        return image->frame_tables;
    image->is_busy = true;
    if (bt_disk_call(load, end_loading, bt_image_retain(image)))
        end_loading(image);
    return image->frame_tables;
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
    if (cursor.failed || start + length <= start)
        return;
    if (start <= 1)
        tables->debug.discarded_end = BT_MAX(tables->debug.discarded_end, start + length);
    else
        bt_array_push(&tables->functions, (struct bt_extent){start, start + length});
}

static void add_functions(struct bt_frame_tables *tables, Elf *elf, Elf_Data *entries)
{
    const unsigned char *identity = (const unsigned char *)elf_getident(elf, NULL);
    bool is_eh_frame = entries == tables->entries;
    struct bt_map encodings = {0}; /* plus one, by the CIE's offset */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         dwarf_next_cfi(identity, entries, is_eh_frame, offset, &next, &entry) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            bt_map_put(&encodings, offset,
                       (is_eh_frame ? address_encoding(&entry.cie) : DW_EH_PE_absptr) + 1U);
            continue;
        }
        uint64_t encoding = bt_map_get(&encodings, entry.fde.CIE_pointer);
        if (encoding)
            add_function(tables, &entry.fde, (uint8_t)(encoding - 1));
    }
    bt_map_deinit(&encodings);
}

static void list_functions(struct bt_frame_tables *tables)
{
    if (tables->has_listed_functions)
        return;
    tables->has_listed_functions = true;
    if (tables->cfi)
        add_functions(tables, tables->elf, tables->entries);
    if (tables->debug.entries)
        add_functions(tables, tables->debug.elf, tables->debug.entries);
    bt_array_sort(&tables->functions, bt_compare_starts);
}

void bt_frame_tables_keep_only_extents(struct bt_frame_tables *tables)
{
    list_functions(tables);
    drop_rows(tables);
}

Dwarf_Frame *bt_frame_tables_row(struct bt_frame_tables *tables, uint64_t address)
{
    Dwarf_Frame *row = NULL;
    if (tables->cfi && dwarf_cfi_addrframe(tables->cfi, address, &row) == 0)
        return row;
    if (!tables->debug.entries)
        return NULL;
    list_functions(tables);
    bool is_found = address >= tables->debug.discarded_end &&
                    dwarf_cfi_addrframe(tables->debug.cfi, address, &row) == 0;
    return is_found ? row : NULL;
}

const struct bt_go_table *bt_frame_tables_go(const struct bt_frame_tables *tables)
{
    return tables->go;
}

struct bt_extent bt_frame_tables_exception_index(const struct bt_frame_tables *tables)
{
    return tables->exception_index;
}

bool bt_frame_tables_extent(struct bt_frame_tables *tables, uint64_t address,
                            struct bt_extent *extent)
{
    struct bt_go_function function;
    if (bt_go_function_at(tables->go, address, &function)) {
        *extent = (struct bt_extent){function.start, function.end};
        return true;
    }
    list_functions(tables);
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
