/* Programs of other machines, without their compilers. The unwinder reads code only in a binary
 * of the sampled machine, so seeds of this one's would leave the others' decoders out. */
#pragma once

#include "common/base/buffer.h"
#include "common/unwind/registers.h"

/* The sample program, marked as that machine's, with the instructions that the unwinder and the PLT
 * reader look for repeated all through its code. */
bt_buffer fuzz_foreign_program(enum bt_architecture architecture);
