/* What the menus and the window's keys do. */
#pragma once

#include "analyzer/gui/workspace.h"

void bt_actions_add(struct bt_workspace *workspace);

/* Enables those that the present tabs allow. */
void bt_actions_update(struct bt_workspace *workspace);
