/* An entry of .eh_frame may point to a table of its function's calls, which has for each the place
 * where an exception resumes. No instruction leads there. */
#include "common/base/cursor.h"
#include "common/code/planner/arrivals.h"

#include <dwarf.h>

struct pad_search {
    const struct bt_binary_code *binary;
    void (*found)(void *context, uint64_t address);
    void *context;
};

/* `base` is the address of the cursor's first byte. */
static uint64_t read_encoded(struct bt_cursor *cursor, uint8_t encoding, uint64_t base)
{
    uint64_t place = base + cursor->position, value;
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
        value = bt_cursor_varint(cursor);
        break;
    case DW_EH_PE_udata4:
        value = bt_cursor_u32(cursor);
        break;
    case DW_EH_PE_sdata4:
        value = (uint64_t)(int32_t)bt_cursor_u32(cursor);
        break;
    default:
        value = bt_cursor_u64(cursor);
    }
    return value && (encoding & 0x70) == DW_EH_PE_pcrel ? place + value : value;
}

static void read_calls(const struct pad_search *search, uint64_t address, uint64_t function)
{
    size_t size;
    const uint8_t *bytes = bt_data_at(search->binary, address, &size);
    struct bt_cursor table = bt_cursor_over(bytes, size);
    uint8_t encoding = bt_cursor_u8(&table);
    uint64_t base = encoding == DW_EH_PE_omit ? function : read_encoded(&table, encoding, address);
    if (bt_cursor_u8(&table) != DW_EH_PE_omit)
        bt_cursor_varint(&table); /* where the types are */
    encoding = bt_cursor_u8(&table);
    struct bt_cursor calls = bt_cursor_slice(&table, bt_cursor_varint(&table));
    while (bt_cursor_remaining(&calls)) {
        read_encoded(&calls, encoding, 0); /* the start and the length */
        read_encoded(&calls, encoding, 0);
        uint64_t pad = read_encoded(&calls, encoding, 0);
        bt_cursor_varint(&calls); /* the action */
        if (pad)
            search->found(search->context, base + pad);
    }
}

void bt_find_landing_pads(const struct bt_binary_code *binary,
                          void (*found)(void *context, uint64_t address), void *context)
{
    GElf_Shdr header;
    if (!bt_elf_find_section(binary->elf, ".gcc_except_table", &header))
        return;
    Elf_Data *entries = elf_rawdata(bt_elf_find_section(binary->elf, ".eh_frame", &header), NULL);
    const unsigned char *identity = (const unsigned char *)elf_getident(binary->elf, NULL);
    struct bt_map encodings = {0}; /* by the CIE's offset: of the table's address, and the code's */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         entries && dwarf_next_cfi(identity, entries, true, offset, &next, &entry) == 0 &&
         next > offset;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            size_t size = entry.cie.augmentation_data_size;
            if (strncmp(entry.cie.augmentation, "zPLR", 4) == 0 && size >= 2)
                bt_map_put_pointer(&encodings, offset, entry.cie.augmentation_data + size - 2);
            continue;
        }
        const uint8_t *encoding = bt_map_get_pointer(&encodings, entry.fde.CIE_pointer);
        if (!encoding)
            continue;
        struct bt_cursor fields =
            bt_cursor_over(entry.fde.start, (size_t)(entry.fde.end - entry.fde.start));
        uint64_t base =
            header.sh_addr + (uint64_t)(entry.fde.start - (const uint8_t *)entries->d_buf);
        uint64_t function = read_encoded(&fields, encoding[1], base);
        read_encoded(&fields, encoding[1], base); /* its length */
        bt_cursor_varint(&fields);
        uint64_t table = read_encoded(&fields, encoding[0], base);
        if (table)
            read_calls(&(struct pad_search){binary, found, context}, table, function);
    }
    bt_map_deinit(&encodings);
}
