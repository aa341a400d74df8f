/* Finds the stack and the time at which the code that an explanation names can be seen. */
#pragma once

#include "analyzer/model/hitches/witnesses.h"

/* It goes by the explanation's names, so it also serves a hitch that an export has kept. */
struct bt_hitch_place bt_hitch_find_place(const struct bt_hitch *hitch,
                                          const struct bt_witnesses *witnesses);
