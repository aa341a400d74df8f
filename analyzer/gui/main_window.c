#include "analyzer/gui/main_window.h"

#include "analyzer/gui/actions.h"
#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/support/preferences.h"
#include "analyzer/gui/targets/capturing.h"
#include "analyzer/gui/targets/following.h"

static void follow_tabs(struct bt_workspace *workspace)
{
    const char *name = bt_tab_title(bt_workspace_current_page(workspace));
    g_autofree char *title = name ? g_strdup_printf("%s – Backtrail", name) : g_strdup("Backtrail");
    gtk_window_set_title(workspace->window, title);
    gtk_widget_set_visible(GTK_WIDGET(workspace->tabs), name != NULL);
    bt_actions_update(workspace);
}

static gboolean on_drop(struct bt_workspace *workspace, const GValue *value)
{
    for (GSList *link = g_value_get_boxed(value); link; link = link->next) {
        g_autofree char *address = g_file_get_parse_name(link->data);
        if (g_file_peek_path(link->data))
            bt_open_file(workspace, g_file_peek_path(link->data), NULL);
        else
            bt_notice_show(workspace->notice, BT_NOTICE_ERROR,
                           "Cannot open %s: it is not a file on this machine; download it first.",
                           address);
    }
    return TRUE;
}

static GtkWidget *create_empty_state(void)
{
    GtkWidget *hint = bt_hint_new(
        "document-open-symbolic", "No capture is open",
        "Open one from this machine or another, or drop a file here: a capture, Backtrail XML, "
        "gmon.out, perf.data, a Chrome trace, pprof or another profiler's file.");
    GtkWidget *open = bt_action_button_new("_Open a Capture…", "win.open");
    gtk_widget_add_css_class(open, "suggested-action");
    GtkWidget *launch = bt_action_button_new("_Launch a Program…", "win.launch");
    GtkWidget *buttons =
        bt_row_new(open, launch, bt_action_button_new("_Watch Live", "win.watch"), NULL);
    g_object_set(buttons, "halign", GTK_ALIGN_CENTER, "margin-top", 8, NULL);
    gtk_box_append(GTK_BOX(hint), buttons);
    gtk_widget_set_vexpand(hint, TRUE);
    return hint;
}

static void maximize_once(GdkFrameClock *clock, GtkWindow *window)
{
    g_signal_handlers_disconnect_by_func(clock, maximize_once, window);
    gtk_window_maximize(window);
}

static void maximize_after_first_frame(GtkWidget *window)
{
    g_signal_connect_object(gtk_widget_get_frame_clock(window), "after-paint",
                            G_CALLBACK(maximize_once), window, G_CONNECT_AFTER);
}

/* Weston 10 gives no size to a window that starts maximized, and then ends it for having one. */
static void start_maximized(GtkWindow *window)
{
    if (g_str_equal(G_OBJECT_TYPE_NAME(gdk_display_get_default()), "GdkWaylandDisplay"))
        g_signal_connect_after(window, "realize", G_CALLBACK(maximize_after_first_frame), NULL);
    else
        gtk_window_maximize(window);
}

static void restore_size(GtkWindow *window)
{
    g_autofree char *width = bt_preference_get("width", "");
    g_autofree char *height = bt_preference_get("height", "");
    g_autofree char *maximized = bt_preference_get("maximized", "true");
    guint64 size[] = {1280, 680};
    g_ascii_string_to_unsigned(width, 10, 200, 16000, &size[0], NULL);
    g_ascii_string_to_unsigned(height, 10, 200, 16000, &size[1], NULL);
    gtk_window_set_default_size(window, (int)size[0], (int)size[1]);
    if (g_str_equal(maximized, "true"))
        start_maximized(window);
}

static void remember_size(GtkWindow *window)
{
    int width = 0, height = 0;
    gtk_window_get_default_size(window, &width, &height);
    g_autofree char *width_text = g_strdup_printf("%d", width);
    g_autofree char *height_text = g_strdup_printf("%d", height);
    bt_preference_set("width", width_text);
    bt_preference_set("height", height_text);
    bt_preference_set("maximized", gtk_window_is_maximized(window) ? "true" : "false");
}

static void on_closed(struct bt_workspace *workspace, GtkWindow *window)
{
    if (window != workspace->window)
        return;
    remember_size(window);
    g_signal_handlers_disconnect_by_data(workspace->tabs, workspace);
    if (workspace->open_dialog)
        bt_dialog_close(workspace->open_dialog);
    bt_following_deinit(workspace);
    bt_capturing_deinit(workspace);
    g_clear_object(&workspace->target);
    gtk_window_set_focus(window, NULL);
    while (gtk_notebook_get_n_pages(workspace->tabs))
        gtk_notebook_remove_page(workspace->tabs, -1);
    workspace->window = NULL;
}

void bt_main_window_init(struct bt_workspace *workspace, GtkApplication *application)
{
    *workspace = (struct bt_workspace){
        .window = GTK_WINDOW(gtk_application_window_new(application)),
        .tabs = g_object_new(GTK_TYPE_NOTEBOOK, "scrollable", TRUE, "show-border", FALSE, "vexpand",
                             TRUE, NULL),
        .notice = bt_notice_new(),
        .target = bt_target_new(),
    };
    gtk_application_window_set_show_menubar(GTK_APPLICATION_WINDOW(workspace->window), TRUE);
    restore_size(workspace->window);
    g_signal_connect_swapped(application, "window-removed", G_CALLBACK(on_closed), workspace);

    GtkWidget *empty = create_empty_state();
    g_object_bind_property(workspace->tabs, "visible", empty, "visible", G_BINDING_INVERT_BOOLEAN);
    GtkWidget *body = bt_column_new(empty, workspace->tabs, workspace->notice, NULL);
    gtk_box_set_spacing(GTK_BOX(body), 0);
    gtk_widget_add_css_class(body, "drop-zone");
    gtk_window_set_child(workspace->window, body);

    /* In the capture phase, or an entry under the pointer would take the file's name as text. */
    GtkDropTarget *drop = gtk_drop_target_new(GDK_TYPE_FILE_LIST, GDK_ACTION_COPY);
    gtk_event_controller_set_propagation_phase(GTK_EVENT_CONTROLLER(drop), GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(drop, "drop", G_CALLBACK(on_drop), workspace);
    gtk_widget_add_controller(body, GTK_EVENT_CONTROLLER(drop));

    bt_actions_add(workspace);
    bt_capturing_init(workspace);
    bt_following_init(workspace);
    const char *changes[] = {"switch-page", "page-added", "page-removed"};
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++)
        g_signal_connect_data(workspace->tabs, changes[i], G_CALLBACK(follow_tabs), workspace, NULL,
                              G_CONNECT_SWAPPED | G_CONNECT_AFTER);
    follow_tabs(workspace);
    gtk_window_present(workspace->window);
}
