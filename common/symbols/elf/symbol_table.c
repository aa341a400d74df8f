#include "common/symbols/elf/symbol_table.h"

#include "common/base/text.h"
#include "common/symbols/by_address.h"
#include "common/symbols/demangle.h"

#define VERSION_HIDDEN 0x8000
/* How many symbols may lie within a larger one that is still found past their ends. */
#define MOST_NESTED 16

void bt_symbol_table_deinit(struct bt_symbol_table *table)
{
    bt_array_deinit(&table->symbols);
    bt_array_deinit(&table->candidates);
    bt_map_deinit(&table->internal_names);
    bt_map_deinit(&table->whole_functions);
    bt_texts_deinit(&table->made_names);
}

static bool is_function(const GElf_Sym *symbol)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_GNU_IFUNC) && symbol->st_shndx != SHN_UNDEF;
}

/* Without the bit that marks Thumb code. */
static uint64_t address_of(const GElf_Sym *symbol, const GElf_Ehdr *file)
{
    return file->e_machine == EM_ARM ? symbol->st_value & ~UINT64_C(1) : symbol->st_value;
}

static void add(struct bt_symbol_table *table, struct bt_symbol_candidate candidate)
{
    const char *name = candidate.symbol.name;
    /* ARM's `$x` marks code, and mold's names for its PLT entries would hide ours. */
    if (!name || !*name || (*name == '$' && !candidate.symbol.size) ||
        bt_text_ends_with(name, "$plt") || bt_text_ends_with(name, "$pltgot"))
        return;
    candidate.is_obsolete |= bt_text_starts_with(name, "__GI_");
    const char *version = strchr(name + 1, '@');
    if (version) {
        candidate.is_obsolete |= version[1] != '@';
        bt_array_push(&table->made_names, bt_format("%.*s", (int)(version - name), name));
        candidate.symbol.name = bt_array_last(&table->made_names);
    }
    bt_array_push(&table->candidates, candidate);
}

static uint64_t hash_name(const char *name)
{
    return bt_hash_bytes(name, strlen(name));
}

/* The table has only a file's last name, which several may share. */
static const char *name_unit(struct bt_symbol_table *table, struct bt_map *uses, const char *file)
{
    if (!file || !*file || *file == '<') /* what the linker made, or GCC's `<artificial>` */
        return NULL;
    uint64_t count = bt_map_get(uses, hash_name(file)) + 1;
    bt_map_put(uses, hash_name(file), count);
    if (count == 1)
        return file;
    bt_array_push(&table->made_names, bt_format("%s #%u", file, (unsigned)count));
    return bt_array_last(&table->made_names);
}

static void add_section(struct bt_symbol_table *table, Elf *elf, Elf_Scn *section,
                        const GElf_Shdr *header, const GElf_Ehdr *file)
{
    GElf_Shdr other;
    Elf_Data *symbols = elf_getdata(section, NULL);
    Elf_Data *versions = header->sh_type == SHT_DYNSYM
                             ? elf_getdata(bt_elf_find_section(elf, ".gnu.version", &other), NULL)
                             : NULL;
    GElf_Sym symbol;
    struct bt_map unit_uses = {0};
    const char *unit = NULL;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            unit = name_unit(table, &unit_uses, elf_strptr(elf, header->sh_link, symbol.st_name));
        bool is_local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        /* Assemblers give no type unless told to. Local ones without a size are labels, but
         * for the dynamic loader's `_start`. */
        bool is_untyped = GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE &&
                          (!is_local || symbol.st_size || symbol.st_value == file->e_entry);
        if ((!is_function(&symbol) && !is_untyped) ||
            !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &other) ||
            !(other.sh_flags & SHF_EXECINSTR) || symbol.st_value - other.sh_addr >= other.sh_size)
            continue;
        bool is_static = is_local && GELF_ST_VISIBILITY(symbol.st_other) == STV_DEFAULT;
        GElf_Versym version = 0;
        gelf_getversym(versions, i, &version);
        add(table, (struct bt_symbol_candidate){
                       .symbol = {address_of(&symbol, file), symbol.st_size,
                                  elf_strptr(elf, header->sh_link, symbol.st_name),
                                  is_static ? unit : NULL},
                       .limit = header->sh_type == SHT_SYMTAB ? other.sh_addr + other.sh_size : 0,
                       .is_obsolete = version & VERSION_HIDDEN,
                       .is_local = is_local,
                   });
    }
    bt_map_deinit(&unit_uses);
}

void bt_symbol_table_add_sections(struct bt_symbol_table *table, Elf *elf)
{
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file))
        return;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(table, elf, section, &header, &file);
}

static Elf_Data *read_at_address(Elf *elf, const bt_segments *segments, uint64_t address,
                                 uint64_t size, Elf_Type type)
{
    uint64_t offset;
    if (size > INT32_MAX || !bt_segments_offset_of(segments, address, &offset))
        return NULL;
    return elf_getdata_rawchunk(elf, (int64_t)offset, (size_t)size, type);
}

void bt_symbol_table_add_dynamic(struct bt_symbol_table *table, Elf *elf,
                                 const bt_segments *segments)
{
    /* Nothing states the table's size, but it ends where the next one begins. */
    static const int64_t neighbours[] = {DT_STRTAB,  DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF,
                                         DT_VERNEED, DT_REL,  DT_RELA,     DT_JMPREL};
    uint64_t start = bt_elf_dynamic_value(elf, DT_SYMTAB), end = UINT64_MAX;
    for (size_t i = 0; i < BT_COUNT_OF(neighbours); i++) {
        uint64_t address = bt_elf_dynamic_value(elf, neighbours[i]);
        if (address > start)
            end = BT_MIN(end, address);
    }
    Elf_Data *symbols = read_at_address(elf, segments, start, end - start, ELF_T_SYM);
    Elf_Data *names = read_at_address(elf, segments, bt_elf_dynamic_value(elf, DT_STRTAB),
                                      bt_elf_dynamic_value(elf, DT_STRSZ), ELF_T_BYTE);
    GElf_Ehdr file;
    if (!start || !gelf_getehdr(elf, &file) || !names || !names->d_size ||
        ((const char *)names->d_buf)[names->d_size - 1])
        return;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
        if (is_function(&symbol) && symbol.st_name < names->d_size)
            add(table, (struct bt_symbol_candidate){
                           .symbol = {address_of(&symbol, &file), symbol.st_size,
                                      .name = (const char *)names->d_buf + symbol.st_name}});
}

int bt_compare_symbol_candidates(const void *first, const void *second)
{
    const struct bt_symbol_candidate *a = first, *b = second;
    if (a->symbol.address != b->symbol.address)
        return BT_COMPARE(a->symbol.address, b->symbol.address);
    const char *a_name = a->symbol.name, *b_name = b->symbol.name;
    const size_t faults[][2] = {
        {!a->symbol.size, !b->symbol.size}, {a->is_obsolete, b->is_obsolete},
        {a->is_local, b->is_local},         {strspn(a_name, "_"), strspn(b_name, "_")},
        {strlen(a_name), strlen(b_name)},   {!a->limit, !b->limit},
    };
    for (size_t i = 0; i < BT_COUNT_OF(faults); i++)
        if (faults[i][0] != faults[i][1])
            return BT_COMPARE(faults[i][0], faults[i][1]);
    return strcmp(a_name, b_name);
}

static uint64_t infer_size(const struct bt_symbol_candidate *candidate, uint64_t next_symbol,
                           struct bt_frame_tables *tables)
{
    uint64_t address = candidate->symbol.address;
    struct bt_extent extent;
    bool is_described = bt_frame_tables_extent(tables, address, &extent);
    uint64_t end = BT_MIN(extent.end, next_symbol);
    if (candidate->limit)
        return BT_MIN(end, candidate->limit) - address;
    return is_described && extent.start == address ? end - address : 0;
}

static bool is_internal(const char *name)
{
    return name[0] == '_' && !bt_symbol_is_mangled(name);
}

void bt_symbol_table_finish(struct bt_symbol_table *table, struct bt_frame_tables *tables)
{
    bt_array_sort(&table->candidates, bt_compare_symbol_candidates);
    const struct bt_symbol_candidate *all = table->candidates.items;
    uint64_t covered_to = 0;
    for (size_t best = 0, next = 0; best < table->candidates.count; best = next) {
        struct bt_symbol symbol = all[best].symbol;
        for (; next < table->candidates.count && all[next].symbol.address == symbol.address; next++)
            if (next > best && is_internal(all[next].symbol.name) &&
                !bt_symbol_is_mangled(symbol.name))
                bt_map_put_pointer(&table->internal_names, hash_name(all[next].symbol.name),
                                   symbol.name);
        uint64_t following = next < table->candidates.count ? all[next].symbol.address : UINT64_MAX;
        if (!symbol.size && symbol.address >= covered_to)
            symbol.size = infer_size(&all[best], following, tables);
        if (!symbol.size)
            continue;
        bt_array_push(&table->symbols, symbol);
        covered_to = BT_MAX(covered_to, symbol.address + symbol.size);
    }
    bt_array_deinit(&table->candidates);
}

const struct bt_symbol *bt_symbol_table_find(const struct bt_symbol_table *table, uint64_t address,
                                             uint64_t *gap)
{
    size_t after = bt_count_up_to(&table->symbols, address);
    *gap = 0;
    for (size_t back = 1; back <= BT_MIN(after, MOST_NESTED); back++) {
        const struct bt_symbol *symbol = &table->symbols.items[after - back];
        if (address - symbol->address < symbol->size)
            return symbol;
        *gap = BT_MAX(*gap, symbol->address + symbol->size);
    }
    return NULL;
}

static uint64_t function_key(const char *name, const char *unit)
{
    return bt_hash_combine(bt_hash_bytes(name, bt_symbol_stem_length(name)),
                           unit ? hash_name(unit) : 0);
}

/* A clone is always local to its unit, whether the function is or not. */
static bool is_clone_of_static(struct bt_symbol_table *table, const struct bt_symbol *clone)
{
    if (!table->whole_functions.count) {
        bt_map_put(&table->whole_functions, 0, true);
        bt_array_for_each(symbol, &table->symbols)
            if (!symbol->name[bt_symbol_stem_length(symbol->name)])
                bt_map_put(&table->whole_functions, function_key(symbol->name, symbol->unit), true);
    }
    if (bt_map_get(&table->whole_functions, function_key(clone->name, clone->unit)))
        return true;
    if (bt_symbol_is_mangled(clone->name))
        return bt_text_starts_with(clone->name, "_ZL") || strstr(clone->name, "_GLOBAL__N");
    return !bt_map_get(&table->whole_functions, function_key(clone->name, NULL));
}

char *bt_symbol_table_origin(struct bt_symbol_table *table, const struct bt_symbol *symbol)
{
    const char *hash = bt_symbol_rust_hash(symbol->name);
    if (hash || bt_text_starts_with(symbol->name, "_R"))
        return bt_format("%.7s", hash && strstr(symbol->name, "closure$u7d$$u7d$17h") ? hash : "");
    const char *suffix = symbol->name + bt_symbol_stem_length(symbol->name);
    const char *renamed = strstr(suffix, ".lto_priv.");
    if (renamed)
        return bt_format("#%lu", strtoul(renamed + strlen(".lto_priv."), NULL, 10) + 1);
    bool is_static = symbol->unit && (!*suffix || is_clone_of_static(table, symbol));
    return bt_copy_text(is_static ? symbol->unit : "");
}

const char *bt_symbol_table_public_name(const struct bt_symbol_table *table, const char *name)
{
    const char *better = bt_map_get_pointer(&table->internal_names, hash_name(name));
    return better ? better : name;
}
