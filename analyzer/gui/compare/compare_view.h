/* The contents of a comparison's tab: the frame times of two captures or selections, and what
 * changed in their functions, as a table and as a differential flame graph. */
#pragma once

#include "analyzer/gui/compare/side.h"

#include <gtk/gtk.h>

/* Copies the two sides. Frames are hidden and collapsed in both as they are in the second. Returns
 * at once: the comparison is computed on another thread. `budget` is as for bt_frame_diff_init. */
GtkWidget *bt_compare_view_new(const struct bt_compare_side *sides, int64_t budget);
