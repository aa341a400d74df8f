/* The picture of the live chart: frame times over the load, with the newest at the right. */
#pragma once

#include "analyzer/gui/live/state.h"

/* A GtkDrawingAreaDrawFunc, whose data is the view. */
void bt_live_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer view);
