/* The main window: a menu bar over one tab for each open capture. */
#pragma once

#include <gtk/gtk.h>

GtkWindow *bt_main_window_new(GtkApplication *application);
