/* Finds the function that accounts for an excess of time. */
#pragma once

#include "analyzer/model/hitches/evidence.h"

/* Each is BT_FUNCTION_UNKNOWN when there is none. */
struct bt_blame {
    uint32_t function;        /* the deepest of the program's own that holds most of the excess */
    uint32_t caller;          /* the next such function further out */
    uint32_t library_call;    /* under `function`; without one, the outermost call into a library */
    struct bt_contrast count; /* of the events under `function` */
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
