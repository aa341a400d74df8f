/* A call of the program's to GL, on its way to the driver.
 *
 * No hooked call takes a float or more than twelve words, or returns more than one. On all of
 * Linux's calling conventions one type passes any such call on unchanged. In a 32-bit program a
 * 64-bit argument takes two words.
 */
#pragma once

#include "daemon/agent/agent.h"

#include <stdint.h>

#define BT_GL_PARAMETERS                                                                           \
    uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g,     \
        uintptr_t h, uintptr_t i, uintptr_t j, uintptr_t k, uintptr_t l
typedef uintptr_t bt_gl_function(BT_GL_PARAMETERS);

struct bt_gl_call {
    const char *name; /* a literal */
    bt_gl_function *real;
};

/* A wrapper is a bt_gl_function, which is entered by a jump so that its caller on the stack is the
 * program. It must copy this before it does anything else. It must not assign to its parameters,
 * which may lie in the caller's own frame; and the upper half of one that holds a 32-bit argument
 * is undefined. */
extern BT_PER_THREAD struct bt_gl_call bt_gl_entered;

/* Not by a jump, for which the compiler may write to the parameters. It reads only so many words,
 * a constant: the rest may lie past the top of a coroutine's stack. */
#define BT_GL_PASS_ON(call, words)                                                                 \
    ({                                                                                             \
        uintptr_t result_ = (call).real(                                                           \
            (words) > 0 ? a : 0, (words) > 1 ? b : 0, (words) > 2 ? c : 0, (words) > 3 ? d : 0,    \
            (words) > 4 ? e : 0, (words) > 5 ? f : 0, (words) > 6 ? g : 0, (words) > 7 ? h : 0,    \
            (words) > 8 ? i : 0, (words) > 9 ? j : 0, (words) > 10 ? k : 0, (words) > 11 ? l : 0); \
        __asm__ volatile("" : : "r"(__func__)); /* nor is one wrapper folded into its twin */      \
        result_;                                                                                   \
    })
