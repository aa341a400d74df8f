#include "analyzer/gui/main_window.h"

#include "analyzer/gui/support/labels.h"

GtkWindow *bt_main_window_new(GtkApplication *application)
{
    GtkWindow *window = GTK_WINDOW(gtk_application_window_new(application));
    gtk_window_set_title(window, "Backtrail");
    gtk_window_set_default_size(window, 1280, 720);
    gtk_window_set_child(window, bt_hint_new(NULL, "No capture is open", ""));
    return window;
}
