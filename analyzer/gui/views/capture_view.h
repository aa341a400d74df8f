/* The contents of a capture's tab: the timeline, and below it the views of what is selected. */
#pragma once

#include "analyzer/gui/scope/open_capture.h"
#include "analyzer/model/costs.h"

#include <gtk/gtk.h>

#define BT_TYPE_CAPTURE_VIEW (bt_capture_view_get_type())
G_DECLARE_FINAL_TYPE(BtCaptureView, bt_capture_view, BT, CAPTURE_VIEW, GtkWidget)

/* Takes a reference of its own. Returns at once: the contents are computed on other threads. */
GtkWidget *bt_capture_view_new(struct bt_open_capture *open);

/* Whether the hitches are still being looked for. If so, the signal "looked" follows. */
bool bt_capture_view_is_looking(BtCaptureView *view);

/* What the views are about now. */
const struct bt_selection *bt_capture_view_selection(BtCaptureView *view);
enum bt_grouping bt_capture_view_grouping(BtCaptureView *view);
/* Of frames or busy stretches, from the hitches panel; 0 for none. */
int64_t bt_capture_view_budget(BtCaptureView *view);

/* Chooses the hitch or the frame that holds that time, on the events' clock. */
void bt_capture_view_want_frame_at(BtCaptureView *view, int64_t time);

struct bt_view_shortcut {
    const char *group;
    const char *accelerator; /* alternatives, separated by spaces */
    const char *title;
};

/* The keys that work inside a tab, group by group. Ends with a NULL group. */
extern const struct bt_view_shortcut bt_capture_view_shortcuts[];
