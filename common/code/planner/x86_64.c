/* A `jmp` of five bytes replaces the first instructions. The return address is at offset 0. */
#include "common/code/decoder/zydis.h"
#include "common/code/planner/machine.h"

#define JUMP_SIZE 5
#define JMP 0xe9
#define INT3 0xcc

static bool decode(const uint8_t *code, size_t size, uint64_t address,
                   struct bt_instruction *instruction)
{
    struct bt_x86_instruction x86;
    if (!bt_x86_decode(BT_SET_X86_64, code, size, address, instruction, &x86))
        return false;
    if (!instruction->has_target && !instruction->has_reference &&
        x86.decoded.raw.imm[0].size >= 32) {
        instruction->has_reference = true;
        instruction->reference = x86.decoded.raw.imm[0].value.u;
    }
    return true;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

static int64_t offset_in(const struct bt_frame_state *state, ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RSP   ? state->sp
           : name == ZYDIS_REGISTER_RBP ? state->fp
                                        : BT_UNKNOWN_OFFSET;
}

static int64_t place_of(const struct bt_frame_state *state, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
        return BT_UNKNOWN_OFFSET;
    return bt_offset_plus(offset_in(state, operand->mem.base), operand->mem.disp.value);
}

static bool touches_return_address(const struct bt_x86_instruction *x86,
                                   const struct bt_frame_state *state)
{
    /* `lock or [rsp], 0` is a fence, and leaves the value. */
    if (x86->decoded.mnemonic == ZYDIS_MNEMONIC_LEA ||
        x86->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK)
        return false;
    for (size_t i = 0; i < x86->decoded.operand_count_visible; i++) {
        int64_t place = place_of(state, &x86->operands[i]);
        if (place < 8 && place > -(int64_t)(x86->operands[i].size / 8))
            return true;
    }
    return x86->decoded.mnemonic == ZYDIS_MNEMONIC_POP && state->sp == 0;
}

static uint32_t bit_of(ZydisRegister name)
{
    return name >= ZYDIS_REGISTER_RAX && name <= ZYDIS_REGISTER_R15
               ? 1U << (name - ZYDIS_REGISTER_RAX)
               : 0;
}

/* What an instruction that writes to its first operand leaves there. */
static int64_t result_of(const struct bt_x86_instruction *x86, const struct bt_frame_state *state)
{
    const ZydisDecodedOperand *to = &x86->operands[0], *from = &x86->operands[1];
    ZydisMnemonic mnemonic = x86->decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_LEA)
        return place_of(state, from);
    if (mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return offset_in(state, from->reg.value);
    if ((mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB) &&
        from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return bt_offset_plus(offset_in(state, to->reg.value), mnemonic == ZYDIS_MNEMONIC_ADD
                                                                   ? from->imm.value.s
                                                                   : -from->imm.value.s);
    return BT_UNKNOWN_OFFSET;
}

/* Code that aligns its stack keeps the old pointer in a register, or on the new stack. */
static bool switches_stacks(const struct bt_x86_instruction *x86,
                            const struct bt_frame_state *state)
{
    ZydisMnemonic mnemonic = x86->decoded.mnemonic;
    const ZydisDecodedOperand *from = &x86->operands[1];
    if (mnemonic == ZYDIS_MNEMONIC_XCHG || mnemonic == ZYDIS_MNEMONIC_POP)
        return true;
    if ((mnemonic != ZYDIS_MNEMONIC_MOV && mnemonic != ZYDIS_MNEMONIC_LEA) || state->is_framed)
        return false;
    ZydisRegister source =
        from->type == ZYDIS_OPERAND_TYPE_MEMORY ? from->mem.base : from->reg.value;
    if (source == ZYDIS_REGISTER_RSP)
        return mnemonic == ZYDIS_MNEMONIC_MOV && !state->copies;
    return !(state->copies & bit_of(source));
}

static const char *follow_write(const struct bt_x86_instruction *x86, struct bt_frame_state *state)
{
    const ZydisDecodedOperand *to = &x86->operands[0], *from = &x86->operands[1];
    ZydisMnemonic mnemonic = x86->decoded.mnemonic;
    if (mnemonic == ZYDIS_MNEMONIC_XCHG && is_register(from, ZYDIS_REGISTER_RSP))
        return BT_SWITCHES_STACKS;
    if (to->type != ZYDIS_OPERAND_TYPE_REGISTER || !(to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return NULL;
    ZydisRegister name =
        ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, to->reg.value);
    if (name == ZYDIS_REGISTER_RSP && switches_stacks(x86, state))
        return BT_SWITCHES_STACKS;
    if (name == ZYDIS_REGISTER_RSP || name == ZYDIS_REGISTER_RBP)
        *(name == ZYDIS_REGISTER_RSP ? &state->sp : &state->fp) = result_of(x86, state);
    if (name == ZYDIS_REGISTER_RAX)
        state->number = mnemonic == ZYDIS_MNEMONIC_MOV && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE
                            ? (uint32_t)from->imm.value.u
                            : 0;
    if ((mnemonic == ZYDIS_MNEMONIC_MOV && is_register(from, ZYDIS_REGISTER_RSP)) ||
        (mnemonic == ZYDIS_MNEMONIC_LEA && from->mem.base == ZYDIS_REGISTER_RSP))
        state->copies |= bit_of(name);
    return NULL;
}

static const char *follow(const uint8_t *code, size_t size, uint64_t address,
                          struct bt_frame_state *state, struct bt_instruction *instruction)
{
    enum {
        CLONE = 56,
        VFORK = 58,
        CLONE3 = 435
    };
    struct bt_x86_instruction x86;
    if (!bt_x86_decode(BT_SET_X86_64, code, size, address, instruction, &x86) ||
        !bt_x86_decode_operands(&x86))
        return BT_UNDECODABLE;
    if (instruction->is_padding)
        return NULL;
    if (touches_return_address(&x86, state))
        return BT_READS_RETURN_ADDRESS;
    for (size_t i = 0; i < x86.decoded.operand_count_visible; i++) {
        int64_t place = place_of(state, &x86.operands[i]);
        state->uses_red_zone |= place != BT_UNKNOWN_OFFSET && place < state->sp;
    }
    switch (x86.decoded.mnemonic) {
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_PUSHFQ:
        state->sp = bt_offset_plus(state->sp, -8);
        return NULL;
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_POPFQ:
        state->sp = bt_offset_plus(state->sp, 8);
        break;
    case ZYDIS_MNEMONIC_LEAVE:
        state->sp = bt_offset_plus(state->fp, 8);
        state->fp = BT_UNKNOWN_OFFSET;
        return NULL;
    case ZYDIS_MNEMONIC_SYSCALL:
        return state->number == CLONE || state->number == VFORK || state->number == CLONE3
                   ? BT_RETURNS_TWICE
                   : NULL;
    default:
        break;
    }
    bool is_plain_return = x86.decoded.opcode == 0xc3;
    if (instruction->flow == BT_FLOW_RETURN && !is_plain_return)
        return BT_READS_RETURN_ADDRESS;
    return follow_write(&x86, state);
}

static void scan(const struct bt_placed_bytes *range, struct bt_extent wanted,
                 bool has_fixed_address, bt_suspect *suspect, void *context)
{
    const uint8_t *code = range->bytes;
    uint64_t size = range->end - range->start, width = wanted.end - wanted.start;
    for (uint64_t at = 1; at < size; at++) {
        uint8_t before = code[at - 1];
        uint64_t position = range->start + at, target = position + 1 + (uint64_t)(int8_t)code[at];
        if (target - wanted.start < width &&
            (before >> 4 == 7 || before == 0xeb || (before & 0xfc) == 0xe0))
            suspect(context, position, target);
        if (size - at < 4)
            continue;
        int32_t field;
        memcpy(&field, code + at, sizeof field);
        target = position + 4 + (uint64_t)field;
        /* call, jmp, jcc, xbegin, or an operand that is relative to rip. */
        if (target - wanted.start < width &&
            ((before & 0xfe) == 0xe8 || before >> 4 == 8 || before == 0xf8 || (before & 0xc7) == 5))
            suspect(context, position, target);
        if (has_fixed_address && (uint32_t)field - wanted.start < width)
            suspect(context, position, (uint32_t)field);
    }
}

static void add_jump(struct bt_patch *patch, uint64_t target)
{
    bt_patch_add_bytes(patch, &(uint8_t){JMP}, 1);
    bt_patch_add_fixup(patch, BT_FIXUP_RELATIVE_32, target);
}

/* Returns where the copy begins. */
static size_t add_copy(struct bt_patch *patch, const uint8_t *code,
                       const struct bt_instruction *instruction,
                       const ZydisDecodedInstruction *decoded)
{
    size_t start = patch->moved_size, field = decoded->raw.disp.offset;
    if (!instruction->has_reference) {
        bt_patch_add_bytes(patch, code, instruction->size);
        return start;
    }
    /* The distance is from the end of the instruction, and an immediate may follow it. */
    size_t after = instruction->size - field - 4;
    bt_patch_add_bytes(patch, code, field);
    bt_patch_add_fixup(patch, BT_FIXUP_RELATIVE_32, instruction->reference - after);
    bt_patch_add_bytes(patch, code + field + 4, after);
    return start;
}

/* The callee must find the true return address, for which the unwind tables are. So the call
 * becomes a push and a jump. */
static const char *move_call(struct bt_patch *patch, const uint8_t *code,
                             const struct bt_instruction *instruction,
                             struct bt_x86_instruction *x86)
{
    uint64_t next = instruction->address + instruction->size;
    const ZydisDecodedOperand *callee = &x86->operands[0];
    if (next < patch->address + JUMP_SIZE)
        return "a call returns into the bytes that a patch overwrites";
    if (!bt_x86_decode_operands(x86) || x86->decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_NEAR ||
        (callee->type == ZYDIS_OPERAND_TYPE_MEMORY && callee->mem.base == ZYDIS_REGISTER_RSP))
        return "its first instructions cannot be moved";
    uint8_t jump_size = instruction->has_target ? JUMP_SIZE : instruction->size;
    bt_patch_add_bytes(patch, (uint8_t[]){0xff, 0x35, jump_size, 0, 0, 0}, 6);
    if (instruction->has_target) {
        add_jump(patch, instruction->target);
    } else {
        size_t copy = add_copy(patch, code, instruction, &x86->decoded);
        patch->moved[copy + x86->decoded.raw.modrm.offset] += (4 - 2) << 3; /* ff /2 to ff /4 */
    }
    bt_patch_add_fixup(patch, BT_FIXUP_ABSOLUTE_64, next);
    return NULL;
}

static const char *move_instruction(struct bt_patch *patch, const uint8_t *code,
                                    const struct bt_instruction *instruction,
                                    struct bt_x86_instruction *x86)
{
    const ZydisDecodedInstruction *decoded = &x86->decoded;
    if (instruction->flow == BT_FLOW_CALL)
        return move_call(patch, code, instruction, x86);
    /* Handlers and the kernel look at where these are. */
    if (instruction->flow == BT_FLOW_TRAP || decoded->meta.category == ZYDIS_CATEGORY_SYSCALL ||
        decoded->meta.category == ZYDIS_CATEGORY_INTERRUPT)
        return "it begins with a trap or a system call";
    if (!instruction->has_target) {
        add_copy(patch, code, instruction, decoded);
    } else if (instruction->flow == BT_FLOW_JUMP) {
        add_jump(patch, instruction->target);
    } else if (decoded->opcode >> 4 == 7 || decoded->opcode >> 4 == 8) {
        bt_patch_add_bytes(patch, (uint8_t[]){0x0f, 0x80 | (decoded->opcode & 0xf)}, 2);
        bt_patch_add_fixup(patch, BT_FIXUP_RELATIVE_32, instruction->target);
    } else {
        return "its first instructions cannot be moved";
    }
    return NULL;
}

static const char *move(const uint8_t *code, size_t size, size_t own, uint64_t address,
                        struct bt_patch *patch)
{
    size_t start = size >= 4 && memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0, at = start;
    patch->address = address + start;
    bool goes_on = true;
    while (at < start + JUMP_SIZE) {
        struct bt_instruction instruction;
        struct bt_x86_instruction x86;
        if (at >= size ||
            !bt_x86_decode(BT_SET_X86_64, code + at, size - at, address + at, &instruction, &x86) ||
            (goes_on && at + instruction.size > own) || (!goes_on && !instruction.is_padding))
            return goes_on || at >= own ? "it is shorter than a jump"
                                        : "a branch leads into the bytes that a patch overwrites";
        if (!goes_on) {
            at = BT_MIN(at + instruction.size, start + JUMP_SIZE);
            continue;
        }
        const char *refusal = move_instruction(patch, code + at, &instruction, &x86);
        if (refusal)
            return refusal;
        goes_on = instruction.flow == BT_FLOW_NEXT || instruction.flow == BT_FLOW_BRANCH;
        at += instruction.size;
    }
    if (goes_on)
        add_jump(patch, address + at);
    patch->size = (uint8_t)(at - start);
    memcpy(patch->original, code + start, patch->size);
    memset(patch->replacement, INT3, patch->size);
    patch->replacement[0] = JMP;
    patch->jump = (struct bt_fixup){.kind = BT_FIXUP_RELATIVE_32, .offset = 1};
    return NULL;
}

const struct bt_planner_machine bt_planner_x86_64 = {
    .elf_machine = EM_X86_64,
    .dwarf_sp = 7,
    .dwarf_fp = 6,
    .cfa_at_entry = 8,
    .alignment = 1,
    .sees_all_references = true,
    .decode = decode,
    .follow = follow,
    .scan = scan,
    .move = move,
};
