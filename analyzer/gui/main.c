/* backtrail-analyzer: the window. */
#include "analyzer/gui/main_window.h"
#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/theme.h"
#include "analyzer/gui/targets/open_dialog.h"
#include "common/base/text.h"

#include <glib-unix.h>
#include <locale.h>
#include <openssl/crypto.h>

#define APPLICATION_ID "org.backtrail.Analyzer"

enum {
    WRONG_USAGE = 2,
    PARTING_PATIENCE_MS = 2000,
};

static struct {
    char **files;
    char *binary;
    char *target;
    gboolean version;
} arguments;

static struct bt_workspace workspace;

static bool parse_arguments(int *argc, char ***argv)
{
    const GOptionEntry entries[] = {
        {"target", 0, 0, G_OPTION_ARG_STRING, &arguments.target, "Connect to this target",
         "ADDRESS[:PORT]"},
        {"binary", 0, 0, G_OPTION_ARG_FILENAME, &arguments.binary,
         "The program that wrote a gmon.out", "EXECUTABLE"},
        {"version", 0, 0, G_OPTION_ARG_NONE, &arguments.version, "Print the version", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &arguments.files, NULL,
         "[FILE...]"},
        G_OPTION_ENTRY_NULL,
    };
    g_autoptr(GOptionContext) context = g_option_context_new(NULL);
    g_option_context_set_summary(
        context, "Shows captures, and the files of other profilers, each in a tab.\n"
                 "Without a file, lists the captures of this machine or of a target.");
    g_option_context_set_description(context,
                                     "Example:\n  backtrail-analyzer before.trail perf.data\n");
    g_option_context_add_main_entries(context, entries, NULL);
    g_autoptr(GError) error = NULL;
    if (g_option_context_parse(context, argc, argv, &error))
        return true;
    BT_AUTO_FREE char *message = bt_text_printable(error->message);
    g_printerr("backtrail-analyzer: %s; see backtrail-analyzer --help\n", message);
    return false;
}

static void on_activate(GtkApplication *application)
{
    gtk_window_set_default_icon_name(APPLICATION_ID);
    bt_main_window_init(&workspace, application);
    for (char **file = arguments.files; file && *file; file++) {
        g_autofree char *from_uri = g_filename_from_uri(*file, NULL, NULL);
        bt_open_file(&workspace, from_uri ? from_uri : *file,
                     &(struct bt_opening_options){.binary = arguments.binary});
    }
    if (arguments.target)
        bt_target_connect(workspace.target, arguments.target, NULL);
    if (arguments.target || !arguments.files)
        bt_open_dialog_show(&workspace);
}

static gboolean on_signal(G_GNUC_UNUSED gpointer unused)
{
    if (workspace.window)
        gtk_window_destroy(workspace.window);
    return G_SOURCE_CONTINUE;
}

static void set_flag(bool *flag)
{
    *flag = true;
}

/* A cancelled export has a temporary file to remove. A job that is stuck, on a pipe or a dead
 * mount, is left behind; libraries must then not be torn down under it. */
static void wait_for_jobs(int status)
{
    bool is_late = false;
    g_timeout_add_once(PARTING_PATIENCE_MS, (GSourceOnceFunc)set_flag, &is_late);
    while (bt_gui_job_count() && !is_late)
        g_main_context_iteration(NULL, TRUE);
    if (bt_gui_job_count())
        _exit(status);
}

/* In the C locale, GTK cannot give X11 a title that is not ASCII, and leaves the old one there. */
static void choose_locale(void)
{
    gtk_disable_setlocale();
    setlocale(LC_ALL, "");
    if (g_str_equal(setlocale(LC_CTYPE, NULL), "C"))
        setlocale(LC_CTYPE, "C.UTF-8");
}

/* Screen readers are reached through the session bus, and GTK warns where there is none. */
static void allow_for_no_bus(void)
{
    g_autofree char *bus = g_dbus_address_get_for_bus_sync(G_BUS_TYPE_SESSION, NULL, NULL);
    if (!bus && !g_getenv("AT_SPI_BUS_ADDRESS"))
        g_setenv("GTK_A11Y", "none", FALSE);
}

int main(int argc, char **argv)
{
    /* GLib's threads outlive main, so OpenSSL must not take itself apart at exit. */
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    choose_locale();
    if (!parse_arguments(&argc, &argv))
        return WRONG_USAGE;
    if (arguments.version) {
        g_print("backtrail-analyzer %s\n", BT_VERSION);
        return EXIT_SUCCESS;
    }
    allow_for_no_bus();
    if (!gtk_init_check()) {
        g_printerr("backtrail-analyzer: cannot open a display; run it on a desktop, or read the "
                   "file with `backtrail report FILE`\n");
        return EXIT_FAILURE;
    }

    /* Not unique: a window belongs to one home folder, and a desktop may have several in use. */
    g_autoptr(GtkApplication) application =
        gtk_application_new(APPLICATION_ID, G_APPLICATION_NON_UNIQUE);
    g_set_application_name("Backtrail");
    g_signal_connect(application, "startup", G_CALLBACK(bt_theme_init), NULL);
    g_signal_connect(application, "activate", G_CALLBACK(on_activate), NULL);
    g_unix_signal_add(SIGINT, on_signal, NULL);
    g_unix_signal_add(SIGTERM, on_signal, NULL);
    int status = g_application_run(G_APPLICATION(application), 0, NULL);
    wait_for_jobs(status);
    return status;
}
