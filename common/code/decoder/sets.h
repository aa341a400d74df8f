/* What each instruction set's file gives to instruction.c. Each function is as bt_decode, but finds
 * `instruction` cleared, with its address set, and need fill nothing when it fails. */
#pragma once

#include "common/code/instruction.h"

bool bt_decode_x86(enum bt_instruction_set set, const uint8_t *code, size_t size,
                   struct bt_instruction *instruction, struct bt_instruction_text *text);

static inline uint32_t bt_aarch64_word(const uint8_t *code)
{
    return code[0] | (uint32_t)code[1] << 8 | (uint32_t)code[2] << 16 | (uint32_t)code[3] << 24;
}

/* All but the text, from the instruction's bits. It needs no library. */
void bt_decode_aarch64(uint32_t word, struct bt_instruction *instruction);

struct bt_capstone;

/* NULL when Capstone is not installed, or was built without the set. */
struct bt_capstone *bt_capstone_create(enum bt_instruction_set set);
void bt_capstone_destroy(struct bt_capstone *capstone);
bool bt_decode_arm(struct bt_capstone *capstone, const uint8_t *code, size_t size,
                   struct bt_instruction *instruction, struct bt_instruction_text *text);
