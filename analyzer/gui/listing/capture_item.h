/* A line in a list of captures: one that a monitor holds, that a file holds, or that is open. */
#pragma once

#include "analyzer/client/captures.h"
#include "analyzer/gui/scope/open_capture.h"

#include <gio/gio.h>

#define BT_TYPE_CAPTURE_ITEM (bt_capture_item_get_type())
G_DECLARE_FINAL_TYPE(BtCaptureItem, bt_capture_item, BT, CAPTURE_ITEM, GObject)

/* But for `checked`, nothing changes once an item has been handed on, so jobs may read it. */
struct _BtCaptureItem {
    GObject parent;
    struct bt_listed_capture listed; /* `size` and `duration` are 0 where there is none */
    char *path;                      /* a file here that holds this capture alone, or NULL */
    struct bt_open_capture *open;    /* NULL unless it is loaded */
    bool checked;                    /* the property "checked" */
};

BtCaptureItem *bt_capture_item_new(const struct bt_listed_capture *listed);
BtCaptureItem *bt_capture_item_new_from_info(const char *name, const struct bt_info *info);
/* A file of which nothing is known yet. */
BtCaptureItem *bt_capture_item_new_from_path(const char *path);

/* Whether a newer listing says nothing new about it. */
bool bt_capture_item_matches(const BtCaptureItem *item, const struct bt_listed_capture *listed);

/* A new reference to the capture, which is read from `path` unless it is open. NULL on failure. For
 * worker threads. */
struct bt_open_capture *bt_capture_item_load(const BtCaptureItem *item,
                                             const struct bt_progress *progress,
                                             struct bt_error *error);

/* The checked items of a list, in its order. The array holds references. */
GPtrArray *bt_checked_items(GListModel *items);

/* The capture's name, or "3 captures". Free with g_free. */
char *bt_describe_captures(GPtrArray *items);
