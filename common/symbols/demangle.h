/* Symbols' names as their programmers wrote them. The caller frees each `char *`. */
#pragma once

#include "common/base/memory.h"

/* C++ and Rust names are demangled, without parameters or hashes. The suffixes of a compiler's
 * clones and pieces (`.isra.0`, `.cold`) are dropped, so that they count as the function itself. A
 * very long name has a checksum in place of its middle. */
char *bt_demangle(const char *symbol) BT_RETURNS_NONNULL;

/* What follows a C++ function's name, such as `(int) const`; "" for other symbols. */
char *bt_demangle_parameters(const char *symbol) BT_RETURNS_NONNULL;

/* Whether it is C++'s or Rust's. */
bool bt_symbol_is_mangled(const char *symbol);
/* The hash that ends one of Rust's older symbols, from its `h` on; else NULL. */
const char *bt_symbol_rust_hash(const char *symbol);

/* The length of the symbol without the suffixes of clones and pieces. */
size_t bt_symbol_stem_length(const char *symbol);

/* Whether the symbol is a part of a function that the rest of it calls: what GCC splits off as
 * `.part.0`, or a destructor without the `delete` around it. */
bool bt_symbol_is_piece(const char *symbol);
