/* Decoding all of a large binary would take seconds. So its bytes are scanned for whatever could
 * name a watched address, and only the routines that hold such bytes are decoded, to see whether
 * they do. */
#include "common/code/planner/arrivals.h"

#include "common/base/cursor.h"
#include "common/symbols/demangle.h"

#define MOST_CODE_BYTES (1 << 30)

enum {
    ARRIVALS = 31,
    WATCHED = 32,
    DECODED = 64,
    BOUNDARY = 128, /* an instruction begins here, or a byte that is none */
};

bool bt_arrivals_init(struct bt_arrivals *arrivals, const struct bt_binary_code *binary,
                      const struct bt_planner_machine *machine)
{
    *arrivals =
        (struct bt_arrivals){.binary = binary, .machine = machine, .watched = {UINT64_MAX, 0}};
    struct bt_extent code = {UINT64_MAX, 0};
    bt_array_for_each(range, &binary->code)
        code = (struct bt_extent){BT_MIN(code.start, range->start), BT_MAX(code.end, range->end)};
    if (code.end <= code.start || code.end - code.start > MOST_CODE_BYTES)
        return false;
    arrivals->code = code;
    arrivals->marks = bt_allocate((size_t)(code.end - code.start), 1);
    return true;
}

void bt_arrivals_deinit(struct bt_arrivals *arrivals)
{
    free(arrivals->marks);
}

static uint8_t *mark_at(const struct bt_arrivals *arrivals, uint64_t address)
{
    return &arrivals->marks[address - arrivals->code.start];
}

void bt_arrivals_watch(struct bt_arrivals *arrivals, uint64_t start, uint64_t end)
{
    for (uint64_t at = BT_MAX(start, arrivals->code.start); at < BT_MIN(end, arrivals->code.end);
         at++) {
        *mark_at(arrivals, at) |= WATCHED;
        arrivals->watched.start = BT_MIN(arrivals->watched.start, at);
        arrivals->watched.end = BT_MAX(arrivals->watched.end, at + 1);
    }
}

unsigned bt_arrivals_in(const struct bt_arrivals *arrivals, uint64_t start, uint64_t end)
{
    unsigned all = 0;
    for (uint64_t at = BT_MAX(start, arrivals->code.start); at < BT_MIN(end, arrivals->code.end);
         at++)
        all |= *mark_at(arrivals, at);
    return all & ARRIVALS;
}

static bool is_watched(const struct bt_arrivals *arrivals, uint64_t address)
{
    return address >= arrivals->watched.start && address < arrivals->watched.end &&
           *mark_at(arrivals, address) & WATCHED;
}

static bool decode_at(const struct bt_arrivals *arrivals, uint64_t address,
                      struct bt_instruction *instruction)
{
    size_t size;
    const uint8_t *code = bt_code_at(arrivals->binary, address, &size);
    return code && arrivals->machine->decode(code, size, address, instruction);
}

/* Decodes from the start of the routine or the gap, or from where that had come. */
static uint64_t instruction_around(struct bt_arrivals *arrivals, uint64_t position, uint64_t start)
{
    uint64_t at = position;
    while (at > start && !(*mark_at(arrivals, at) & BOUNDARY))
        at--;
    while (!(*mark_at(arrivals, position) & DECODED)) {
        struct bt_instruction instruction;
        uint64_t end = at + (decode_at(arrivals, at, &instruction) ? instruction.size : 1);
        *mark_at(arrivals, at) |= BOUNDARY;
        for (uint64_t byte = at; byte < end; byte++)
            *mark_at(arrivals, byte) |= DECODED;
        at = end <= position ? end : at;
    }
    return at;
}

static bool are_one_function(const struct bt_routine *a, const struct bt_routine *b)
{
    if (!a || !b || !a->symbol || !b->symbol)
        return a && a == b;
    size_t length = bt_symbol_stem_length(a->symbol->name);
    return length == bt_symbol_stem_length(b->symbol->name) &&
           strncmp(a->symbol->name, b->symbol->name, length) == 0;
}

static void check_suspect(void *context, uint64_t position, uint64_t target)
{
    struct bt_arrivals *arrivals = context;
    if (!is_watched(arrivals, target))
        return;
    struct bt_extent around;
    const struct bt_routine *source = bt_routine_at(arrivals->binary, position, &around);
    if (arrivals->machine->alignment == 1)
        position =
            instruction_around(arrivals, position, BT_MAX(around.start, arrivals->code.start));
    struct bt_instruction instruction;
    if (!decode_at(arrivals, position, &instruction) ||
        (instruction.has_target ? instruction.target : instruction.reference) != target)
        return;
    const struct bt_routine *routine = bt_routine_at(arrivals->binary, target, NULL);
    *mark_at(arrivals, target) |= !instruction.has_target            ? BT_POINTED_TO
                                  : instruction.flow == BT_FLOW_CALL ? BT_CALLED
                                  : instruction.flow == BT_FLOW_BRANCH && source != routine
                                      ? BT_BRANCHED_TO
                                      : BT_JUMPED_TO;
    if (!are_one_function(source, routine))
        *mark_at(arrivals, target) |= BT_FROM_ANOTHER;
}

static void note_pointer(void *context, uint64_t address)
{
    if (is_watched(context, address))
        *mark_at(context, address) |= BT_POINTED_TO;
}

/* In a binary that can be loaded anywhere, a pointer has a relocation. That holds the address,
 * unless it is a packed one. */
static void search_data(struct bt_arrivals *arrivals)
{
    enum {
        PACKED_RELOCATIONS = 36
    }; /* DT_RELR */
    const struct bt_binary_code *binary = arrivals->binary;
    bool is_fixed = !binary->image->is_position_independent;
    bool is_packed = bt_elf_dynamic_value(binary->elf, PACKED_RELOCATIONS);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC) ||
            header.sh_flags & SHF_EXECINSTR || header.sh_type == SHT_DYNSYM)
            continue;
        size_t size;
        const uint8_t *bytes = bt_data_at(binary, header.sh_addr, &size);
        struct bt_cursor words = bt_cursor_over(bytes, (size_t)BT_MIN(size, header.sh_size));
        bool is_relocations = header.sh_type == SHT_RELA;
        if (!is_relocations && !is_fixed && !(is_packed && header.sh_flags & SHF_WRITE))
            continue;
        bt_cursor_bytes(&words, -header.sh_addr % 8);
        while (!words.failed) {
            bt_cursor_bytes(&words, is_relocations ? offsetof(Elf64_Rela, r_addend) : 0);
            note_pointer(arrivals, bt_cursor_u64(&words));
        }
    }
}

void bt_arrivals_search(struct bt_arrivals *arrivals)
{
    const struct bt_binary_code *binary = arrivals->binary;
    if (arrivals->watched.start >= arrivals->watched.end)
        return;
    bt_array_for_each(range, &binary->code)
        arrivals->machine->scan(range, arrivals->watched, !binary->image->is_position_independent,
                                check_suspect, arrivals);
    search_data(arrivals);
    bt_find_landing_pads(binary, note_pointer, arrivals);
}
