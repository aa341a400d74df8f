/* The strip above the ruler: the whole capture, its hitches, and the part that is in sight. */
#pragma once

#include "analyzer/gui/timeline/state.h"

GtkWidget *bt_timeline_overview_new(BtTimeline *timeline);
