/* Functions and binaries that are known by name to need their true return addresses. Timing a call
 * replaces that address, whether by a patch or through a GOT slot. Reasons are clauses. */
#pragma once

#include "common/code/planner/binary.h"

/* NULL for most. */
const char *bt_why_untimeable(const char *symbol);
const char *bt_why_binary_is_untimeable(const struct bt_binary_code *binary);
