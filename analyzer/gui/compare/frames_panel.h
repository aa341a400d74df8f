/* What a comparison leads with: its headline, the frame times, and the hitches by cause. */
#pragma once

#include "analyzer/model/diff/summary.h"

#include <gtk/gtk.h>

/* Both must outlive it. It is hidden while the frames do not exist. */
GtkWidget *bt_frames_panel_new(const struct bt_frame_diff *frames,
                               const struct bt_diff_summary *summary);
/* After they have changed. */
void bt_frames_panel_update(GtkWidget *panel);
