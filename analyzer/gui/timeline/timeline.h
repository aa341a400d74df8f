/* The timeline: a capture's tracks under a ruler, with the bar that zooms and searches them. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

#define BT_TYPE_TIMELINE (bt_timeline_get_type())
G_DECLARE_FINAL_TYPE(BtTimeline, bt_timeline, BT, TIMELINE, GtkWidget)

/* For a capture that has times. */
GtkWidget *bt_timeline_new(BtScope *scope);

/* The widget that has the keyboard while the tracks do. */
GtkWidget *bt_timeline_tracks(BtTimeline *timeline);

void bt_timeline_zoom_to_division(BtTimeline *timeline, int64_t division);

/* What keys and buttons do. `direction` is -1 or 1 where there are two, and is otherwise unused. */
typedef void bt_timeline_command(BtTimeline *timeline, int direction);

bt_timeline_command bt_timeline_zoom_smoothly;    /* 1 is in; at the pointer, if that is here */
bt_timeline_command bt_timeline_zoom_by_division; /* 1 is in */
bt_timeline_command bt_timeline_pan;
bt_timeline_command bt_timeline_show_all;
bt_timeline_command bt_timeline_show_selection;
bt_timeline_command bt_timeline_select_visible;
bt_timeline_command bt_timeline_move_selection_end;
bt_timeline_command bt_timeline_step_frame;
bt_timeline_command bt_timeline_step_track;
bt_timeline_command bt_timeline_step_page;
bt_timeline_command bt_timeline_step_to_end;
bt_timeline_command bt_timeline_fold_track;
bt_timeline_command bt_timeline_fold_all; /* -1 unfolds; 0 does so if all are folded */
bt_timeline_command bt_timeline_pin_track;
bt_timeline_command bt_timeline_hide_track;
bt_timeline_command bt_timeline_move_track;
bt_timeline_command bt_timeline_show_hidden;
bt_timeline_command bt_timeline_reset_tracks;
bt_timeline_command bt_timeline_begin_filter;
bt_timeline_command bt_timeline_toggle_trunks;
bt_timeline_command bt_timeline_choose_thread;
bt_timeline_command bt_timeline_open_menu;
bt_timeline_command bt_timeline_begin_search;
bt_timeline_command bt_timeline_step_occurrence;
