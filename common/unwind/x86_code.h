/* The few instructions that x86_64.c and i386.c recognise, which are encoded alike. See machine.h.
 */
#pragma once

#include "common/unwind/machine.h"

bool bt_x86_ends_in_direct_call(const uint8_t *code, uint64_t end, uint64_t *target);
bool bt_x86_ends_in_indirect_call(const uint8_t *code, uint64_t end);
bool bt_x86_ends_in_direct_jump(const uint8_t *code, uint64_t end, uint64_t *target);
bool bt_x86_is_stub(const uint8_t *code);
uint32_t bt_x86_guess_frame_size(struct bt_cursor code, unsigned word_size);
