/* The part of the Open dialog that shows what the target records, with what starts, ends, watches
 * and saves that. */
#pragma once

#include "analyzer/gui/workspace.h"

/* Requests run in the dialog's job, and report to its notice. */
GtkWidget *bt_recordings_panel_new(struct bt_workspace *workspace, struct bt_dialog *dialog);
