/* The small widgets that the bars of a tab are made of. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

/* A horizontal box with the look of a tab's bars. */
GtkWidget *bt_bar_new(void);

/* Adds a child to a GtkBox, and returns the child. */
GtkWidget *bt_pack(GtkWidget *box, GtkWidget *child);

/* The same behind a dim label, whose mnemonic leads to the child and which hides with it. */
GtkWidget *bt_pack_labelled(GtkWidget *box, const char *label, GtkWidget *child);

/* A flat button that leaves the keyboard where it is. `tooltip` is also its accessible name. */
GtkWidget *bt_icon_button_new(const char *icon_name, const char *name, const char *tooltip);

/* `choices` ends with NULL. A choice calls `callback(data, GParamSpec *, GtkDropDown *)`. */
GtkWidget *bt_choice_new(const char *name, const char *tooltip, const char *const *choices,
                         GCallback callback, gpointer data);

/* Typing calls `callback(data, GtkEditable *)`. */
GtkWidget *bt_search_entry_new(const char *name, const char *placeholder, GCallback callback,
                               gpointer data);

/* One above the other, with a divider that can be dragged. */
GtkWidget *bt_split_new(gpointer top, gpointer bottom);

/* Adds a controller to the widget, and returns the controller. */
gpointer bt_control(GtkWidget *widget, gpointer controller);

/* Takes the keyboard from whatever in the widget has it, and says whether anything did. GTK 4.8
 * goes on sending keys to a focused widget that is removed, where they are lost. */
bool bt_release_focus(GtkWidget *widget);

/* The `focus` of a widget with one child and a `grab_focus` of its own. GTK's would go to where
 * that leads, so that Tab never came to the controls before it. */
gboolean bt_move_focus_in_child(GtkWidget *widget, GtkDirectionType direction);

/* For a `dispose`. */
void bt_unparent_children(GtkWidget *widget);
