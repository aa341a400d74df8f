/* The menu items that lead from a function to its other views. */
#pragma once

#include <gtk/gtk.h>

/* Each activates `action` with a request of scope.h. `widget` is in a page. */
void bt_place_menu_add(GMenu *menu, GtkWidget *widget, const char *action);
