/* Finds a function, zone or mark, and steps through its occurrences. */
#pragma once

#include "analyzer/gui/timeline/timeline.h"

void bt_timeline_search_add_to(BtTimeline *timeline, GtkWidget *bar);
void bt_timeline_search_if_changed(BtTimeline *timeline);
void bt_timeline_search_for(BtTimeline *timeline, const char *text);
