/* Symbols' names as their programmers wrote them. */
#pragma once

#include "common/base/memory.h"

/* C++ and Rust names are demangled, without parameters or hashes. The suffixes of a compiler's
 * clones and pieces (`.isra.0`, `.cold`) are dropped, so that they count as the function itself.
 * The caller frees the result. */
char *bt_demangle(const char *symbol) BT_RETURNS_NONNULL;
