/* The planner of common/code/plan.h, run in a helper process. */
#pragma once

#include "common/code/plan.h"
#include "daemon/names/helper_process.h"

/* Fills an empty plan, or leaves it empty and fails. It blocks while the helper works, so not on
 * the drain. */
bool bt_helper_plan(struct bt_helper *helper, const struct bt_image *image,
                    const bt_texts *requests, struct bt_plan *plan, struct bt_error *error);
