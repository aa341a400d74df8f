/* File > Export. */
#pragma once

#include "analyzer/gui/workspace.h"

/* `wanted` holds the BtCaptureItem to check at first, each with a path. NULL stands for the capture
 * in front. */
void bt_export_dialog_show(struct bt_workspace *workspace, GPtrArray *wanted);
/* For the capture in front, with only its selection to be exported. */
void bt_export_dialog_show_selection(struct bt_workspace *workspace);
