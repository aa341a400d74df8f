/* Makes a stack of a sample's lines, with the names that the perf.data would have given. Start with
 * zeros, but for `capture`. */
#pragma once

#include "analyzer/formats/perf_script/fields.h"
#include "common/capture/capture.h"

struct bt_script_level {
    uint64_t address;
    uint32_t name; /* string; 0 without a symbol */
    uint32_t binary;
    uint32_t file; /* string */
    uint32_t line;
    bool is_inlined;
};

struct bt_script_stacks {
    struct bt_capture *capture;
    BT_ARRAY(struct bt_script_level) levels; /* of the sample in hand, from the leaf */
    /* From the hash of a text in the file, to an id plus one. */
    struct bt_map names;
    struct bt_map binaries;
    struct bt_map binary_of_name; /* where each function was last seen */
};

void bt_script_stacks_deinit(struct bt_script_stacks *stacks);

void bt_script_stacks_add_frame(struct bt_script_stacks *stacks,
                                const struct bt_script_frame *frame);
/* Of the last frame, which must be there. */
void bt_script_stacks_add_place(struct bt_script_stacks *stacks,
                                const struct bt_script_place *place);

/* Gives the stack, and begins the next. */
uint32_t bt_script_stacks_finish(struct bt_script_stacks *stacks);

/* The caller frees it. */
char *bt_script_text_copy(struct bt_script_text text) BT_RETURNS_NONNULL;
