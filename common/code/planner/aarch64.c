/* A `b` replaces the first instruction. The return address is in x30, and then where that is saved.
 * The few encodings that matter are read from their bits, so code of any ARMv8 or ARMv9 will do. */
#include "common/code/decoder/sets.h"
#include "common/code/planner/machine.h"

enum {
    SHADOW_STACK = 18,
    FP = 29,
    LINK = 30,
    SP = 31,
    NO_REGISTER
};

#define BTI_C 0xd503245f
#define BTI_JC 0xd50324df
#define PACIASP 0xd503233f
#define PACIBSP 0xd503237f
#define XPACLRI 0xd50320ff
#define SVC 0xd4000001

static bool decode(const uint8_t *code, size_t size, uint64_t address,
                   struct bt_instruction *instruction)
{
    if (size < 4)
        return false;
    instruction->address = address;
    bt_decode_aarch64(bt_aarch64_word(code), instruction);
    return true;
}

static int64_t signed_field(uint32_t word, unsigned shift, unsigned width)
{
    int64_t sign = INT64_C(1) << (width - 1);
    return ((word >> shift & (2 * sign - 1)) ^ sign) - sign;
}

static int64_t offset_in(const struct bt_frame_state *state, unsigned name)
{
    return name == SP ? state->sp : name == FP ? state->fp : BT_UNKNOWN_OFFSET;
}

static void set_register(struct bt_frame_state *state, unsigned name, int64_t offset)
{
    if (name == SP || name == FP)
        *(name == SP ? &state->sp : &state->fp) = offset;
    state->has_link &= name != LINK;
}

struct transfer {
    unsigned registers[2]; /* general ones only */
    int64_t offset;
    int64_t step; /* added to the base */
    bool is_load;
};

static struct transfer transfer_of(uint32_t word)
{
    struct transfer transfer = {.registers = {NO_REGISTER, NO_REGISTER}, .is_load = word >> 22 & 1};
    bool is_vector = word >> 26 & 1, is_pair = (word & 0x3a000000) == 0x28000000;
    unsigned mode = 0; /* 1 adds to the base after, and 3 before */
    if (is_pair) {
        transfer.offset = signed_field(word, 15, 7) * (4 << (is_vector ? word >> 30 : word >> 31));
        mode = word >> 23 & 3;
    } else if ((word & 0x3b000000) == 0x39000000) {
        transfer.offset = (word >> 10 & 0xfff) << (word >> 30);
    } else if ((word & 0x3b200000) == 0x38000000) {
        transfer.offset = signed_field(word, 12, 9);
        mode = word >> 10 & 3;
    } else {
        transfer.offset = INT32_MIN; /* by a register, or atomic: nowhere in the frame */
    }
    if ((word & 0x3a000000) == 0x38000000)
        transfer.is_load = word >> 22 & 3;
    transfer.step = mode & 1 ? transfer.offset : 0;
    transfer.offset = mode == 1 ? 0 : transfer.offset;
    if (!is_vector) {
        transfer.registers[0] = word & 31;
        transfer.registers[1] = is_pair ? word >> 10 & 31 : NO_REGISTER;
    }
    return transfer;
}

static const char *follow_transfer(uint32_t word, struct bt_frame_state *state)
{
    struct transfer transfer = transfer_of(word);
    unsigned base = word >> 5 & 31;
    int64_t start = bt_offset_plus(offset_in(state, base), transfer.offset);
    if (base == LINK && state->has_link)
        return BT_READS_RETURN_ADDRESS;
    for (int64_t i = 0; i < 2 && transfer.registers[i] != NO_REGISTER; i++) {
        unsigned name = transfer.registers[i];
        int64_t place = bt_offset_plus(start, 8 * i);
        bool is_saved_link = place != BT_UNKNOWN_OFFSET && place == state->saved_link;
        if (name == LINK && !transfer.is_load && state->has_link) {
            if (base != SP && base != SHADOW_STACK)
                return BT_READS_RETURN_ADDRESS;
            state->saved_link = place;
        } else if (is_saved_link && name != LINK) {
            return BT_READS_RETURN_ADDRESS;
        } else if (transfer.is_load && name != SP) {
            set_register(state, name, BT_UNKNOWN_OFFSET);
            state->has_link |= is_saved_link;
            state->saved_link = is_saved_link ? BT_UNKNOWN_OFFSET : state->saved_link;
        }
    }
    if (transfer.step)
        set_register(state, base, bt_offset_plus(offset_in(state, base), transfer.step));
    return NULL;
}

static const char *follow_arithmetic(uint32_t word, struct bt_frame_state *state)
{
    enum {
        CLONE = 220,
        CLONE3 = 435
    };
    unsigned to = word & 31, from = word >> 5 & 31;
    bool is_immediate = (word & 0x1c000000) == 0x10000000;
    bool is_constant = (word & 0x1f000000) == 0x10000000 || (word & 0x1f800000) == 0x12800000;
    bool has_second = !is_immediate && (word & 0x5fe00000) != 0x5ac00000 &&
                      (word & 0x1fe00800) != 0x1a400800; /* not one source, nor ccmp's constant */
    if (state->has_link && !is_constant &&
        (from == LINK || (has_second && (word >> 16 & 31) == LINK)))
        return BT_READS_RETURN_ADDRESS;
    if (to == 8)
        state->number = (word & 0x7fe00000) == 0x52800000 &&
                        ((word >> 5 & 0xffff) == CLONE || (word >> 5 & 0xffff) == CLONE3);
    if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant, and so mov with sp */
        int64_t amount = (word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        if (to == SP && from != SP && !state->is_framed && !(state->copies >> from & 1))
            return BT_SWITCHES_STACKS;
        state->copies |= from == SP ? 1U << to : 0;
        set_register(state, to,
                     bt_offset_plus(offset_in(state, from), word >> 30 & 1 ? -amount : amount));
        return NULL;
    }
    /* Elsewhere 31 is the zero register. */
    bool may_write_sp = (word & 0xbfe00000) == 0x8b200000 || (word & 0xff800000) == 0x92000000;
    state->copies |= may_write_sp && from == SP ? 1U << to : 0;
    if (to != SP || may_write_sp)
        set_register(state, to, BT_UNKNOWN_OFFSET);
    return NULL;
}

static const char *follow(const uint8_t *code, size_t size, uint64_t address,
                          struct bt_frame_state *state, struct bt_instruction *instruction)
{
    if (!decode(code, size, address, instruction))
        return BT_UNDECODABLE;
    uint32_t word = bt_aarch64_word(code);
    bool is_plain_return = (word >> 5 & 31) == LINK || word >> 11 & 1; /* or retaa */
    if (instruction->flow == BT_FLOW_CALL)
        state->has_link = false;
    if (word == XPACLRI || (instruction->flow == BT_FLOW_RETURN && !is_plain_return))
        return BT_READS_RETURN_ADDRESS;
    if (word == SVC && state->number)
        return BT_RETURNS_TWICE;
    if ((word & 0x3f000000) == 0x18000000 && (word & 31) != SP) /* a load of a literal */
        set_register(state, word & 31, BT_UNKNOWN_OFFSET);
    else if ((word & 0x0a000000) == 0x08000000 && !instruction->has_reference)
        return follow_transfer(word, state);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        return follow_arithmetic(word, state);
    else if ((word & 0xffa0f81f) == 0x0420501f) /* addvl or addpl to sp */
        state->sp = BT_UNKNOWN_OFFSET;
    return NULL;
}

/* An address that adrp and add make is not seen. Only a function's start can be made that way: a
 * label that is jumped to through a register begins with a `bti j` where it matters. */
static void scan(const struct bt_placed_bytes *range, struct bt_extent wanted,
                 bool has_fixed_address, bt_suspect *suspect, void *context)
{
    (void)has_fixed_address;
    struct bt_instruction instruction;
    for (uint64_t at = range->start; at + 4 <= range->end; at += 4) {
        const uint8_t *code = range->bytes + (at - range->start);
        if ((code[3] & 0x10) == 0 || !decode(code, 4, at, &instruction))
            continue;
        uint64_t target = instruction.has_target ? instruction.target : instruction.reference;
        bool is_page = (code[3] & 0x9f) == 0x90;
        if (target >= wanted.start && target < wanted.end && !is_page)
            suspect(context, at, target);
    }
}

static void add_word(struct bt_patch *patch, uint32_t word)
{
    for (unsigned shift = 0; shift < 32; shift += 8)
        patch->moved[patch->moved_size++] = (uint8_t)(word >> shift);
}

/* Adds the instruction, and the jump to the one after it. */
static const char *move_last(struct bt_patch *patch, const uint8_t *code, uint64_t address)
{
    struct bt_instruction instruction;
    decode(code, 4, address, &instruction);
    uint32_t word = bt_aarch64_word(code), to = word & 31;
    bool is_address = (word & 0x1f000000) == 0x10000000;
    if (instruction.flow == BT_FLOW_TRAP || word == SVC)
        return "it begins with a trap or a system call";
    if (instruction.flow == BT_FLOW_CALL || (instruction.has_reference && !is_address))
        return "its first instructions cannot be moved";
    if (instruction.has_target && instruction.flow == BT_FLOW_JUMP) {
        bt_patch_add_fixup(patch, BT_FIXUP_BRANCH_26, instruction.target);
        return NULL;
    }
    /* Both reach over the jump, to what follows it. */
    uint32_t distance_bits = (word & 0x7e000000) == 0x36000000 ? 0x0007ffe0 : 0x00ffffe0;
    add_word(patch, is_address               ? 0x58000000 | 2 << 5 | to /* ldr */
                    : instruction.has_target ? (word & ~distance_bits) | 2 << 5
                                             : word);
    bt_patch_add_fixup(patch, BT_FIXUP_BRANCH_26, address + 4);
    if (is_address)
        bt_patch_add_fixup(patch, BT_FIXUP_ABSOLUTE_64, instruction.reference);
    else if (instruction.has_target)
        bt_patch_add_fixup(patch, BT_FIXUP_BRANCH_26, instruction.target);
    return NULL;
}

/* An indirect call must land on a `bti c`, or on the signing of x30, which is one too. The signing
 * must come after the stub has changed x30. So it moves, and a `bti c` takes its place. */
static const char *move(const uint8_t *code, size_t size, size_t own, uint64_t address,
                        struct bt_patch *patch)
{
    uint32_t first = size >= 4 ? bt_aarch64_word(code) : 0;
    bool signs = first == PACIASP || first == PACIBSP;
    size_t start = first == BTI_C || first == BTI_JC ? 4 : 0, last = signs ? 4 : start;
    if (BT_MIN(size, own) < last + 4 || address % 4)
        return "it is shorter than a jump";
    patch->address = address + start;
    patch->size = (uint8_t)(last + 4 - start);
    memcpy(patch->original, code + start, patch->size);
    patch->jump = (struct bt_fixup){.kind = BT_FIXUP_BRANCH_26, .offset = signs ? 4 : 0};
    if (signs) {
        for (unsigned i = 0; i < 4; i++)
            patch->replacement[i] = (uint8_t)(BTI_C >> 8 * i);
        add_word(patch, first);
    }
    return move_last(patch, code + last, address + last);
}

const struct bt_planner_machine bt_planner_aarch64 = {
    .elf_machine = EM_AARCH64,
    .dwarf_sp = SP,
    .dwarf_fp = FP,
    .dwarf_link = LINK,
    .alignment = 4,
    .decode = decode,
    .follow = follow,
    .scan = scan,
    .move = move,
};
