/* Which functions of a binary the requests mean, and what to call them. */
#pragma once

#include "common/code/plan.h"
#include "common/code/planner/binary.h"
#include "common/code/planner/request.h"

struct bt_choice {
    uint64_t address;
    uint64_t requests;
    const struct bt_symbol *symbol; /* the name that was asked for; NULL in stripped code */
};

typedef BT_ARRAY(struct bt_choice) bt_choices;

/* Appends, by address, for the requests whose bits are in `wanted`. A request that means too many
 * functions, or an address within one, gets a miss instead. */
void bt_choose_functions(const struct bt_binary_code *binary,
                         const struct bt_function_request *requests, uint64_t wanted,
                         bt_choices *choices, struct bt_plan *plan);

/* For each choice, its name with as much more as tells it from the other choices. The caller frees
 * them. */
void bt_label_choices(const struct bt_binary_code *binary, const bt_choices *choices,
                      char **labels);

/* Adds a miss with the nearest names, if any is near. */
void bt_suggest_functions(const struct bt_binary_code *binary,
                          const struct bt_function_request *request, uint32_t index,
                          struct bt_plan *plan);
