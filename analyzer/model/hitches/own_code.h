/* Which functions are a program's own: not the system's libraries, nor its language's runtime. */
#pragma once

#include "analyzer/model/profile.h"

/* By function id, for the caller to free. The binaries that match one of `patterns`, which may be
 * NULL, are the program's own wherever they lie. */
bool *bt_own_code_find(const struct bt_capture *capture, const bt_texts *patterns);

/* The same for one function, without reading the others. So it cannot tell code without debug
 * information that was linked into the program from the program's own. */
bool bt_function_seems_own(const struct bt_capture *capture, uint32_t function,
                           const bt_texts *patterns);
/* The coarser answer, for a whole binary. */
bool bt_binary_is_own(const struct bt_capture *capture, uint32_t binary, const bt_texts *patterns);

/* Whether a function that is not the program's own is part of its language's runtime, as opposed to
 * a library with a job of its own. */
bool bt_function_is_runtime(const struct bt_capture *capture, uint32_t function);

/* Whether a pattern as in a shell matches the binary's path or its file's name, or is plain text
 * that occurs in its path. */
bool bt_binary_matches(const struct bt_capture *capture, uint32_t binary, const char *pattern);
