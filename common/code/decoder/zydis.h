/* For the files that need more of an x86 instruction than instruction.h tells. */
#pragma once

#include "common/code/instruction.h"

#include <Zydis/Zydis.h>

struct bt_x86_instruction {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Fills all of `instruction`, and `x86` but for its operands. */
bool bt_x86_decode(enum bt_instruction_set set, const uint8_t *code, size_t size, uint64_t address,
                   struct bt_instruction *instruction, struct bt_x86_instruction *x86);
/* Adds the operands that are written out. It takes about as long again. */
bool bt_x86_decode_operands(struct bt_x86_instruction *x86);
