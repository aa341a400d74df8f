/* File > Add Names from Debug Files: saves the capture in front again, with the names and lines
 * that a folder of debug files has for it, and opens the result. */
#pragma once

#include "analyzer/gui/workspace.h"

/* The tab in front must show a capture. */
void bt_names_dialog_show(struct bt_workspace *workspace);
