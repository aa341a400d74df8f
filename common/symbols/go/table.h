/* The table that Go's runtime keeps for its own tracebacks (.gopclntab), which stripping leaves:
 * each function's name and extent, and for each address its line, its inlined calls and the size of
 * the frame. Go 1.16 and later. Addresses are virtual ones. Nothing in the table is trusted. */
#pragma once

#include "common/base/cursor.h"
#include "common/symbols/resolved.h"

struct bt_go_table;

/* A private copy; NULL when the image has no such table. */
struct bt_go_table *bt_go_table_read(const struct bt_image *image);
/* NULL is ignored. */
void bt_go_table_destroy(struct bt_go_table *table);

struct bt_go_function {
    uint64_t start;
    uint64_t end; /* with the padding */
    const char *name;
    bool is_outermost; /* these two are false before Go 1.17 */
    bool writes_sp;    /* to anything but the size of its frame */

    /* For table.c. */
    uint32_t frame_sizes, files, lines, unit, first_line;
    struct bt_cursor tables, data;
};

/* False when no function holds the address, or `table` is NULL. */
bool bt_go_function_at(const struct bt_go_table *table, uint64_t address,
                       struct bt_go_function *function);

/* How far the stack pointer is below its value at the entry. Negative when unknown. */
int32_t bt_go_frame_size(const struct bt_go_table *table, const struct bt_go_function *function,
                         uint64_t address);

/* Sets the levels, whose strings hold as long as the table. Reads the inlined calls from the file
 * of `image`, which the table came from. False, with nothing changed, as above. */
bool bt_go_resolve(const struct bt_go_table *table, const struct bt_image *image, uint64_t address,
                   struct bt_resolved *resolved);
