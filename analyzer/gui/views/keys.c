#include "analyzer/gui/views/keys.h"

#include "analyzer/gui/views/capture_view.h"
#include "analyzer/gui/widgets/controls.h"

void bt_keys_turn_to_page(const struct bt_key_targets *targets, int page)
{
    gtk_notebook_set_current_page(targets->notebook, page);
    if (!gtk_widget_grab_focus(gtk_notebook_get_nth_page(targets->notebook, page)))
        gtk_widget_grab_focus(GTK_WIDGET(targets->notebook));
}

static void clear_selection(const struct bt_key_targets *targets, G_GNUC_UNUSED int unused)
{
    bt_scope_clear(targets->scope);
}

static void step_hitch(const struct bt_key_targets *targets, int direction)
{
    if (targets->hitches)
        bt_hitches_panel_step(targets->hitches, direction);
}

static void toggle_hitches(const struct bt_key_targets *targets, G_GNUC_UNUSED int unused)
{
    if (targets->hitches && !bt_hitches_panel_toggle(targets->hitches))
        gtk_widget_grab_focus(bt_timeline_tracks(targets->timeline));
}

static void begin_filter(const struct bt_key_targets *targets, G_GNUC_UNUSED int unused)
{
    if (!gtk_widget_get_sensitive(targets->filter))
        gtk_notebook_set_current_page(targets->notebook, 0);
    gtk_widget_grab_focus(targets->filter);
    gtk_editable_select_region(GTK_EDITABLE(targets->filter), 0, -1);
}

static void begin_search(const struct bt_key_targets *targets, int unused)
{
    if (targets->timeline)
        bt_timeline_begin_search(targets->timeline, unused);
    else
        begin_filter(targets, unused);
}

static void focus_tracks(const struct bt_key_targets *targets, G_GNUC_UNUSED int unused)
{
    if (targets->timeline)
        gtk_widget_grab_focus(bt_timeline_tracks(targets->timeline));
}

static const struct binding {
    const char *trigger; /* as GtkShortcutTrigger reads it */
    bt_timeline_command *on_timeline;
    void (*on_view)(const struct bt_key_targets *targets, int argument);
    int argument;
    bool needs_tracks_focused; /* lists and buttons have their own use for the key */
} bindings[] = {
    {"w", bt_timeline_zoom_smoothly, NULL, 1, false},
    {"s", bt_timeline_zoom_smoothly, NULL, -1, false},
    {"a", bt_timeline_pan, NULL, -1, false},
    {"d", bt_timeline_pan, NULL, 1, false},
    {"plus|equal|KP_Add", bt_timeline_zoom_by_division, NULL, 1, false},
    {"minus|KP_Subtract", bt_timeline_zoom_by_division, NULL, -1, false},
    {"0|KP_0", bt_timeline_show_all, NULL, 0, false},
    {"f", bt_timeline_show_selection, NULL, 0, false},
    {"t", bt_timeline_toggle_trunks, NULL, 0, false},
    {"comma", bt_timeline_step_frame, NULL, -1, false},
    {"period", bt_timeline_step_frame, NULL, 1, false},
    {"F3", bt_timeline_step_occurrence, NULL, 1, false},
    {"<Shift>F3", bt_timeline_step_occurrence, NULL, -1, false},
    {"Left", bt_timeline_pan, NULL, -1, true},
    {"Right", bt_timeline_pan, NULL, 1, true},
    {"Up", bt_timeline_step_track, NULL, -1, true},
    {"Down", bt_timeline_step_track, NULL, 1, true},
    {"Return", bt_timeline_fold_track, NULL, 0, true},
    {"Page_Up", bt_timeline_step_page, NULL, -1, true},
    {"Page_Down", bt_timeline_step_page, NULL, 1, true},
    {"Home", bt_timeline_step_to_end, NULL, -1, true},
    {"End", bt_timeline_step_to_end, NULL, 1, true},
    {"<Shift>Return", bt_timeline_fold_all, NULL, 0, true},
    {"p", bt_timeline_pin_track, NULL, 0, true},
    {"Delete", bt_timeline_hide_track, NULL, 0, true},
    {"<Control>Up", bt_timeline_move_track, NULL, -1, true},
    {"<Control>Down", bt_timeline_move_track, NULL, 1, true},
    {"u", bt_timeline_show_hidden, NULL, 0, false},
    {"slash|KP_Divide", bt_timeline_begin_filter, NULL, 0, false},
    {"space", bt_timeline_choose_thread, NULL, 0, true},
    {"<Shift>F10|Menu", bt_timeline_open_menu, NULL, 0, true},
    {"<Control>a", bt_timeline_select_visible, NULL, 0, true},
    {"<Shift>Left", bt_timeline_move_selection_end, NULL, -1, true},
    {"<Shift>Right", bt_timeline_move_selection_end, NULL, 1, true},
    {"Escape", NULL, clear_selection, 0, false},
    {"h", NULL, step_hitch, 1, false},
    {"<Shift>h", NULL, step_hitch, -1, false},
    {"<Control>f", NULL, begin_search, 0, false},
    {"<Control>l", NULL, begin_filter, 0, false},
    {"<Alt>0", NULL, focus_tracks, 0, false},
    {"<Alt>1", NULL, bt_keys_turn_to_page, 0, false},
    {"<Alt>2", NULL, bt_keys_turn_to_page, 1, false},
    {"<Alt>3", NULL, bt_keys_turn_to_page, 2, false},
    {"<Alt>4", NULL, bt_keys_turn_to_page, 3, false},
    {"<Alt>5", NULL, bt_keys_turn_to_page, 4, false},
    {"<Alt>6", NULL, bt_keys_turn_to_page, 5, false},
    {"<Alt>7", NULL, bt_keys_turn_to_page, 6, false},
    {"<Alt>8", NULL, bt_keys_turn_to_page, 7, false},
    {"<Alt>9", NULL, toggle_hitches, 0, false},
};

const struct bt_view_shortcut bt_capture_view_shortcuts[] = {
    {"Timeline", "w s Wheel", "Zoom in or out at the pointer"},
    {"Timeline", "a d Shift+Wheel", "Pan"},
    {"Timeline", "plus minus", "Zoom by one step of the scale"},
    {"Timeline", "0", "Show the whole capture"},
    {"Timeline", "f", "Zoom to the selection"},
    {"Timeline", "t", "Fold or unfold the stacks' trunks"},
    {"Timeline", "<Control>f", "Find a function or zone"},
    {"Timeline", "F3 <Shift>F3", "Next or previous occurrence"},
    {"Tracks", "Up Down Ctrl+Wheel", "Move among the tracks"},
    {"Tracks", "Page_Up Page_Down", "Move by a page"},
    {"Tracks", "Home End", "First or last track"},
    {"Tracks", "Return <Shift>Return", "Fold or unfold one, or all"},
    {"Tracks", "p", "Pin or unpin the track"},
    {"Tracks", "Delete u", "Hide it; show all hidden"},
    {"Tracks", "<Control>Up <Control>Down", "Move it"},
    {"Tracks", "slash", "Filter the tracks by name"},
    {"Tracks", "<Shift>F10", "Its menu, and the function's"},
    {"Selection", "<Shift>Left <Shift>Right", "Move the end of the range"},
    {"Selection", "<Control>a", "Select what is in sight"},
    {"Selection", "space", "Choose the track's thread"},
    {"Selection", "comma period", "Previous or next frame"},
    {"Selection", "Escape", "Clear the selection"},
    {"Hitches", "h <Shift>h", "Next or previous hitch"},
    {"Hitches", "<Alt>9", "Go to the list, or hide it"},
    {"Hitches", "<Shift>Up <Shift>Down", "Choose several"},
    {"Hitches", "Left Right", "Fold or unfold a cause"},
    {"Hitches", "<Alt>g <Alt>b <Alt>y", "Group, budget, minus typical"},
    {"Hitches", "<Control>c", "Copy for a bug report"},
    {"Hitches", "<Shift>F10", "Export or compare"},
    {"Views", "<Alt>0", "Go to the timeline"},
    {"Views", "Alt+1…8", "Go to a view"},
    {"Views", "<Control>l", "Filter by name"},
    {"Views", "<Alt>m <Alt>u", "Choose the metric or the unit"},
    {"Views", "<Alt>k", "Hide inlined frames; collapse a library"},
    {"Views", "t", "Unfold or fold the tree's trunks"},
    {"Views", "Left Right", "Fold or unfold a call"},
    {"Views", "Return", "Follow a row; zoom to a box"},
    {"Views", "<Shift>F10", "A function's menu; sorting"},
    {"Views", "<Alt>n", "Next hottest instruction"},
    {"Views", "Escape", "Zoom out of the flame graph"},
    {"Views", "<Control>c", "Copy the row"},
    {0},
};

static gboolean run(GtkWidget *widget, G_GNUC_UNUSED GVariant *unused, gpointer data)
{
    const struct binding *binding = data;
    const struct bt_key_targets *targets = g_object_get_data(G_OBJECT(widget), "key-targets");
    if (binding->on_view)
        binding->on_view(targets, binding->argument);
    else
        binding->on_timeline(targets->timeline, binding->argument);
    return TRUE;
}

static GtkShortcutController *add_controller(GtkWidget *widget,
                                             const struct bt_key_targets *targets)
{
    g_object_set_data(G_OBJECT(widget), "key-targets", (gpointer)targets);
    return bt_control(widget, gtk_shortcut_controller_new());
}

void bt_keys_attach(GtkWidget *view, const struct bt_key_targets *targets)
{
    GtkShortcutController *anywhere = add_controller(view, targets);
    gtk_shortcut_controller_set_scope(anywhere, GTK_SHORTCUT_SCOPE_MANAGED);
    GtkShortcutController *on_tracks =
        targets->timeline ? add_controller(bt_timeline_tracks(targets->timeline), targets) : NULL;
    for (const struct binding *binding = bindings; binding < bindings + G_N_ELEMENTS(bindings);
         binding++) {
        if (binding->on_timeline && !targets->timeline)
            continue;
        gtk_shortcut_controller_add_shortcut(
            binding->needs_tracks_focused ? on_tracks : anywhere,
            gtk_shortcut_new(gtk_shortcut_trigger_parse_string(binding->trigger),
                             gtk_callback_action_new(run, (gpointer)binding, NULL)));
    }
}
