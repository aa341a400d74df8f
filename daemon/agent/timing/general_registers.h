/* Include this first, and end the file with BT_END_GENERAL_REGISTERS. Its code, with what it takes
 * from headers, then leaves the vector and floating-point registers alone. */
#pragma once

#if !defined __x86_64__ && !defined __i386__ && !defined __aarch64__
#define BT_END_GENERAL_REGISTERS
#elif defined __clang__
#pragma clang attribute push(__attribute__((target("general-regs-only"))), apply_to = function)
#define BT_END_GENERAL_REGISTERS _Pragma("clang attribute pop")
#else
#pragma GCC target("general-regs-only")
#define BT_END_GENERAL_REGISTERS
#endif
