/* Images that exist only in a process's memory: the vDSO, and a library that has been deleted.
 *
 * Each is copied to a file in memory, so that it is read like any other. Both functions return its
 * descriptor, or -1.
 */
#pragma once

#include "common/symbols/image_cache.h"

int bt_copy_vdso(const struct bt_mapping *mapping);

/* Only what is mapped read-only: code, unwind tables and exported symbols, but no section headers.
 */
int bt_copy_mapped_file(const struct bt_mapping *mapping);
