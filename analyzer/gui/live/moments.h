/* Saves a moment of the live chart, brings the capture here, and opens it on that frame. */
#pragma once

#include "analyzer/gui/live/state.h"

/* Why the shown recording cannot save that time, as a phrase; or NULL. */
const char *bt_moment_obstacle(const struct bt_live_view *view, int64_t time);

/* The capture that was saved of it before, or NULL. */
const char *bt_moment_path(const struct bt_live_view *view, int64_t time);

/* Does nothing while another is being saved. A failure goes to the workspace's notice. */
void bt_moment_open(struct bt_live_view *view, struct bt_live_frame frame);

/* Forgets which moments were saved. */
void bt_moments_clear(struct bt_live_view *view);
