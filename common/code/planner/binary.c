#include "common/code/planner/binary.h"

#include "common/base/text.h"
#include "common/symbols/by_address.h"
#include "common/symbols/elf/debug_file.h"

/* How many routines may lie within a larger one that is still found past their ends. */
#define MOST_NESTED 16

static uint64_t export_key(uint64_t address, const char *symbol)
{
    return bt_hash_combine(bt_hash_bytes(symbol, strlen(symbol)), address);
}

static void read_symbol_kinds(struct bt_binary_code *binary, Elf *elf, Elf_Scn *section,
                              const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol); i++) {
        if (symbol.st_shndx == SHN_UNDEF)
            continue;
        if (GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC)
            bt_map_put(&binary->resolvers, symbol.st_value, true);
        if (header->sh_type != SHT_DYNSYM || GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
            continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        uint64_t address = symbol.st_value;
        if (binary->image->machine == EM_ARM)
            address &= ~UINT64_C(1); /* Thumb's bit */
        if (name && *name) {
            bt_map_put(&binary->exports, export_key(address, name), true);
            bt_map_put_pointer(&binary->exported, address, name);
        }
    }
}

static void add_symbols(struct bt_binary_code *binary, Elf *elf)
{
    bt_symbol_table_add_sections(&binary->table, elf);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            read_symbol_kinds(binary, elf, section, &header);
}

static void add_slots(struct bt_binary_code *binary, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr symbols_header = {0};
    Elf_Scn *symbols_section = elf_getscn(binary->elf, header->sh_link);
    gelf_getshdr(symbols_section, &symbols_header);
    Elf_Data *symbols = elf_getdata(symbols_section, NULL), *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; bt_elf_relocation(data, header, i, &relocation); i++) {
        uint64_t index = GELF_R_SYM(relocation.r_info);
        GElf_Sym symbol;
        if (!index || !gelf_getsym(symbols, (int)index, &symbol))
            continue;
        const char *name = elf_strptr(binary->elf, symbols_header.sh_link, symbol.st_name);
        unsigned type = GELF_ST_TYPE(symbol.st_info);
        if (!name || !*name || type == STT_OBJECT || type == STT_TLS)
            continue;
        bt_map_put_pointer(&binary->slot_names, relocation.r_offset, name);
    }
}

static void read_sections(struct bt_binary_code *binary)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        binary->has_sections = true;
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        size_t size;
        const uint8_t *bytes = bt_data_at(binary, header.sh_addr, &size);
        if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL)
            add_slots(binary, section, &header);
        else if (header.sh_flags & SHF_EXECINSTR && bytes && header.sh_size)
            bt_array_push(&binary->code, (struct bt_placed_bytes){
                                             header.sh_addr,
                                             header.sh_addr + BT_MIN(size, header.sh_size), bytes});
    }
    bt_array_sort(&binary->code, bt_compare_starts);
}

static void list_routines(struct bt_binary_code *binary)
{
    bt_array_for_each(symbol, &binary->table.symbols)
        if (symbol->address + symbol->size > symbol->address)
            bt_array_push(
                &binary->routines,
                (struct bt_routine){symbol->address, symbol->address + symbol->size, symbol});
    bt_array_for_each(range, &binary->code) {
        struct bt_extent extent;
        for (uint64_t at = range->start, gap; at < range->end; at = BT_MAX(extent.end, at + 1))
            if (bt_frame_tables_extent(binary->frames, at, &extent) && extent.start == at &&
                !bt_symbol_table_find(&binary->table, at, &gap))
                bt_array_push(&binary->routines, (struct bt_routine){at, extent.end, NULL});
    }
    bt_array_sort(&binary->routines, bt_compare_starts);
}

bool bt_binary_code_init(struct bt_binary_code *binary, struct bt_image *image)
{
    *binary =
        (struct bt_binary_code){.image = image, .soname = "", .debug.fd = -1, .packed.fd = -1};
    binary->elf = bt_elf_begin(bt_image_is_intact(image) ? image->fd : -1, ELF_C_READ_MMAP);
    size_t size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(binary->elf, &size);
    if (!file)
        return false;
    bt_array_for_each(segment, &image->segments)
        if (segment->offset < size && segment->address < UINT64_MAX - size)
            bt_array_push(&binary->segments,
                          (struct bt_placed_bytes){
                              segment->address,
                              segment->address + BT_MIN(segment->size, size - segment->offset),
                              file + segment->offset});
    read_sections(binary);
    uint64_t soname = bt_elf_dynamic_value(binary->elf, DT_SONAME);
    const uint8_t *text =
        bt_data_at(binary, bt_elf_dynamic_value(binary->elf, DT_STRTAB) + soname, &size);
    if (soname && text && memchr(text, 0, size))
        binary->soname = (const char *)text;

    struct bt_error ignored; /* the names tell of it */
    binary->debug.fd = bt_debug_file_open(image, binary->elf, NULL, &ignored);
    binary->debug.elf = bt_elf_begin(binary->debug.fd, ELF_C_READ_MMAP);
    binary->packed.fd = binary->debug.elf ? -1 : bt_debug_file_unpack(binary->elf, &ignored);
    binary->packed.elf = bt_elf_begin(binary->packed.fd, ELF_C_READ_MMAP);
    add_symbols(binary, binary->elf);
    add_symbols(binary, binary->debug.elf);
    add_symbols(binary, binary->packed.elf);
    if (!binary->has_sections)
        bt_symbol_table_add_dynamic(&binary->table, binary->elf, &image->segments);
    bt_array_for_each(candidate, &binary->table.candidates)
        bt_array_push(&binary->names, *candidate);
    bt_array_sort(&binary->names, bt_compare_symbol_candidates);

    binary->frames = bt_frame_tables_create(image);
    bt_symbol_table_add_plt(&binary->table, binary->elf);
    bt_symbol_table_finish(&binary->table, binary->frames);
    list_routines(binary);
    return true;
}

void bt_binary_code_deinit(struct bt_binary_code *binary)
{
    bt_frame_tables_destroy(binary->frames);
    bt_symbol_table_deinit(&binary->table);
    bt_array_deinit(&binary->names);
    bt_array_deinit(&binary->routines);
    bt_array_deinit(&binary->code);
    bt_array_deinit(&binary->segments);
    bt_map_deinit(&binary->exports);
    bt_map_deinit(&binary->exported);
    bt_map_deinit(&binary->resolvers);
    bt_map_deinit(&binary->slot_names);
    elf_end(binary->elf);
    elf_end(binary->debug.elf);
    elf_end(binary->packed.elf);
    bt_close_pointer(&binary->debug.fd);
    bt_close_pointer(&binary->packed.fd);
}

static const uint8_t *bytes_in(const struct bt_placed_bytes *range, uint64_t address, size_t *size)
{
    if (address < range->start || address >= range->end)
        return NULL;
    *size = (size_t)(range->end - address);
    return range->bytes + (address - range->start);
}

const uint8_t *bt_code_at(const struct bt_binary_code *binary, uint64_t address, size_t *size)
{
    size_t after = bt_count_up_to(&binary->code, address);
    *size = 0;
    return after ? bytes_in(&binary->code.items[after - 1], address, size) : NULL;
}

const uint8_t *bt_data_at(const struct bt_binary_code *binary, uint64_t address, size_t *size)
{
    *size = 0;
    bt_array_for_each(segment, &binary->segments) {
        const uint8_t *bytes = bytes_in(segment, address, size);
        if (bytes)
            return bytes;
    }
    return NULL;
}

const struct bt_routine *bt_routine_at(const struct bt_binary_code *binary, uint64_t address,
                                       struct bt_extent *around)
{
    const struct bt_routine *all = binary->routines.items, *found = NULL;
    size_t after = bt_count_up_to(&binary->routines, address);
    struct bt_extent gap = {0, after < binary->routines.count ? all[after].start : UINT64_MAX};
    for (size_t back = 1; back <= BT_MIN(after, MOST_NESTED) && !found; back++) {
        if (address < all[after - back].end)
            found = &all[after - back];
        gap.start = BT_MAX(gap.start, all[after - back].end);
    }
    if (around)
        *around = found ? (struct bt_extent){found->start, found->end} : gap;
    return found;
}

const struct bt_symbol_candidate *bt_names_at(const struct bt_binary_code *binary, uint64_t address,
                                              size_t *count)
{
    size_t first = address ? bt_count_up_to(&binary->names, address - 1) : 0;
    *count = bt_count_up_to(&binary->names, address) - first;
    return *count ? &binary->names.items[first] : NULL;
}

bool bt_is_exported_as(const struct bt_binary_code *binary, uint64_t address, const char *symbol)
{
    return !binary->has_sections || bt_map_get(&binary->exports, export_key(address, symbol));
}

char *bt_plt_entry_at(const struct bt_binary_code *binary, uint64_t address)
{
    const struct bt_routine *routine = bt_routine_at(binary, address, NULL);
    if (routine && routine->symbol) {
        const char *name = routine->symbol->name;
        return bt_text_ends_with(name, "@plt")
                   ? bt_format("%.*s", (int)(strlen(name) - strlen("@plt")), name)
                   : NULL;
    }
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GElf_Shdr header;
    for (size_t i = 0; i < BT_COUNT_OF(sections); i++)
        if (bt_elf_find_section(binary->elf, sections[i], &header) &&
            address - header.sh_addr < header.sh_size)
            return bt_copy_text("");
    return NULL;
}
