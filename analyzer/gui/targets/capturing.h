/* Triggers captures on the workspace's target, and tells the user of every capture that is saved
 * there and of a connection that is lost. */
#pragma once

#include "analyzer/gui/workspace.h"

void bt_capturing_init(struct bt_workspace *workspace);
void bt_capturing_deinit(struct bt_workspace *workspace);

/* Saves all that the target records. */
void bt_capture_now(struct bt_workspace *workspace);
/* The same; but where the target's monitor sees the keys too, the two make one capture. */
void bt_capture_by_hotkey(struct bt_workspace *workspace);
