/* Large tables that are made once and seldom read. They can be moved to a file without a name and
 * mapped from there, so that the kernel can take their memory back even without swap. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Start with memory from malloc, or with zeros. */
struct bt_scratch {
    void *bytes;
    size_t size;
    bool is_mapped;
};

void bt_scratch_deinit(struct bt_scratch *scratch);

/* Changes `bytes`, which may then only be read. They stay in memory when they are few, or when the
 * folder is NULL, is short of room, cannot be written or is itself in memory. */
void bt_scratch_move_to_disk(struct bt_scratch *scratch, const char *folder);

/* Lets go of the pages, if they are mapped. They come back when they are read. */
void bt_scratch_rest(const struct bt_scratch *scratch);
