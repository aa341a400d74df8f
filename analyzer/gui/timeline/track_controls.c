#include "analyzer/gui/timeline/track_controls.h"

#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/timeline/arranging.h"
#include "analyzer/gui/timeline/navigation.h"
#include "analyzer/gui/widgets/controls.h"

#define MOST_HIDDEN_LISTED 12
#define LONGEST_TITLE 40
#define FILTER_CHARACTERS 12
/* With fewer, the filter takes room in the toolbar only while it is used. */
#define MANY_THREADS 16

enum track_item {
    PIN,
    UNPIN,
    HIDE,
    MOVE_UP,
    MOVE_DOWN,
    FILTER,
    FOLD_ALL,
    UNFOLD_ALL,
    RESET,
    SHOW_HIDDEN,
};

static const struct {
    const char *label;
    const char *key; /* as views/keys.c binds it; may be NULL */
    bt_timeline_command *command;
    int direction;
} items[] = {
    [PIN] = {"_Pin to the Top", "p", bt_timeline_pin_track, 0},
    [UNPIN] = {"Un_pin", "p", bt_timeline_pin_track, 0},
    [HIDE] = {"_Hide", "Delete", bt_timeline_hide_track, 0},
    [MOVE_UP] = {"Move _Up", "<Control>Up", bt_timeline_move_track, -1},
    [MOVE_DOWN] = {"Move _Down", "<Control>Down", bt_timeline_move_track, 1},
    [FILTER] = {"_Filter by Name…", "slash", bt_timeline_begin_filter, 0},
    [FOLD_ALL] = {"F_old All", "<Shift>Return", bt_timeline_fold_all, 1},
    [UNFOLD_ALL] = {"U_nfold All", NULL, bt_timeline_fold_all, -1},
    [RESET] = {"_Reset the Tracks", NULL, bt_timeline_reset_tracks, 0},
    [SHOW_HIDDEN] = {"Sho_w All Hidden", "u", bt_timeline_show_hidden, 0},
};

static void run_item(BtTimeline *timeline, GVariant *item)
{
    guint32 index = g_variant_get_uint32(item);
    items[index].command(timeline, items[index].direction);
}

static void show_lane(BtTimeline *timeline, GVariant *lane)
{
    bt_timeline_reveal_lane(timeline, g_variant_get_uint32(lane), 0);
}

static void add_item(GMenu *menu, const char *label, const char *action, size_t target,
                     const char *key)
{
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target(item, action, "u", (guint32)target);
    if (key)
        g_menu_item_set_attribute(item, "accel", "s", key);
    g_menu_append_item(menu, item);
}

static void add_items(GMenu *menu, enum track_item first, enum track_item last)
{
    for (size_t i = first; i <= last; i++)
        add_item(menu, items[i].label, "tracks.run", i, items[i].key);
}

/* The menu keeps the section. */
static GMenu *add_section(GMenu *menu, const char *label)
{
    g_autoptr(GMenu) section = g_menu_new();
    g_menu_append_section(menu, label, G_MENU_MODEL(section));
    return section;
}

static GString *short_title(const BtTimeline *timeline, size_t lane)
{
    const char *title = timeline->lanes->lanes.items[lane].title;
    if (g_utf8_strlen(title, -1) <= LONGEST_TITLE)
        return g_string_new(title);
    GString *text = g_string_new_len(title, g_utf8_offset_to_pointer(title, LONGEST_TITLE) - title);
    return g_string_append(text, "…");
}

/* Those that were hidden last. */
static void add_hidden(const BtTimeline *timeline, GMenu *section)
{
    const bt_lane_list *hidden = &timeline->rows.arrangement.hidden;
    add_items(section, SHOW_HIDDEN, SHOW_HIDDEN);
    for (size_t i = 0; i < MIN(hidden->count, MOST_HIDDEN_LISTED); i++) {
        size_t lane = hidden->items[hidden->count - 1 - i];
        g_autoptr(GString) label = g_string_prepend(short_title(timeline, lane), "Show ");
        /* A single one would mark a mnemonic. */
        g_string_replace(label, "_", "__", 0);
        add_item(section, label->str, "tracks.show", lane, NULL);
    }
}

void bt_timeline_add_track_menu(BtTimeline *timeline, GMenu *menu)
{
    const struct bt_arrangement *arrangement = &timeline->rows.arrangement;
    const struct bt_lane_row *row = bt_timeline_current_row(timeline);
    if (row) {
        size_t owner = bt_lane_owner(timeline->lanes, row->lane);
        g_autoptr(GString) title = short_title(timeline, owner);
        GMenu *section = add_section(menu, title->str);
        enum track_item pin = arrangement->states[owner].is_pinned ? UNPIN : PIN;
        add_items(section, pin, pin);
        add_items(section, HIDE, MOVE_DOWN);
    }
    add_items(add_section(menu, NULL), FILTER, RESET);
    if (arrangement->hidden.count)
        add_hidden(timeline, add_section(menu, NULL));
}

static void fill_button_menu(GtkMenuButton *button, gpointer timeline)
{
    g_autoptr(GMenu) menu = g_menu_new();
    bt_timeline_add_track_menu(timeline, menu);
    gtk_menu_button_set_menu_model(button, G_MENU_MODEL(menu));
    gtk_widget_set_halign(GTK_WIDGET(gtk_menu_button_get_popover(button)), GTK_ALIGN_START);
    gtk_popover_set_has_arrow(gtk_menu_button_get_popover(button), FALSE);
}

static void add_action(GSimpleActionGroup *group, const char *name, GCallback callback,
                       BtTimeline *timeline)
{
    g_autoptr(GSimpleAction) action = g_simple_action_new(name, G_VARIANT_TYPE_UINT32);
    g_signal_connect_object(action, "activate", callback, timeline, G_CONNECT_SWAPPED);
    g_action_map_add_action(G_ACTION_MAP(group), G_ACTION(action));
}

/* ---- The filter. ---- */

static bool has_many_threads(const struct bt_lanes *lanes)
{
    size_t count = 0;
    bt_array_for_each(lane, &lanes->lanes)
        count += lane->kind == BT_LANE_THREAD;
    return count >= MANY_THREADS;
}

/* The first match. */
static size_t apply_filter(BtTimeline *timeline)
{
    const char *text = gtk_editable_get_text(GTK_EDITABLE(timeline->track_filter));
    struct bt_rows *rows = &timeline->rows;
    const struct bt_lane_row *current = bt_timeline_current_row(timeline);
    bool keeps_cursor = !*text && current && current->lane == timeline->cursor;
    size_t match = bt_arrangement_filter(&rows->arrangement, text);
    bt_rows_lay_out(rows);
    gtk_adjustment_set_value(timeline->down, 0);
    if (keeps_cursor)
        bt_timeline_reveal_lane(timeline, timeline->cursor, 0);
    else
        bt_timeline_refresh(timeline);
    return match;
}

/* The entry reports a change only after a pause, by when Return may have applied it. */
static void on_filter_changed(BtTimeline *timeline)
{
    const char *text = gtk_editable_get_text(GTK_EDITABLE(timeline->track_filter));
    if (timeline->lanes && g_strcmp0(text, timeline->rows.arrangement.filter) != 0)
        apply_filter(timeline);
}

static void go_to_match(BtTimeline *timeline)
{
    size_t match = apply_filter(timeline);
    if (match == BT_NO_LANE)
        return;
    bt_timeline_reveal_lane(timeline, match, 0);
    gtk_widget_grab_focus(timeline->canvas);
}

static void end_filter(BtTimeline *timeline)
{
    gtk_editable_set_text(GTK_EDITABLE(timeline->track_filter), "");
    gtk_widget_grab_focus(timeline->canvas);
    gtk_widget_set_visible(timeline->track_filter, has_many_threads(timeline->lanes));
}

void bt_timeline_begin_filter(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (!timeline->lanes)
        return;
    gtk_widget_set_visible(timeline->track_filter, TRUE);
    gtk_widget_grab_focus(timeline->track_filter);
    gtk_editable_select_region(GTK_EDITABLE(timeline->track_filter), 0, -1);
}

/* ---- The toolbar. ---- */

/* A hitch's threads stay up while ranges in and around it are selected. */
static void on_scope_changed(BtTimeline *timeline, unsigned changes)
{
    if (!(changes & BT_CHANGED_SELECTION) || !timeline->rows.arrangement.raised.count ||
        bt_scope_has_range(timeline->scope))
        return;
    bt_arrangement_raise(&timeline->rows.arrangement, NULL, 0);
    bt_rows_lay_out(&timeline->rows);
    bt_timeline_refresh(timeline);
}

void bt_timeline_track_controls_add_to(BtTimeline *timeline, GtkWidget *bar)
{
    g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();
    add_action(actions, "run", G_CALLBACK(run_item), timeline);
    add_action(actions, "show", G_CALLBACK(show_lane), timeline);
    gtk_widget_insert_action_group(GTK_WIDGET(timeline), "tracks", G_ACTION_GROUP(actions));

    timeline->track_button = bt_pack(bar, g_object_new(GTK_TYPE_MENU_BUTTON, "name", "tracks",
                                                       "valign", GTK_ALIGN_CENTER, NULL));
    bt_tooltip_set(timeline->track_button, "Pin, Hide, Move and Fold Tracks");
    gtk_menu_button_set_create_popup_func(GTK_MENU_BUTTON(timeline->track_button), fill_button_menu,
                                          timeline, NULL);
    timeline->track_filter =
        bt_pack(bar, bt_search_entry_new("track-filter", "Filter tracks",
                                         G_CALLBACK(on_filter_changed), timeline));
    gtk_editable_set_max_width_chars(GTK_EDITABLE(timeline->track_filter), FILTER_CHARACTERS);
    g_object_connect(timeline->track_filter, "swapped-signal::activate", go_to_match, timeline,
                     "swapped-signal::stop-search", end_filter, timeline, NULL);
    bt_scope_watch(timeline->scope, G_CALLBACK(on_scope_changed), timeline);
    gtk_widget_set_visible(timeline->track_filter, FALSE);
    gtk_widget_set_sensitive(timeline->track_button, FALSE);
    bt_timeline_track_controls_update(timeline);
}

void bt_timeline_track_controls_update(BtTimeline *timeline)
{
    GtkMenuButton *button = GTK_MENU_BUTTON(timeline->track_button);
    size_t hidden = timeline->rows.arrangement.hidden.count;
    g_autofree char *label = hidden ? g_strdup_printf("%zu hidden", hidden) : g_strdup("Tracks");
    if (g_strcmp0(label, gtk_menu_button_get_label(button)) != 0)
        gtk_menu_button_set_label(button, label);
    gtk_menu_button_set_has_frame(button, hidden > 0);
    if (timeline->lanes && !gtk_widget_get_sensitive(timeline->track_button)) {
        gtk_widget_set_sensitive(timeline->track_button, TRUE);
        gtk_widget_set_visible(timeline->track_filter, has_many_threads(timeline->lanes));
    }
}
