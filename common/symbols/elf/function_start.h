/* Where a function begins in code that has neither symbols nor unwind tables: a stripped codec's
 * assembly. Functions are aligned, so one begins where the padding after a return ends. On x86,
 * one also begins with a prologue that follows a jump and padding.
 *
 * This only groups unnamed code. A function with an early return may come out as two.
 */
#pragma once

#include "common/base/array.h"

#include <gelf.h>
#include <stddef.h>
#include <stdint.h>

#define BT_FUNCTION_START_LOOKAHEAD 2

/* `code` holds `size` bytes from the virtual address `start` up to the place in question, and the
 * lookahead after them. Returns the last likely start among them, or `start`. `machine` is an ELF
 * header's. */
uint64_t bt_likely_function_start(unsigned machine, const uint8_t *code, size_t size,
                                  uint64_t start);

typedef BT_ARRAY(uint64_t) bt_function_starts;

/* On 32-bit ARM it takes the whole binary to tell. Fills an empty array with 0 and the likely
 * starts, in order. (arm_starts.c) */
void bt_arm_function_starts(Elf *elf, bt_function_starts *starts);
