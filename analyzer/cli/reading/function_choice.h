/* Which function a user means by a name. */
#pragma once

#include "analyzer/model/costs.h"

/* The costliest of the functions in `costs` that have the name, with a warning if there are
 * several. `BINARY:NAME` chooses among binaries, by their file names or those up to a dot. */
bool bt_choose_function(const struct bt_capture *capture, const bt_costs *costs, const char *name,
                        uint32_t *function, struct bt_error *error);
