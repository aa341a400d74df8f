/* Fetches and opens each capture that the hotkey saves on the workspace's target. Its tab comes to
 * the front, unless the user is at work in the window. The action "app.follow" turns this off. */
#pragma once

#include "analyzer/gui/workspace.h"

void bt_following_init(struct bt_workspace *workspace);
void bt_following_deinit(struct bt_workspace *workspace);

/* The user's last keys asked for a capture, and so are no work that it would disturb. */
void bt_following_expect_capture(struct bt_workspace *workspace);
