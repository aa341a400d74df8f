/* The two sides for comparing hitches with the ordinary frames around them. */
#pragma once

#include "analyzer/model/hitches.h"

struct bt_chosen_hitch {
    uint64_t number;
    uint32_t thread;
    struct bt_range range;
};

/* Initialises two selections, which must be deinitialised after a failure too. The second is of the
 * hitches, and the first of their ordinary neighbours, whose number goes to `typical_count`. Both
 * are on the hitches' threads, in wall time where there is any. `count` is at least 1. */
bool bt_select_typical_and_hitches(struct bt_selection *sides, size_t *typical_count,
                                   const struct bt_capture *capture,
                                   const struct bt_hitch_options *options,
                                   const struct bt_chosen_hitch *hitches, size_t count,
                                   struct bt_error *error);
