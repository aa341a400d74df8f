/* The names in a jitdump, the file in which a compiler tells perf of the code that it makes and
 * moves. Of the code itself only the place is noted. Its lines and unwind tables are passed over.
 * Start with zeros. */
#pragma once

#include "common/base/map.h"
#include "common/symbols/symbol_list.h"

#include <stdio.h>

struct bt_jitdump {
    struct bt_symbol_list list;   /* by CLOCK_MONOTONIC */
    struct bt_map names_by_index; /* of the list, for code that moves */
    unsigned machine;             /* as in an ELF header */
    bool is_big_endian;
    bool has_cpu_times; /* which cannot be compared with a sample's, so the last name holds */
};

void bt_jitdump_deinit(struct bt_jitdump *dump);

/* Adds the whole records that have been written since the last call. It stops at damage. */
void bt_jitdump_read(struct bt_jitdump *dump, FILE *file, int64_t size);
