/* The frames, busy stretches or instances of a zone that were far slower than their neighbours, by
 * their causes. Choosing some selects them in the scope. The panel shows itself when it finds any,
 * and chooses the one at the trigger, or else the longest. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

#define BT_TYPE_HITCHES_PANEL (bt_hitches_panel_get_type())
G_DECLARE_FINAL_TYPE(BtHitchesPanel, bt_hitches_panel, BT, HITCHES_PANEL, GtkWidget)

/* NULL for a capture that has no frames, zones or event loop. */
GtkWidget *bt_hitches_panel_new(BtScope *scope);

bool bt_hitches_panel_is_looking(BtHitchesPanel *panel);

/* Shows the panel, and selects the next hitch down or up its list. */
void bt_hitches_panel_step(BtHitchesPanel *panel, int direction);

/* Shows the panel, and gives its list the keyboard, or hides it if that had it. Says whether it
 * shows. */
bool bt_hitches_panel_toggle(BtHitchesPanel *panel);
