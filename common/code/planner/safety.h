/* Gives each function of a plan its patch, or the reason why none is proven safe. */
#pragma once

#include "common/code/plan.h"
#include "common/code/planner/binary.h"

/* The functions have their addresses and names, and "" for their refusals. For each, `arrivals`
 * gets how its binary leads to its entry, as bt_arrival bits, or BT_ARRIVALS_UNKNOWN. */
void bt_prove_patches(const struct bt_binary_code *binary, struct bt_planned_function *functions,
                      size_t count, unsigned *arrivals);

#define BT_ARRIVALS_UNKNOWN 0xffU
#define BT_NOT_A_FUNCTION "it is not entered by a call, as a function is"

/* A function's name as reports print it. The caller frees it. */
char *bt_name_of_address(const struct bt_binary_code *binary, uint64_t address) BT_RETURNS_NONNULL;
