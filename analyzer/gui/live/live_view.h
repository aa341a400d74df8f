/* The Live tab: frame times, load and hitches of what the workspace's target records, as they
 * happen. It watches only while it is in sight. */
#pragma once

#include "analyzer/gui/views/capture_view.h"
#include "analyzer/gui/workspace.h"

/* Brings forward the one that there is, if any. */
void bt_live_view_show(struct bt_workspace *workspace);
/* The same, turned to the recording of that pid. */
void bt_live_view_show_recording(struct bt_workspace *workspace, int pid);

extern const struct bt_view_shortcut bt_live_view_shortcuts[];
