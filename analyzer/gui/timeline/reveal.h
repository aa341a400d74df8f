/* Brings a function's box into sight, however deep it lies: that of the chosen hitch, or of an
 * occurrence. */
#pragma once

#include "analyzer/gui/timeline/state.h"

/* Folds and scrolls the lane to the innermost frame of `wanted`, unless that has a row already. */
void bt_timeline_reveal_stack(BtTimeline *timeline, size_t lane, uint32_t wanted);

/* Zooms to the range that the scope wants shown, closely enough for any blamed code to have a box.
 */
void bt_timeline_show_chosen(BtTimeline *timeline);
/* Folds and scrolls to the chosen hitch's chain and its blamed code, if there is one. */
void bt_timeline_reveal_hitch(BtTimeline *timeline);

/* The tick box that decides whether trunks are folded, as they are at first. */
GtkWidget *bt_timeline_trunks_toggle_new(BtTimeline *timeline);
