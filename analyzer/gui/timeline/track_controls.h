/* The menu that arranges tracks, and the toolbar's controls for them. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* Adds what can be done to the current track, and to all. */
void bt_timeline_add_track_menu(BtTimeline *timeline, GMenu *menu);

/* The button with that menu, which counts the hidden tracks, and the filter. */
void bt_timeline_track_controls_add_to(BtTimeline *timeline, GtkWidget *bar);
void bt_timeline_track_controls_update(BtTimeline *timeline);
