/* Keeps the catalog in step with the folder, and makes it safe for threads.
 *
 * inotify says which names to look at again. The whole folder is read at the first listing, and
 * whenever events or the catalog may have been lost.
 */
#pragma once

#include "daemon/store/entry.h"

struct bt_reconciler;

/* `folder` must outlive it. `catalog_path` is as for bt_catalog_open. */
struct bt_reconciler *bt_reconciler_create(const char *folder,
                                           const char *catalog_path) BT_RETURNS_NONNULL;
void bt_reconciler_destroy(struct bt_reconciler *reconciler);

/* Takes in all that has happened in the folder so far. */
bool bt_reconciler_catch_up(struct bt_reconciler *reconciler, struct bt_error *error);

/* Appends entries, as bt_store_list does rows. */
bool bt_reconciler_list(struct bt_reconciler *reconciler, const struct bt_stored *after,
                        size_t limit, bt_entries *entries, struct bt_error *error);

/* Takes in what the caller has just read of a file. An entry without a digest is given the one that
 * is known for that very file. Does not wait for a reading of the whole folder. */
void bt_reconciler_note(struct bt_reconciler *reconciler, struct bt_entry *entry);

/* ---- For watch.c. ---- */

struct bt_reconciler *bt_store_reconciler(struct bt_store *store);

/* Readable when there is catching up to do; -1 when the kernel gave no inotify. */
int bt_reconciler_descriptor(const struct bt_reconciler *reconciler);

/* `wake`, which may be NULL, is called for each change, on any thread. */
void bt_reconciler_listen(struct bt_reconciler *reconciler, void (*wake)(void *context),
                          void *context);
