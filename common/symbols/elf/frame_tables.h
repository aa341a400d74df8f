/* A private copy of an image's unwind tables (.eh_frame, Go's, and .debug_frame from the image or
 * its debug file), which also say where its functions begin and end, with or without symbols. One
 * thread at a time may use it. */
#pragma once

#include "common/symbols/image.h"

#include <elfutils/libdw.h>

/* They are empty when the image has none, or has been overwritten. */
struct bt_frame_tables *bt_frame_tables_create(const struct bt_image *image) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_frame_tables_destroy(struct bt_frame_tables *tables);

/* The image's own tables, read on first use, for the one thread that unwinds through it. NULL while
 * the file is slow (common/base/disk_call.h). */
struct bt_frame_tables *bt_image_frame_tables(struct bt_image *image);

/* The row for a virtual address, which the caller frees; NULL when there is none. */
Dwarf_Frame *bt_frame_tables_row(struct bt_frame_tables *tables, uint64_t address);

/* NULL unless the image has Go code. */
const struct bt_go_table *bt_frame_tables_go(const struct bt_frame_tables *tables);

struct bt_extent {
    uint64_t start;
    uint64_t end;
};

/* Where 32-bit ARM's index for exceptions, .ARM.exidx, is loaded; empty without one. */
struct bt_extent bt_frame_tables_exception_index(const struct bt_frame_tables *tables);

/* True with the function that holds the address; or false with the gap between functions that does.
 */
bool bt_frame_tables_extent(struct bt_frame_tables *tables, uint64_t address,
                            struct bt_extent *extent);

/* Frees the rows, which are most of the tables, for a user who does not unwind. */
void bt_frame_tables_keep_only_extents(struct bt_frame_tables *tables);
