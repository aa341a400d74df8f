/* The contents of a comparison's tab: what changed between two captures, as a table and as a
 * differential flame graph. */
#pragma once

#include "analyzer/gui/scope/open_capture.h"

#include <gtk/gtk.h>

/* Takes references of its own. Returns at once: the comparison is computed on another thread. */
GtkWidget *bt_compare_view_new(struct bt_open_capture *before, struct bt_open_capture *after);
