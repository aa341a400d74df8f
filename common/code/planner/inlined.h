/* Which functions a binary's DWARF says were inlined somewhere. No patch sees those calls. */
#pragma once

#include "common/code/planner/binary.h"
#include "common/code/planner/request.h"

struct bt_inlined {
    uint64_t requests;   /* bit N is set when request N means such a function */
    struct bt_map names; /* those functions, by bt_inlined_key */
};

/* For the requests whose bits are in `wanted`. It finds nothing without DWARF, and stops after some
 * millions of entries. Deinitialise `names` afterwards. */
void bt_find_inlined(const struct bt_binary_code *binary,
                     const struct bt_function_request *requests, uint64_t wanted,
                     struct bt_inlined *inlined);

/* Both are demangled. */
uint64_t bt_inlined_key(const char *name, const char *parameters);
