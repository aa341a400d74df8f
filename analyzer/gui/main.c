/* backtrail-analyzer: the window. */
#include "analyzer/gui/main_window.h"
#include "analyzer/gui/support/theme.h"

static void on_activate(GtkApplication *application)
{
    gtk_window_present(bt_main_window_new(application));
}

int main(int argc, char **argv)
{
    g_autoptr(GtkApplication) application =
        gtk_application_new("org.backtrail.Analyzer", G_APPLICATION_NON_UNIQUE);
    g_signal_connect(application, "startup", G_CALLBACK(bt_theme_init), NULL);
    g_signal_connect(application, "activate", G_CALLBACK(on_activate), NULL);
    return g_application_run(G_APPLICATION(application), argc, argv);
}
