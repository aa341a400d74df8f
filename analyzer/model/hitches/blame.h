/* Finds the function that accounts for an excess of time. */
#pragma once

#include "analyzer/model/hitches/evidence.h"

struct bt_blame {
    struct bt_code_path path;
    struct bt_contrast count; /* of the events under its function */
};

/* `stacks` is a ledger by stack. */
struct bt_blame bt_blame_find(const struct bt_witnesses *witnesses, const struct bt_ledger *stacks,
                              double excess);

/* For time that has no stacks of its own, such as short waits and the kernel's work. Lets the few
 * waits that have stacks stand for it; failing that, takes the thread to have stayed
 * in the functions that two successive sightings share. Blames a function only when the ordinary
 * frames were never seen in it. */
struct bt_blame bt_blame_infer(const struct bt_witnesses *witnesses,
                               const struct bt_evidence *evidence, double excess);
