/* The bar above the tracks: the magnifiers, the scale, and how fine the samples are. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

GtkWidget *bt_timeline_toolbar_new(BtTimeline *timeline);
void bt_timeline_toolbar_update(BtTimeline *timeline);
