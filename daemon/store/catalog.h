/* The LMDB index of the captures folder: entries by name, and in order of age.
 *
 * It holds nothing that the folder cannot give again. So when its file fails (the disk is full, it
 * was overwritten, another monitor has it), the catalog starts afresh in memory and carries on.
 * One thread at a time may use it.
 */
#pragma once

#include "daemon/store/entry.h"

struct bt_catalog;

/* Never NULL. `path` may be, for a catalog in memory. */
struct bt_catalog *bt_catalog_open(const char *path) BT_RETURNS_NONNULL;
void bt_catalog_close(struct bt_catalog *catalog);

/* Counts the times that it started afresh. After each, the folder must be read again. */
uint64_t bt_catalog_losses(struct bt_catalog *catalog);

/* Replaces what the catalog has under each name, in one transaction. An entry of a file that is not
 * there removes it. */
void bt_catalog_update(struct bt_catalog *catalog, const struct bt_entry *entries, size_t count);

/* False when there is none. */
bool bt_catalog_get(struct bt_catalog *catalog, const char *name, struct bt_entry *entry);

/* Appends entries, as bt_store_list does rows. */
void bt_catalog_list(struct bt_catalog *catalog, const struct bt_stored *after, size_t limit,
                     bt_entries *entries);
