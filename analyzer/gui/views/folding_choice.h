/* The Stacks menu of a tab: it hides inlined frames and collapses binaries, and says which. */
#pragma once

#include "analyzer/gui/scope/scope.h"

#include <gtk/gtk.h>

/* Adds it to the end of a bar. It also meets BT_WANTS_COLLAPSING. */
void bt_folding_choice_add(GtkWidget *bar, BtScope *scope);
