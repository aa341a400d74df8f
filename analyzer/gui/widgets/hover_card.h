/* The card that follows the pointer over a drawn widget. A tooltip would come too late. */
#pragma once

#include <gtk/gtk.h>

/* Adds a hidden card to the overlay, and returns it. */
GtkWidget *bt_hover_card_add(GtkOverlay *overlay, const char *name);

/* Shows a title over lines of text, beside a point of the overlay. Both may be any bytes. */
void bt_hover_card_show(GtkWidget *card, const char *title, const char *lines, double x, double y);
