/* How the whole binary leads to a few chosen bytes of its code. Watch them all, then search once.
 */
#pragma once

#include "common/code/planner/machine.h"

enum bt_arrival {
    BT_CALLED = 1,
    BT_JUMPED_TO = 2,
    BT_BRANCHED_TO = 4,   /* under a condition, from another routine */
    BT_POINTED_TO = 8,    /* by code, by data, or as a landing pad */
    BT_FROM_ANOTHER = 16, /* by an instruction of neither this function nor a clone of it */
};

struct bt_arrivals {
    const struct bt_binary_code *binary;
    const struct bt_planner_machine *machine;
    struct bt_extent code;
    struct bt_extent watched; /* around all that are */
    uint8_t *marks;           /* for each byte of `code` */
};

/* False when the binary has no code, or over a gigabyte. It must still be deinitialised. */
bool bt_arrivals_init(struct bt_arrivals *arrivals, const struct bt_binary_code *binary,
                      const struct bt_planner_machine *machine);
void bt_arrivals_deinit(struct bt_arrivals *arrivals);

void bt_arrivals_watch(struct bt_arrivals *arrivals, uint64_t start, uint64_t end);
void bt_arrivals_search(struct bt_arrivals *arrivals);
/* The bt_arrival bits of all these bytes. */
unsigned bt_arrivals_in(const struct bt_arrivals *arrivals, uint64_t start, uint64_t end);

/* Calls `found` with each place where an exception can resume. (landing_pads.c) */
void bt_find_landing_pads(const struct bt_binary_code *binary,
                          void (*found)(void *context, uint64_t address), void *context);
