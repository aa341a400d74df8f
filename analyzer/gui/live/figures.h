/* The row of large figures over the live chart. */
#pragma once

#include "analyzer/gui/live/state.h"

GtkWidget *bt_live_figures_new(void);

/* They are of the chart's right edge, and of what is in sight. The view must show a recording. */
void bt_live_figures_show(GtkWidget *figures, const struct bt_live_view *view);
