/* What is done to the captures that are selected in a target's list.
 *
 * Each runs as the dialog's job, and reports a failure to its notice. `items` is an array of
 * BtCaptureItem, of which a reference is kept.
 */
#pragma once

#include "analyzer/gui/support/dialog.h"
#include "analyzer/gui/targets/target.h"

/* Copies to this machine those that are not here, and gives `fetched` items that all have a path.
 * When none needs copying, that happens before this returns. */
void bt_fetch_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items,
                       void (*fetched)(struct bt_dialog *dialog, GPtrArray *here));

void bt_delete_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items);
void bt_keep_captures(struct bt_dialog *dialog, const BtTarget *target, GPtrArray *items,
                      bool keep);
