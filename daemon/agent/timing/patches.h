/* Writing a jump over the first instructions of functions, as the monitor has planned it. */
#pragma once

#include "daemon/agent/timing/objects.h"

/* For functions of one object. Sets the outcome of each that has a patch. */
void bt_patches_apply(struct bt_timed_object *object, struct bt_answered_function *functions,
                      size_t count);
