/* The frames, or instances of a zone, that were far slower than their neighbours, the worst first.
 * Choosing one selects it in the scope. The panel shows itself, on the worst, when it finds any. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

#define BT_TYPE_HITCHES_PANEL (bt_hitches_panel_get_type())
G_DECLARE_FINAL_TYPE(BtHitchesPanel, bt_hitches_panel, BT, HITCHES_PANEL, GtkWidget)

/* NULL for a capture that has neither frames nor zones. */
GtkWidget *bt_hitches_panel_new(BtScope *scope);

/* Shows the panel, and selects the next hitch down or up its list. */
void bt_hitches_panel_step(BtHitchesPanel *panel, int direction);
