/* What can be exported or compared: this machine's captures, with those that are open in tabs and
 * any others that are added. Each has a path, or is open. */
#pragma once

#include "analyzer/gui/workspace.h"

struct bt_local_captures {
    GListModel *items; /* of BtCaptureItem, oldest first; the monitor's arrive a moment later */
    BtTarget *machine;
    GListStore *added;
    GtkFilter *not_added;
};

/* No item is checked. */
void bt_local_captures_init(struct bt_local_captures *captures,
                            const struct bt_workspace *workspace);
void bt_local_captures_deinit(struct bt_local_captures *captures);

/* Adds an item, unless one for the same file was added before. Returns the one that is listed. */
BtCaptureItem *bt_local_captures_add(struct bt_local_captures *captures, BtCaptureItem *item);

/* The place of an item in `items`, or GTK_INVALID_LIST_POSITION. */
guint bt_local_captures_find(const struct bt_local_captures *captures, const BtCaptureItem *item);
