/* Names the entries of the procedure linkage table. Linkers order them in different ways, so each
 * is decoded to find the slot that it jumps through, and that slot's relocation has the name. */
#include "common/base/cursor.h"
#include "common/symbols/elf/arm_effect.h"
#include "common/symbols/elf/symbol_table.h"

struct plt {
    struct bt_symbol_table *table;
    struct bt_map names; /* by the slot's address */
    uint64_t got;
};

static const char *name_of_resolver(const struct bt_symbol_table *table, uint64_t address)
{
    const char *best = NULL;
    bt_array_for_each(candidate, &table->candidates)
        if (candidate->symbol.address == address &&
            (!best || strlen(candidate->symbol.name) < strlen(best)))
            best = candidate->symbol.name;
    return best;
}

static void add_relocations(struct plt *plt, Elf *elf, Elf_Scn *section, const GElf_Shdr *header)
{
    GElf_Shdr symbols_header = {0};
    Elf_Scn *symbols_section = elf_getscn(elf, header->sh_link);
    gelf_getshdr(symbols_section, &symbols_header);
    Elf_Data *symbols = elf_getdata(symbols_section, NULL), *data = elf_getdata(section, NULL);
    GElf_Rela relocation;
    for (int i = 0; bt_elf_relocation(data, header, i, &relocation); i++) {
        uint64_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        const char *name = NULL;
        GElf_Sym symbol;
        if (index && gelf_getsym(symbols, (int)index, &symbol))
            name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
        else if (type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
            name = name_of_resolver(plt->table, (uint64_t)relocation.r_addend);
        if (name && *name)
            bt_map_put_pointer(&plt->names, relocation.r_offset, name);
    }
}

static void add_entry(struct plt *plt, uint64_t address, uint64_t size, uint64_t slot)
{
    const char *name = bt_map_get_pointer(&plt->names, slot);
    if (!name)
        return;
    bt_array_push(&plt->table->made_names, bt_format("%s@plt", name));
    struct bt_symbol symbol = {address, size, bt_array_last(&plt->table->made_names), NULL};
    bt_array_push(&plt->table->candidates, (struct bt_symbol_candidate){.symbol = symbol});
}

/* jmp *slot(%rip) on x86-64; jmp *slot or jmp *slot(%ebx) on i386. */
static void decode_x86(struct plt *plt, struct bt_cursor code, const GElf_Shdr *header,
                       bool is_wide)
{
    bool is_short = header->sh_entsize == 8 ||
                    (code.size >= 8 && code.bytes[6] == 0x66 && code.bytes[7] == 0x90);
    size_t entry_size = is_short ? 8 : 16;
    for (size_t at = 0; at + 6 <= code.size; at++) {
        if (code.bytes[at] != 0xff || (code.bytes[at + 1] != 0x25 && code.bytes[at + 1] != 0xa3))
            continue;
        bt_cursor_seek(&code, at + 2);
        uint64_t slot = (uint64_t)(int32_t)bt_cursor_u32(&code);
        if (is_wide)
            slot += header->sh_addr + at + 6;
        else
            slot = (uint32_t)(slot + (code.bytes[at + 1] == 0xa3 ? plt->got : 0));
        add_entry(plt, header->sh_addr + at - at % entry_size, entry_size, slot);
    }
}

/* adrp x16, page; ldr x17, [x16, #slot]; add x16, x16, #slot; br x17 */
static void decode_aarch64(struct plt *plt, struct bt_cursor code, const GElf_Shdr *header)
{
    for (size_t at = 0; at + 16 <= code.size; at += 4) {
        bt_cursor_seek(&code, at);
        uint32_t page = bt_cursor_u32(&code), load = bt_cursor_u32(&code);
        if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
            continue;
        uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3);
        pages = (pages ^ 0x100000) - 0x100000; /* 21 bits, signed */
        uint64_t address = header->sh_addr + at;
        add_entry(plt, address, 16, (((address >> 12) + pages) << 12) + (load >> 10 & 0xfff) * 8);
    }
}

/* add ip, pc, #high; add ip, ip, #middle; ldr pc, [ip, #low]! Thumb code enters through a `bx pc`
 * in front of that. */
static void decode_arm(struct plt *plt, struct bt_cursor code, const GElf_Shdr *header)
{
    uint32_t entry = 0, slot = 0, before = 0;
    for (uint32_t address = (uint32_t)header->sh_addr & ~3U; bt_cursor_remaining(&code) >= 4;
         address += 4) {
        uint32_t word = bt_cursor_u32(&code);
        struct bt_arm_effect effect = bt_arm_effect_of(word, address);
        if (effect.action == BT_ARM_ADD && effect.from == BT_ARM_PC) {
            entry = (before & 0xffff) == 0x4778 ? address - 4 : address;
            slot = address + 8;
        }
        if (effect.action == BT_ARM_ADD)
            slot += (uint32_t)effect.amount;
        else if (effect.action == BT_ARM_LOAD && effect.from == BT_ARM_IP && entry)
            add_entry(plt, entry, address + 4 - entry, slot + (uint32_t)effect.offset);
        before = word;
    }
}

void bt_symbol_table_add_plt(struct bt_symbol_table *table, Elf *elf)
{
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file))
        return;
    struct plt plt = {.table = table, .got = bt_elf_dynamic_value(elf, DT_PLTGOT)};
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC &&
            (header.sh_type == SHT_RELA || header.sh_type == SHT_REL))
            add_relocations(&plt, elf, section, &header);

    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    for (size_t i = 0; i < BT_COUNT_OF(sections); i++) {
        Elf_Data *data = elf_rawdata(bt_elf_find_section(elf, sections[i], &header), NULL);
        if (!data || !data->d_buf)
            continue;
        struct bt_cursor code = bt_cursor_over(data->d_buf, data->d_size);
        if (file.e_machine == EM_X86_64 || file.e_machine == EM_386)
            decode_x86(&plt, code, &header, file.e_machine == EM_X86_64);
        else if (file.e_machine == EM_AARCH64)
            decode_aarch64(&plt, code, &header);
        else if (file.e_machine == EM_ARM)
            decode_arm(&plt, code, &header);
    }
    bt_map_deinit(&plt.names);
}
