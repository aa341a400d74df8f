/* The live chart as a control: it scrolls, and a moment is chosen in it by pointer or by keys. */
#pragma once

#include "analyzer/gui/live/state.h"

/* Sets the view's `chart` and `card`, and returns the widget that holds them. The chart gets the
 * keys that nothing else in `page` takes. */
GtkWidget *bt_live_chart_new(struct bt_live_view *view, GtkWidget *page);

/* Scrolls to the present, unless the chart is paused or held, and draws it again. */
void bt_live_chart_advance(struct bt_live_view *view);

/* Drops the aim, and lets the chart scroll. */
void bt_live_chart_release(struct bt_live_view *view);
