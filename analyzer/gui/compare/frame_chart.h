/* The two sides' frame times as histograms, one above the other on one axis. */
#pragma once

#include "analyzer/model/diff/frames.h"

#include <gtk/gtk.h>

/* It draws what `frames` holds at the time, and nothing while they do not exist. */
GtkWidget *bt_frame_chart_new(const struct bt_frame_diff *frames);
