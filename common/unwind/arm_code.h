/* Rules for 32-bit ARM code that .debug_frame leaves out, which in a distribution is nearly all.
 * An `address` here has its low bit set for Thumb. A rule of no kind means that none was found. */
#pragma once

#include "common/symbols/elf/arm_effect.h"
#include "common/unwind/machine.h"

/* Where a frame's caller has each register, in terms of the frame's own: a rule that is not yet
 * based on the CFA. The return address is that of BT_ARM_PC. */
typedef struct bt_value bt_arm_values[BT_ARM_REGISTERS];

struct bt_rule bt_arm_rule_of(const bt_arm_values values, enum bt_rule_basis basis);

/* The four bytes at an address; 0 where there are none. */
uint32_t bt_arm_word_at(struct bt_code_site *site, uint32_t address);

/* Follows the code from there until it returns, through at most that many instructions.
 * (arm_code.c) */
struct bt_rule bt_arm_rule_by_epilogue(struct bt_code_site *site, uint32_t address,
                                       unsigned most_steps);

/* Looks for the start of the function, and follows the code from that to the address. */
struct bt_rule bt_arm_rule_by_prologue(struct bt_code_site *site, uint32_t address);

/* From the tables for exceptions, .ARM.exidx and .ARM.extab, which hold for a function's body but
 * not for its prologue or epilogue. (arm_exceptions.c) */
struct bt_rule bt_arm_rule_by_index(struct bt_code_site *site, enum bt_rule_basis basis);
