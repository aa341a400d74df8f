/* For cutting.c: the bytes that lie around a place, from wherever they can be had. */
#pragma once

#include "common/excerpts/excerpt.h"
#include "common/symbols/process_maps.h"
#include "common/symbols/symbols.h"

/* Its first fields are the caller's to set, and the rest starts as zeros. */
struct bt_code_reader {
    struct bt_symbols *symbols;
    const bt_excerpts *known; /* may be NULL */

    bool has_tried_process;
    int memory;
    unsigned machine;
    struct bt_process_maps maps;
    bt_buffer bytes;
};

void bt_code_reader_deinit(struct bt_code_reader *reader);

/* A function as far as it can be read; without bounds, some way to both sides of the place. */
struct bt_code_window {
    const uint8_t *bytes; /* until the reader's next use */
    size_t size;
    uint64_t offset;
    uint64_t address;
    bool has_bounds; /* if only estimated ones */
    struct bt_bounds bounds;
    unsigned machine;
    uint32_t flags; /* enum bt_code_flag */
};

/* False when there is no code to be had at the offset. */
bool bt_code_window_open(struct bt_code_reader *reader, uint64_t offset,
                         struct bt_code_window *window);
