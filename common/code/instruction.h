/* The one instruction decoder, for any machine's code on any host: Zydis for x86, Capstone for ARM.
 * Both are optional when Backtrail is built. One thread at a time may use a decoder. */
#pragma once

#include "common/base/memory.h"

#include <stdint.h>

enum bt_instruction_set {
    BT_SET_UNKNOWN,
    BT_SET_X86_64,
    BT_SET_I386,
    BT_SET_AARCH64,
    BT_SET_ARM,
    BT_SET_THUMB,
};

/* For an ELF header's machine. EM_ARM gives BT_SET_ARM: only a symbol tells Thumb from it. */
enum bt_instruction_set bt_instruction_set_of(unsigned machine);

enum bt_flow {
    BT_FLOW_NEXT,
    BT_FLOW_JUMP,
    BT_FLOW_BRANCH, /* a jump or a return under a condition */
    BT_FLOW_CALL,
    BT_FLOW_RETURN,
    BT_FLOW_TRAP, /* ud2, int3, hlt, brk: it does not go on */
};

struct bt_instruction {
    uint64_t address;
    uint64_t target;    /* of a jump, branch or call; an indirect one has none */
    uint64_t reference; /* what an operand relative to the instruction names; for adrp, the page */
    enum bt_flow flow;
    uint8_t size;
    bool has_target;
    bool has_reference;
    bool is_padding; /* a no-op, or int3 */
};

#define BT_LONGEST_INSTRUCTION 15

/* In Intel's syntax on x86. Targets and references are written as addresses: `0x1a2b`. */
struct bt_instruction_text {
    char mnemonic[32]; /* with its prefixes: `lock cmpxchg` */
    char operands[160];
};

struct bt_decoder;

/* Fails when the set is unknown, or its library is missing. */
struct bt_decoder *bt_decoder_create(enum bt_instruction_set set, struct bt_error *error);
/* For a caller that never asks for text, which on aarch64 spares loading Capstone. May be NULL. */
struct bt_decoder *bt_decoder_create_without_text(enum bt_instruction_set set);
/* NULL is ignored. */
void bt_decoder_destroy(struct bt_decoder *decoder);
void bt_decoder_destroy_pointer(struct bt_decoder **decoder);
#define BT_AUTO_DECODER BT_CLEANUP(bt_decoder_destroy_pointer) struct bt_decoder

/* Decodes the instruction at the start of `size` bytes (above 0), which lie at `address`. `text`
 * may be NULL, which is much quicker.
 *
 * False when the bytes are no instruction. The outputs then describe them as data (`.byte 0x06`),
 * with a size from 1 to `size`, so that a listing can go on. An aarch64 instruction that is newer
 * than Capstone is decoded all the same, and written as `.inst 0x...`. */
bool bt_decode(struct bt_decoder *decoder, const uint8_t *code, size_t size, uint64_t address,
               struct bt_instruction *instruction, struct bt_instruction_text *text);
