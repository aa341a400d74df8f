#include "analyzer/gui/actions.h"

#include "analyzer/gui/compare/starting.h"
#include "analyzer/gui/dialogs/compare_dialog.h"
#include "analyzer/gui/dialogs/names_dialog.h"
#include "analyzer/gui/dialogs/shortcuts_dialog.h"
#include "analyzer/gui/export/export_dialog.h"
#include "analyzer/gui/live/live_view.h"
#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/attach_dialog.h"
#include "analyzer/gui/targets/capturing.h"
#include "analyzer/gui/targets/launch_dialog.h"
#include "analyzer/gui/targets/open_dialog.h"

static void open_file(struct bt_workspace *workspace)
{
    bt_choose_files_to_open(workspace, GTK_WIDGET(workspace->window));
}

static void export(struct bt_workspace *workspace)
{
    bt_export_dialog_show(workspace, NULL);
}

static void launch(struct bt_workspace *workspace)
{
    bt_open_dialog_show(workspace);
    bt_launch_dialog_show(workspace->open_dialog->window, workspace->open_dialog->notice,
                          workspace->target);
}

static void attach(struct bt_workspace *workspace)
{
    bt_open_dialog_show(workspace);
    bt_attach_dialog_show(workspace->open_dialog->window, workspace->open_dialog->notice,
                          workspace->target);
}

/* The argument is true with a text for --time, or false with why there is none. */
static void time_function(struct bt_workspace *workspace, GVariant *argument)
{
    gboolean is_possible;
    const char *text;
    g_variant_get(argument, "(b^&ay)", &is_possible, &text);
    if (!is_possible) {
        bt_notice_show(workspace->notice, BT_NOTICE_WARNING, "%s.", text);
        return;
    }
    bt_launch_dialog_time_next(text);
    bt_notice_show(workspace->notice, BT_NOTICE_SUCCESS, "The next launch will time %s.", text);
    bt_notice_offer(workspace->notice, "Launch…", "win.launch", NULL);
}

static void close_tab(struct bt_workspace *workspace)
{
    bt_workspace_close_tab(workspace, bt_workspace_current_page(workspace));
}

static void step_through_tabs(struct bt_workspace *workspace, int step)
{
    int count = gtk_notebook_get_n_pages(workspace->tabs);
    int next = (gtk_notebook_get_current_page(workspace->tabs) + step + count) % count;
    bt_workspace_bring_forward(workspace, gtk_notebook_get_nth_page(workspace->tabs, next));
}

static void next_tab(struct bt_workspace *workspace)
{
    step_through_tabs(workspace, 1);
}

static void previous_tab(struct bt_workspace *workspace)
{
    step_through_tabs(workspace, -1);
}

static void quit(struct bt_workspace *workspace)
{
    gtk_window_destroy(workspace->window);
}

static void show_about(struct bt_workspace *workspace)
{
    gtk_show_about_dialog(workspace->window, "program-name", "Backtrail", "version", BT_VERSION,
                          "comments", "A flight recorder for Linux programs", "license-type",
                          GTK_LICENSE_MIT_X11, "logo-icon-name", gtk_window_get_default_icon_name(),
                          NULL);
}

static void show_shortcuts(struct bt_workspace *workspace);

/* The actions of "app." work in dialogs too. */
static const struct action {
    const char *name;
    void (*run)(struct bt_workspace *workspace);
    enum {
        ALWAYS,
        WITH_A_TAB,
        WITH_A_CAPTURE,
        WITH_A_BEFORE,
    } when;
    const char *keys; /* separated by spaces; NULL for none */
    const char *title;
} actions[] = {
    {"win.open", bt_open_dialog_show, ALWAYS, "<Control>o", "Open a target's capture"},
    {"win.open-file", open_file, ALWAYS, "<Control><Shift>o", "Open any file"},
    {"win.import", bt_choose_files_to_import, ALWAYS, "<Control>i", "Import"},
    {"win.export", export, ALWAYS, "<Control>e", "Export"},
    {"win.export-selection", bt_export_dialog_show_selection, WITH_A_CAPTURE, NULL, NULL},
    {"win.compare", bt_compare_dialog_show, ALWAYS, "<Control>d", "Compare"},
    {"win.use-as-before", bt_compare_use_as_before, WITH_A_CAPTURE, "<Control>b",
     "Use the selection as Before"},
    {"win.compare-with-before", bt_compare_with_before, WITH_A_BEFORE, "<Control><Shift>b",
     "Compare the selection with Before"},
    {"win.add-names", bt_names_dialog_show, WITH_A_CAPTURE, NULL, NULL},
    {"win.launch", launch, ALWAYS, "<Control>r", "Launch a program"},
    {"win.attach", attach, ALWAYS, NULL, NULL},
    {"win.watch", bt_live_view_show, ALWAYS, "<Control><Shift>l", "Watch live"},
    {"app.capture", bt_capture_by_hotkey, ALWAYS, "<Control><Shift>t", "Capture"},
    {"win.next-tab", next_tab, WITH_A_TAB, "<Control>Tab <Control>Page_Down", "Next tab"},
    {"win.previous-tab", previous_tab, WITH_A_TAB, "<Control><Shift>Tab <Control>Page_Up",
     "Previous tab"},
    {"win.close-tab", close_tab, WITH_A_TAB, "<Control>w", "Close the tab"},
    {"win.shortcuts", show_shortcuts, ALWAYS, "F1 <Control>question", "This list"},
    {"win.about", show_about, ALWAYS, NULL, NULL},
    {"app.quit", quit, ALWAYS, "<Control>q", "Quit"},
};

static void show_shortcuts(struct bt_workspace *workspace)
{
    struct bt_view_shortcut lines[G_N_ELEMENTS(actions) + 2] = {{"Window", "F10", "Menu bar"}};
    size_t count = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++)
        if (actions[i].keys)
            lines[count++] = (struct bt_view_shortcut){"Window", actions[i].keys, actions[i].title};
    bt_shortcuts_dialog_show(workspace->window,
                             (const struct bt_view_shortcut *[]){lines, bt_open_dialog_shortcuts,
                                                                 bt_live_view_shortcuts,
                                                                 bt_capture_view_shortcuts, NULL});
}

static GActionMap *map_of(struct bt_workspace *workspace, const struct action *action)
{
    if (g_str_has_prefix(action->name, "app."))
        return G_ACTION_MAP(gtk_window_get_application(workspace->window));
    return G_ACTION_MAP(workspace->window);
}

static const char *bare_name(const struct action *action)
{
    return strchr(action->name, '.') + 1;
}

void bt_actions_add(struct bt_workspace *workspace)
{
    g_autoptr(GSimpleAction) timing = g_simple_action_new("time-function", G_VARIANT_TYPE("(bay)"));
    g_signal_connect_swapped(timing, "activate", G_CALLBACK(time_function), workspace);
    g_action_map_add_action(G_ACTION_MAP(workspace->window), G_ACTION(timing));
    for (const struct action *row = actions; row < actions + G_N_ELEMENTS(actions); row++) {
        g_autoptr(GSimpleAction) action = g_simple_action_new(bare_name(row), NULL);
        g_signal_connect_swapped(action, "activate", G_CALLBACK(row->run), workspace);
        g_action_map_add_action(map_of(workspace, row), G_ACTION(action));
        g_auto(GStrv) keys = g_strsplit(row->keys ? row->keys : "", " ", -1);
        gtk_application_set_accels_for_action(gtk_window_get_application(workspace->window),
                                              row->name, (const char **)keys);
    }
}

void bt_actions_update(struct bt_workspace *workspace)
{
    GtkWidget *page = bt_workspace_current_page(workspace);
    const bool allowed[] = {
        [ALWAYS] = true,
        [WITH_A_TAB] = page != NULL,
        [WITH_A_CAPTURE] = bt_tab_item(page) != NULL,
        [WITH_A_BEFORE] = bt_tab_item(page) && bt_compare_has_before(workspace),
    };
    for (const struct action *row = actions; row < actions + G_N_ELEMENTS(actions); row++) {
        GAction *action = g_action_map_lookup_action(map_of(workspace, row), bare_name(row));
        g_simple_action_set_enabled(G_SIMPLE_ACTION(action), allowed[row->when]);
    }
}
