/* The bar between the timeline and the views: what is selected, in which metric and unit. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

/* A GtkBox, to whose ends more may be added. */
GtkWidget *bt_selection_bar_new(BtScope *scope);

/* A drop-down of these metrics of the capture; see bt_choice_new. */
GtkWidget *bt_metric_choice_new(const struct bt_capture *capture, const bt_ids *metrics,
                                GCallback callback, gpointer data);
