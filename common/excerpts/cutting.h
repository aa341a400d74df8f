/* Cuts the code around given places out of a binary, a jitdump or a process.
 *
 * A function with known bounds is taken whole, if it fits. Anywhere else, data may lie between the
 * code. So there, only the instructions that the places lead to are taken, by following the jumps.
 */
#pragma once

#include "common/excerpts/excerpt.h"
#include "common/symbols/symbols.h"

struct bt_hot_place {
    uint64_t offset;
    uint32_t location; /* in the asker's capture */
    uint32_t is_exact; /* an instruction begins here; a caller's place is within its call */
};

struct bt_code_request {
    const struct bt_hot_place *places; /* the hottest first */
    size_t count;
    size_t limit; /* bytes of code, in all */
};

/* Appends what can be had. Where the symbols come from a debug file, which has no code, the bytes
 * are taken from `known`; that may be NULL. */
void bt_excerpts_cut(struct bt_symbols *symbols, const struct bt_code_request *request,
                     const bt_excerpts *known, bt_excerpts *excerpts);
