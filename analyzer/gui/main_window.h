/* The main window: a menu bar over the tabs, or over a hint while there are none. */
#pragma once

#include "analyzer/gui/workspace.h"

/* Fills in the workspace, and presents its window. */
void bt_main_window_init(struct bt_workspace *workspace, GtkApplication *application);
