/* ARM and Thumb, and the text of aarch64. */
#include "common/base/library.h"
#include "common/code/decoder/sets.h"

#include <capstone.h>
#include <stdio.h>
#include <string.h>

struct bt_capstone {
    enum bt_instruction_set set;
    void *library;
    __typeof__(cs_disasm_iter) *disassemble;
    csh handle;
    cs_insn *decoded;
};

#define CALL(capstone, function, ...)                                                              \
    BT_LIBRARY_FUNCTION((capstone)->library, function)(__VA_ARGS__)

struct bt_capstone *bt_capstone_create(enum bt_instruction_set set)
{
    BT_AUTO_FREE char *name = bt_format("libcapstone.so.%d", CS_API_MAJOR);
    struct bt_capstone capstone = {set, .library = dlopen(name, RTLD_LAZY)};
    if (!capstone.library ||
        CALL(&capstone, cs_open, set == BT_SET_AARCH64 ? CS_ARCH_ARM64 : CS_ARCH_ARM,
             set == BT_SET_THUMB ? CS_MODE_THUMB : CS_MODE_ARM, &capstone.handle) != CS_ERR_OK)
        return NULL;
    if (set != BT_SET_AARCH64)
        CALL(&capstone, cs_option, capstone.handle, CS_OPT_DETAIL, CS_OPT_ON);
    capstone.decoded = bt_allocated(CALL(&capstone, cs_malloc, capstone.handle));
    capstone.disassemble = BT_LIBRARY_FUNCTION(capstone.library, cs_disasm_iter);
    return bt_copy_bytes(&capstone, sizeof capstone);
}

void bt_capstone_destroy(struct bt_capstone *capstone)
{
    CALL(capstone, cs_free, capstone->decoded, 1);
    CALL(capstone, cs_close, &capstone->handle);
    free(capstone);
}

static bool is_register(const cs_arm_op *operand, arm_reg name)
{
    return operand->type == ARM_OP_REG && operand->reg == (int)name;
}

static enum bt_flow unconditional_flow(const cs_insn *decoded)
{
    const cs_arm *arm = &decoded->detail->arm;
    switch (decoded->id) {
    case ARM_INS_BL:
    case ARM_INS_BLX:
        return BT_FLOW_CALL;
    case ARM_INS_CBZ:
    case ARM_INS_CBNZ:
        return BT_FLOW_BRANCH;
    case ARM_INS_B:
    case ARM_INS_TBB:
    case ARM_INS_TBH:
        return BT_FLOW_JUMP;
    case ARM_INS_BX:
        return is_register(&arm->operands[0], ARM_REG_LR) ? BT_FLOW_RETURN : BT_FLOW_JUMP;
    case ARM_INS_UDF:
    case ARM_INS_BKPT:
    case ARM_INS_TRAP:
        return BT_FLOW_TRAP;
    case ARM_INS_POP:
    case ARM_INS_LDM:
        return arm->op_count && is_register(&arm->operands[arm->op_count - 1], ARM_REG_PC)
                   ? BT_FLOW_RETURN
                   : BT_FLOW_NEXT;
    case ARM_INS_LDR:
    case ARM_INS_MOV:
    case ARM_INS_ADD:
        return is_register(&arm->operands[0], ARM_REG_PC) ? BT_FLOW_JUMP : BT_FLOW_NEXT;
    default:
        return BT_FLOW_NEXT;
    }
}

static void describe_arm(const struct bt_capstone *capstone, struct bt_instruction *instruction)
{
    const cs_insn *decoded = capstone->decoded;
    const cs_arm *arm = &decoded->detail->arm;
    enum bt_flow flow = unconditional_flow(decoded);
    bool is_conditional = arm->cc != ARM_CC_AL && arm->cc != ARM_CC_INVALID;
    instruction->size = (uint8_t)decoded->size;
    instruction->is_padding = decoded->id == ARM_INS_NOP;
    instruction->flow =
        is_conditional && (flow == BT_FLOW_JUMP || flow == BT_FLOW_RETURN) ? BT_FLOW_BRANCH : flow;
    bool is_direct = decoded->id == ARM_INS_B || flow == BT_FLOW_CALL || flow == BT_FLOW_BRANCH;
    uint64_t pc = (instruction->address + (capstone->set == BT_SET_THUMB ? 4 : 8)) & ~UINT64_C(3);
    for (const cs_arm_op *operand = arm->operands; operand < arm->operands + arm->op_count;
         operand++) {
        if (operand->type == ARM_OP_IMM && is_direct) {
            instruction->has_target = true;
            instruction->target = (uint32_t)operand->imm;
        } else if (operand->type == ARM_OP_MEM && operand->mem.base == ARM_REG_PC &&
                   operand->mem.index == ARM_REG_INVALID) {
            instruction->has_reference = true;
            instruction->reference = (uint32_t)(pc + (uint64_t)operand->mem.disp);
        }
    }
}

bool bt_decode_arm(struct bt_capstone *capstone, const uint8_t *code, size_t size,
                   struct bt_instruction *instruction, struct bt_instruction_text *text)
{
    const uint8_t *next = code;
    uint64_t address = instruction->address;
    if (!capstone->disassemble(capstone->handle, &next, &size, &address, capstone->decoded))
        return false;
    if (capstone->set == BT_SET_AARCH64)
        bt_decode_aarch64(bt_aarch64_word(code), instruction);
    else
        describe_arm(capstone, instruction);
    if (!text)
        return true;
    snprintf(text->mnemonic, sizeof text->mnemonic, "%s", capstone->decoded->mnemonic);
    snprintf(text->operands, sizeof text->operands, "%s", capstone->decoded->op_str);
    /* Capstone writes an address as it does any number: `#0x1a2b`. */
    char *mark = strrchr(text->operands, '#');
    if (mark && (instruction->has_target ||
                 (instruction->has_reference && capstone->set == BT_SET_AARCH64)))
        memmove(mark, mark + 1, strlen(mark));
    return true;
}
