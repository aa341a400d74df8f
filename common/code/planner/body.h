/* Follows every path through a function, its cold parts too, with what is known of its stack. */
#pragma once

#include "common/code/planner/machine.h"

struct bt_body {
    /* Why its return address must stay, or cannot be shown to be free to change; else NULL. */
    const char *problem;
    /* Bit N is set when its own code leads to byte N from its entry, other than by a call. */
    uint32_t arrivals;
    bool has_indirect_jump; /* through a register or a table */
    bool has_return;        /* or a jump to another function */
    bool uses_red_zone;
    bool jumps_within_another; /* into the middle of a function */
    BT_ARRAY(uint64_t) tail_calls;
    const char *untimeable_import; /* one that it ends by jumping to */
};

struct bt_bodies {
    const struct bt_binary_code *binary;
    const struct bt_planner_machine *machine;
    struct bt_map known; /* by entry */
    bt_texts texts;
};

void bt_bodies_deinit(struct bt_bodies *bodies);

/* It holds until `bodies` is deinitialised. */
const struct bt_body *bt_body_at(struct bt_bodies *bodies, uint64_t entry) BT_RETURNS_NONNULL;

enum bt_entry_kind {
    BT_ENTRY_UNDESCRIBED, /* the unwind tables leave it out */
    BT_ENTRY_AS_CALLED,
    BT_ENTRY_OTHER, /* a frame is there already, or there is no caller */
};

enum bt_entry_kind bt_entry_kind_at(const struct bt_bodies *bodies, uint64_t address);

/* Whether the symbol is a part that a compiler moved away from its function. */
bool bt_symbol_is_cold(const char *symbol);
