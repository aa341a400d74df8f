/* The contents of a capture's tab: the timeline, and below it the views of what is selected. */
#pragma once

#include "analyzer/gui/views/open_capture.h"

#include <gtk/gtk.h>

#define BT_TYPE_CAPTURE_VIEW (bt_capture_view_get_type())
G_DECLARE_FINAL_TYPE(BtCaptureView, bt_capture_view, BT, CAPTURE_VIEW, GtkWidget)

/* Takes a reference of its own. Returns at once: the contents are computed on other threads. */
GtkWidget *bt_capture_view_new(struct bt_open_capture *open);

/* The view keeps the reference. */
struct bt_open_capture *bt_capture_view_get_capture(BtCaptureView *view);

/* The selected range on the events' clock. False, and BT_ALL_TIME, when none is selected. */
bool bt_capture_view_get_range(BtCaptureView *view, struct bt_range *range);

struct bt_view_shortcut {
    const char *group;
    const char *accelerator; /* as GtkShortcutsShortcut takes it */
    const char *title;
};

/* The keys that work inside a tab, group by group. Ends with a NULL group. */
extern const struct bt_view_shortcut bt_capture_view_shortcuts[];
