/* A monitor's captures as a list model of BtCaptureItem, oldest first.
 *
 * Its items are in an array that never changes, so a worker can make the next array from it, and
 * the UI thread only has to swap the two.
 */
#pragma once

#include "analyzer/gui/listing/capture_item.h"

#define BT_TYPE_CAPTURE_LIST (bt_capture_list_get_type())
G_DECLARE_FINAL_TYPE(BtCaptureList, bt_capture_list, BT, CAPTURE_LIST, GObject)

/* A new reference to the array. */
GPtrArray *bt_capture_list_items(BtCaptureList *list);
/* Borrows the item of that name, or gives NULL. */
BtCaptureItem *bt_capture_list_find(BtCaptureList *list, const char *name);
/* Takes a reference of its own. NULL empties the list. */
void bt_capture_list_replace(BtCaptureList *list, GPtrArray *items);

/* The items of `before` that have not changed are used again, so that a table keeps its selection
 * and its place. `folder` holds the files, or is NULL when they are not here. Any thread. */
GPtrArray *bt_items_of_listing(const bt_listing *listing, const char *folder, GPtrArray *before);
