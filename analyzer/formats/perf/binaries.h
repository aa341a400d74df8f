/* The binaries that a perf.data file names, and their symbols where this machine has the very same
 * file. Start with zeros, but for the fields marked as given. */
#pragma once

#include "analyzer/formats/perf/header.h"
#include "common/symbols/symbols.h"
#include "common/unwind/unwinder.h"

struct bt_perf_binaries {
    struct bt_capture *capture;          /* given */
    const struct bt_perf_header *header; /* given */
    const char *program;                 /* given: the user's --binary, or NULL */
    int64_t recorded;                    /* given: when the file was written; 0 when unknown */

    BT_ARRAY(struct bt_perf_binary) list;
    struct bt_map by_identity; /* index plus one */
    struct bt_map by_serial;
    struct bt_map stacks; /* by parent and frame */
};

void bt_perf_binaries_deinit(struct bt_perf_binaries *binaries);

/* Puts a mapping's binary into an address space. */
void bt_perf_binaries_map(struct bt_perf_binaries *binaries, struct bt_address_space *space,
                          const struct bt_mapping *mapping, bool is_kernel);

/* The stack `parent` with a frame from one of those spaces. */
uint32_t bt_perf_binaries_add_frame(struct bt_perf_binaries *binaries, uint32_t parent,
                                    const struct bt_frame *frame);

/* Gives the capture the code of its hot functions, from the binaries that were found. */
void bt_perf_binaries_keep_code(struct bt_perf_binaries *binaries);

/* Warns of those that had samples and were not found. */
void bt_perf_binaries_warn(const struct bt_perf_binaries *binaries);
