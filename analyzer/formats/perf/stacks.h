/* A sample's stack: from its call chain, its copy of the stack, its branch records, or its address
 * alone. Start with zeros, but for `binaries`. */
#pragma once

#include "analyzer/formats/perf/binaries.h"

struct bt_perf_stacks {
    struct bt_perf_binaries *binaries;
    struct bt_address_space kernel;
    struct bt_unwinder *unwinder;
    BT_ARRAY(struct bt_frame) frames;
    uint64_t copies;
    uint64_t short_copies;   /* that ended before the stack did */
    bool has_foreign_copies; /* of an architecture that cannot be unwound */
};

void bt_perf_stacks_deinit(struct bt_perf_stacks *stacks);

uint32_t bt_perf_stacks_add(struct bt_perf_stacks *stacks, const struct bt_address_space *process,
                            const struct bt_perf_record *record,
                            const struct bt_perf_sample *sample);

/* Says what kept stacks from being whole. */
void bt_perf_stacks_warn(const struct bt_perf_stacks *stacks);
