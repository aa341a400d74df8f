/* Open Trace Capture File: a target, its captures, and what it records. */
#pragma once

#include "analyzer/gui/views/capture_view.h"
#include "analyzer/gui/workspace.h"

/* Presents the one that there is, if any. The first time, it connects to the target used last. */
void bt_open_dialog_show(struct bt_workspace *workspace);

/* Opens the target's capture of that name; the dialog appears if it has to be copied first. */
void bt_open_dialog_open_named(struct bt_workspace *workspace, const char *name);

extern const struct bt_view_shortcut bt_open_dialog_shortcuts[];
