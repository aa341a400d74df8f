/* Draws what surrounds the lanes: the ruler, the headers, the notices and the selection. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

void bt_timeline_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer timeline);
