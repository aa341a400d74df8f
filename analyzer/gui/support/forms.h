/* The few controls that dialogs are made of. Labels here are the program's own text, and mark
 * their mnemonic with an underscore. */
#pragma once

#include <gtk/gtk.h>
#include <stdbool.h>

/* Boxes with the usual spacing. The children end with NULL. */
GtkWidget *bt_row_new(GtkWidget *first, ...);
GtkWidget *bt_column_new(GtkWidget *first, ...);

/* `void clicked(data)`. */
GtkWidget *bt_button_new(const char *label, GCallback clicked, void *data);

GtkWidget *bt_action_button_new(const char *label, const char *action);

/* `name` identifies it to tests. Return activates the window's default button. `placeholder` may be
 * NULL. */
GtkWidget *bt_entry_new(const char *name, const char *placeholder);
/* What was typed, without the spaces around it. Free with g_free. */
char *bt_entry_text(GtkWidget *entry);

/* A path in an entry. One that is not UTF-8 comes back whole unless the user edits it; `~/` is the
 * home folder. Free with g_free. */
void bt_entry_set_path(GtkWidget *entry, const char *path);
char *bt_entry_path(GtkWidget *entry);

bool bt_is_checked(GtkWidget *check_button);
void bt_set_checked(GtkWidget *check_button, bool checked);

/* A bold line whose mnemonic leads to `target`, which may be NULL. */
GtkWidget *bt_heading_new(const char *label, GtkWidget *target);

/* Labelled controls in two columns. The mnemonic leads to `control`, or to its first child when it
 * is a box. */
GtkWidget *bt_form_new(void);
void bt_form_add(GtkWidget *form, const char *label, GtkWidget *control);
void bt_form_add_heading(GtkWidget *form, const char *label);

/* Binds keys such as "Menu|<Shift>F10", ahead of the widget's children. Takes over the action. */
void bt_key_add(GtkWidget *widget, const char *keys, GtkShortcutAction *action);

/* Opens a menu that points to a place in `parent`, whose actions it uses. */
void bt_menu_pop_up(GtkWidget *parent, GMenuModel *menu, double x, double y);
