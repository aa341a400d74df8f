#include "analyzer/gui/targets/open_dialog.h"

#include "analyzer/gui/export/export_dialog.h"
#include "analyzer/gui/listing/capture_selection.h"
#include "analyzer/gui/listing/capture_table.h"
#include "analyzer/gui/opening/opening.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/targets/note_dialog.h"
#include "analyzer/gui/targets/recordings_panel.h"
#include "analyzer/gui/targets/target_bar.h"
#include "analyzer/gui/targets/transfers.h"

#define GROUP "Open Trace Capture File"

const struct bt_view_shortcut bt_open_dialog_shortcuts[] = {
    {GROUP, "<Alt>t", "Target; then Down for those used before"},
    {GROUP, "<Control>f", "Search the list"},
    {GROUP, "Return", "Open the selected captures"},
    {GROUP, "Delete", "Delete them"},
    {GROUP, "F2", "Edit the note"},
    {GROUP, "<Shift>F10", "Export, keep or sort"},
    {NULL, NULL, NULL},
};

struct open_dialog {
    struct bt_dialog dialog;
    struct bt_workspace *workspace;
    BtTarget *target;
    GtkWidget *search;
    bool awaits_first_match;
    struct bt_capture_table *table;
    GSimpleActionGroup *actions;
    GPtrArray *doomed; /* what the user is being asked about */
};

/* ---- Acting on the selection ---- */

static void open_fetched(struct bt_dialog *dialog, GPtrArray *here)
{
    struct bt_workspace *workspace = ((struct open_dialog *)dialog)->workspace;
    for (guint i = 0; i < here->len; i++)
        bt_open_file(workspace, BT_CAPTURE_ITEM(here->pdata[i])->path, NULL);
}

static void export_fetched(struct bt_dialog *dialog, GPtrArray *here)
{
    struct bt_workspace *workspace = ((struct open_dialog *)dialog)->workspace;
    bt_dialog_close(dialog);
    bt_export_dialog_show(workspace, here);
}

static void fetch_selected(struct open_dialog *open,
                           void (*fetched)(struct bt_dialog *dialog, GPtrArray *here))
{
    g_autoptr(GPtrArray) items = bt_selected_items(open->table->selection);
    if (items->len)
        bt_fetch_captures(&open->dialog, open->target, items, fetched);
}

static void open_selected(struct bt_dialog *dialog)
{
    fetch_selected((struct open_dialog *)dialog, open_fetched);
}

static void open_activated(struct open_dialog *open, guint position)
{
    if (!gtk_selection_model_is_selected(open->table->selection, position))
        gtk_selection_model_select_item(open->table->selection, position, TRUE);
    open_selected(&open->dialog);
}

static void export_selected(struct open_dialog *open)
{
    fetch_selected(open, export_fetched);
}

static void delete_doomed(struct bt_dialog *dialog)
{
    struct open_dialog *open = (struct open_dialog *)dialog;
    bt_delete_captures(dialog, open->target, open->doomed);
}

static void ask_to_delete(struct open_dialog *open)
{
    g_clear_pointer(&open->doomed, g_ptr_array_unref);
    open->doomed = bt_selected_items(open->table->selection);
    g_autofree char *what = bt_describe_captures(open->doomed);
    g_autofree char *question = g_strdup_printf(
        "Delete %s from %s?", what, open->target->address ? open->target->address : "this machine");
    bt_dialog_confirm(&open->dialog, question, "This cannot be undone.", "_Delete", delete_doomed);
}

static GSimpleAction *action_of(struct open_dialog *open, const char *name)
{
    return G_SIMPLE_ACTION(g_action_map_lookup_action(G_ACTION_MAP(open->actions), name));
}

static void toggle_keep(struct open_dialog *open)
{
    g_autoptr(GVariant) is_kept = g_action_get_state(G_ACTION(action_of(open, "keep")));
    g_autoptr(GPtrArray) items = bt_selected_items(open->table->selection);
    bt_keep_captures(&open->dialog, open->target, items, !g_variant_get_boolean(is_kept));
}

static void edit_note(struct open_dialog *open)
{
    g_autoptr(GPtrArray) items = bt_selected_items(open->table->selection);
    bt_note_dialog_show(open->dialog.window, open->target, items->pdata[0]);
}

static void browse(struct open_dialog *open)
{
    bt_choose_files_to_open(open->workspace, GTK_WIDGET(open->dialog.window));
}

/* ---- Following the target and the search ---- */

static void show_hint(struct open_dialog *open)
{
    GtkWidget *hint = open->table->hint;
    gtk_widget_set_visible(hint, !g_list_model_get_n_items(G_LIST_MODEL(open->table->selection)));
    if (gtk_filter_list_model_get_pending(open->table->found))
        bt_hint_set(hint, "Searching…", "");
    else if (g_list_model_get_n_items(G_LIST_MODEL(open->target->captures)))
        bt_hint_set(hint, "Nothing matches", "Every word of the search has to be in the row.");
    else if (open->target->state == BT_TARGET_CONNECTED)
        bt_hint_set(hint, "No captures yet",
                    "Record a program, and press Ctrl+Shift+T just after it stutters.");
    else if (open->target->state == BT_TARGET_CONNECTING)
        bt_hint_set(hint, "Connecting…", "");
    else
        bt_hint_set(hint, "Not connected", "A target's captures are listed here.");
}

static void update(struct open_dialog *open)
{
    show_hint(open);
    g_autoptr(GPtrArray) selected = bt_selected_items(open->table->selection);
    bool all_kept = selected->len > 0;
    for (guint i = 0; i < selected->len; i++)
        all_kept &= BT_CAPTURE_ITEM(selected->pdata[i])->listed.is_kept;
    bool is_connected = open->target->state == BT_TARGET_CONNECTED;
    bool may_read = selected->len && (is_connected || !open->target->address);
    bool may_change = selected->len && is_connected && open->target->may_control;
    gtk_widget_set_sensitive(open->dialog.accept, may_read);
    g_simple_action_set_enabled(action_of(open, "open"), may_read);
    g_simple_action_set_enabled(action_of(open, "export"), may_read);
    g_simple_action_set_enabled(action_of(open, "delete"), may_change);
    g_simple_action_set_enabled(action_of(open, "keep"), may_change);
    g_simple_action_set_enabled(action_of(open, "note"), may_change && selected->len == 1);
    g_simple_action_set_state(action_of(open, "keep"), g_variant_new_boolean(all_kept));
}

static void go_to_awaited_match(struct open_dialog *open)
{
    if (!open->awaits_first_match ||
        !g_list_model_get_n_items(G_LIST_MODEL(open->table->selection)))
        return;
    open->awaits_first_match = false;
    gtk_selection_model_select_item(open->table->selection, 0, TRUE);
    gtk_widget_child_focus(GTK_WIDGET(open->table->view), GTK_DIR_TAB_FORWARD);
}

/* This comes before the table has heard of the new rows, so it must not touch them. */
static void on_search_advanced(struct open_dialog *open)
{
    show_hint(open);
    open->awaits_first_match &= gtk_filter_list_model_get_pending(open->table->found) ||
                                g_list_model_get_n_items(G_LIST_MODEL(open->table->found));
}

static void on_search_changed(struct open_dialog *open)
{
    bt_capture_table_search(open->table, gtk_editable_get_text(GTK_EDITABLE(open->search)));
}

static void go_to_first_match(struct open_dialog *open)
{
    on_search_changed(open);
    open->awaits_first_match = true;
    go_to_awaited_match(open);
    on_search_advanced(open);
}

static void stop_search(struct open_dialog *open)
{
    if (*gtk_editable_get_text(GTK_EDITABLE(open->search)))
        gtk_editable_set_text(GTK_EDITABLE(open->search), "");
    else
        bt_dialog_close(&open->dialog);
}

static gboolean focus_search(G_GNUC_UNUSED GtkWidget *window, G_GNUC_UNUSED GVariant *arguments,
                             gpointer search)
{
    return gtk_widget_grab_focus(search);
}

/* ---- Building ---- */

static void add_actions(struct open_dialog *open)
{
    const struct {
        GSimpleAction *action;
        GCallback run;
    } rows[] = {
        {g_simple_action_new("open", NULL), G_CALLBACK(open_selected)},
        {g_simple_action_new("export", NULL), G_CALLBACK(export_selected)},
        {g_simple_action_new("delete", NULL), G_CALLBACK(ask_to_delete)},
        {g_simple_action_new("note", NULL), G_CALLBACK(edit_note)},
        {g_simple_action_new_stateful("keep", NULL, g_variant_new_boolean(FALSE)),
         G_CALLBACK(toggle_keep)},
    };
    open->actions = g_simple_action_group_new();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_signal_connect_swapped(rows[i].action, "activate", rows[i].run, open);
        g_action_map_add_action(G_ACTION_MAP(open->actions), G_ACTION(rows[i].action));
        g_object_unref(rows[i].action);
    }
    gtk_widget_insert_action_group(GTK_WIDGET(open->dialog.window), "captures",
                                   G_ACTION_GROUP(open->actions));
    g_object_unref(open->actions);

    GtkBox *buttons = GTK_BOX(open->dialog.extra_buttons);
    GtkWidget *other_file = bt_button_new("_Browse…", G_CALLBACK(browse), open);
    gtk_widget_set_tooltip_text(other_file, "Open a file of any format from this machine");
    gtk_box_append(buttons, other_file);
    gtk_box_append(buttons, bt_action_button_new("_Export…", "captures.export"));
    gtk_box_append(buttons, bt_action_button_new("Ed_it Note…", "captures.note"));
    gtk_box_append(buttons, bt_action_button_new("_Delete…", "captures.delete"));
}

static void add_list(struct open_dialog *open)
{
    open->search = g_object_new(GTK_TYPE_SEARCH_ENTRY, "name", "search", "width-chars", 28, NULL);
    g_object_set(open->search, "placeholder-text", "Search", NULL);
    g_signal_connect_swapped(open->search, "search-changed", G_CALLBACK(on_search_changed), open);
    g_signal_connect_swapped(open->search, "activate", G_CALLBACK(go_to_first_match), open);
    g_signal_connect_swapped(open->search, "stop-search", G_CALLBACK(stop_search), open);
    bt_key_add(GTK_WIDGET(open->dialog.window), "<Control>f",
               gtk_callback_action_new(focus_search, open->search, NULL));

    struct bt_capture_table *table = open->table =
        bt_capture_table_create(G_LIST_MODEL(open->target->captures));
    GMenu *menu = gtk_application_get_menu_by_id(gtk_window_get_application(open->dialog.window),
                                                 "capture-menu");
    g_menu_prepend_section(table->menu, NULL, G_MENU_MODEL(menu));
    bt_key_add(GTK_WIDGET(table->view), "Delete", gtk_named_action_new("captures.delete"));
    bt_key_add(GTK_WIDGET(table->view), "F2", gtk_named_action_new("captures.note"));
    g_signal_connect_swapped(table->view, "activate", G_CALLBACK(open_activated), open);
    g_signal_connect_swapped(table->selection, "selection-changed", G_CALLBACK(update), open);
    g_signal_connect_swapped(table->selection, "items-changed", G_CALLBACK(update), open);
    g_signal_connect_swapped(table->found, "notify::pending", G_CALLBACK(on_search_advanced), open);
    g_signal_connect_swapped(table->selection, "items-changed", G_CALLBACK(go_to_awaited_match),
                             open);

    GtkWidget *heading = bt_heading_new("Trace Capture _Files", GTK_WIDGET(table->view));
    g_object_set(heading, "hexpand", TRUE, "yalign", 0.8, NULL);
    GtkWidget *line = bt_row_new(heading, open->search, NULL);
    gtk_widget_set_margin_top(line, 4);
    gtk_box_append(GTK_BOX(open->dialog.contents), line);
    gtk_box_append(GTK_BOX(open->dialog.contents), table->widget);
}

static void refocus(struct bt_dialog *dialog)
{
    struct open_dialog *open = (struct open_dialog *)dialog;
    if (!bt_capture_selection_focus(open->table->view))
        gtk_widget_grab_focus(open->search);
}

static void deinit(struct bt_dialog *dialog)
{
    struct open_dialog *open = (struct open_dialog *)dialog;
    open->workspace->open_dialog = NULL;
    g_signal_handlers_disconnect_by_data(open->target, open);
    g_signal_handlers_disconnect_by_data(open->table->selection, open);
    g_signal_handlers_disconnect_by_data(open->table->found, open);
    g_clear_pointer(&open->doomed, g_ptr_array_unref);
}

void bt_open_dialog_show(struct bt_workspace *workspace)
{
    static const struct bt_dialog_type type = {
        .title = "Open Trace Capture File",
        .size = sizeof(struct open_dialog),
        .width = 1180,
        .height = 620,
        .is_modeless = true,
        .accept_label = "_Open",
        .accept = open_selected,
        .refocus = refocus,
        .deinit = deinit,
    };
    BtTarget *target = workspace->target;
    bt_target_connect_to_last(target);
    if (target->state != BT_TARGET_LOST)
        bt_notice_hide(workspace->notice);
    if (!workspace->open_dialog) {
        struct open_dialog *open = bt_dialog_create(workspace->window, &type);
        workspace->open_dialog = &open->dialog;
        open->workspace = workspace;
        open->target = target;
        add_actions(open);
        GtkBox *contents = GTK_BOX(open->dialog.contents);
        gtk_box_append(contents, bt_target_bar_new(target));
        add_list(open);
        gtk_box_append(contents, bt_recordings_panel_new(workspace, &open->dialog));
        g_signal_connect_swapped(target, "changed", G_CALLBACK(update), open);
        update(open);
    }
    gtk_window_present(workspace->open_dialog->window);
}

void bt_open_dialog_open_named(struct bt_workspace *workspace, const char *name)
{
    BtCaptureItem *item = bt_capture_list_find(workspace->target->captures, name);
    if (item && !workspace->target->address) {
        bt_open_file(workspace, item->path, NULL);
        return;
    }
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_object_unref);
    if (item)
        g_ptr_array_add(found, g_object_ref(item));
    bt_open_dialog_show(workspace);
    if (found->len)
        bt_fetch_captures(workspace->open_dialog, workspace->target, found, open_fetched);
}
