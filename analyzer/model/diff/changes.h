/* A comparison for a caller that shows no flame graph. */
#pragma once

#include "analyzer/model/diff.h"

/* As bt_diff_init, but leaves `nodes` empty: with millions of stacks, they are most of the cost. */
bool bt_diff_init_without_nodes(struct bt_diff *diff, const struct bt_runs *sides,
                                enum bt_basis basis, struct bt_error *error);
