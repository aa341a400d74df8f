/* x86 and x86-64. */
#include "common/code/decoder/zydis.h"

#include "common/code/decoder/sets.h"

#include <stdio.h>
#include <string.h>

static enum bt_flow flow_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_HLT:
        return BT_FLOW_TRAP;
    case ZYDIS_MNEMONIC_XABORT:
    case ZYDIS_MNEMONIC_XEND:
        return BT_FLOW_NEXT;
    default:
        break;
    }
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_UNCOND_BR:
        return BT_FLOW_JUMP;
    case ZYDIS_CATEGORY_COND_BR:
        return BT_FLOW_BRANCH;
    case ZYDIS_CATEGORY_CALL:
        return BT_FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return BT_FLOW_RETURN;
    default:
        return BT_FLOW_NEXT;
    }
}

bool bt_x86_decode(enum bt_instruction_set set, const uint8_t *code, size_t size, uint64_t address,
                   struct bt_instruction *instruction, struct bt_x86_instruction *x86)
{
    bool is_wide = set == BT_SET_X86_64;
    ZydisDecoderInit(&x86->decoder,
                     is_wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LEGACY_32,
                     is_wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
    const ZydisDecodedInstruction *decoded = &x86->decoded;
    if (ZYAN_FAILED(
            ZydisDecoderDecodeInstruction(&x86->decoder, &x86->context, code, size, &x86->decoded)))
        return false;
    *instruction = (struct bt_instruction){
        .address = address,
        .size = decoded->length,
        .flow = flow_of(decoded),
        .is_padding =
            decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_INT3,
    };
    uint64_t next = address + decoded->length;
    if (decoded->raw.imm[0].is_relative) {
        instruction->has_target = true;
        instruction->target =
            (next + decoded->raw.imm[0].value.u) & (is_wide ? UINT64_MAX : UINT32_MAX);
    } else if (is_wide && decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
               decoded->raw.modrm.mod == 0 && decoded->raw.modrm.rm == 5 &&
               decoded->raw.disp.size) {
        instruction->has_reference = true;
        instruction->reference = next + (uint64_t)decoded->raw.disp.value;
    }
    return true;
}

bool bt_x86_decode_operands(struct bt_x86_instruction *x86)
{
    memset(x86->operands, 0, 2 * sizeof *x86->operands);
    return ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&x86->decoder, &x86->context, &x86->decoded,
                                                   x86->operands,
                                                   x86->decoded.operand_count_visible));
}

static bool write_text(struct bt_x86_instruction *x86, uint64_t address,
                       struct bt_instruction_text *text)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    ZydisFormatter formatter;
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < BT_COUNT_OF(style); i++)
        ZydisFormatterSetProperty(&formatter, style[i].property, style[i].value);
    char line[sizeof text->operands];
    if (!bt_x86_decode_operands(x86) ||
        ZYAN_FAILED(ZydisFormatterFormatInstruction(&formatter, &x86->decoded, x86->operands,
                                                    x86->decoded.operand_count_visible, line,
                                                    sizeof line, address, NULL)))
        return false;
    const char *mnemonic = strstr(line, ZydisMnemonicGetString(x86->decoded.mnemonic));
    const char *end = strchrnul(mnemonic ? mnemonic : line, ' ');
    snprintf(text->mnemonic, sizeof text->mnemonic, "%.*s", (int)(end - line), line);
    snprintf(text->operands, sizeof text->operands, "%s", *end ? end + 1 : "");
    return true;
}

bool bt_decode_x86(enum bt_instruction_set set, const uint8_t *code, size_t size,
                   struct bt_instruction *instruction, struct bt_instruction_text *text)
{
    struct bt_x86_instruction x86;
    struct bt_instruction decoded;
    if (!bt_x86_decode(set, code, size, instruction->address, &decoded, &x86) ||
        (text && !write_text(&x86, decoded.address, text)))
        return false;
    *instruction = decoded;
    return true;
}
