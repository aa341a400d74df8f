/* File > Compare: chooses two captures, files or ranges, and opens a tab that compares them. */
#pragma once

#include "analyzer/gui/workspace.h"

void bt_compare_dialog_show(struct bt_workspace *workspace);
