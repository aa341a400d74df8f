/* The menu of the function or zone under the pointer, or else of the track. From the keyboard, that
 * of the current track and of the function that was chosen last. */
#include "analyzer/gui/timeline/menu.h"

#include "analyzer/gui/scope/function_menu.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/timeline/pointed.h"
#include "analyzer/gui/timeline/track_controls.h"

static void want(BtTimeline *timeline, GVariant *wanted)
{
    bt_scope_announce(timeline->scope, g_variant_get_uint32(wanted));
}

static void add_function_menu(BtTimeline *timeline, GMenu *menu)
{
    g_autoptr(GSimpleAction) action = g_simple_action_new("want", G_VARIANT_TYPE_UINT32);
    g_signal_connect_object(action, "activate", G_CALLBACK(want), timeline, G_CONNECT_SWAPPED);
    g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();
    g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(action));
    gtk_widget_insert_action_group(timeline->canvas, "function", G_ACTION_GROUP(actions));
    bt_function_menu_add(menu, timeline->scope, timeline->scope->place.function, "function.want");
}

void bt_timeline_open_menu_at(BtTimeline *timeline, double x, double y)
{
    if (!timeline->lanes)
        return;
    BT_AUTO_POINTED pointed = bt_timeline_pointed_at(timeline, x, y);
    const struct bt_lane_row *row = bt_timeline_row_at(timeline, y);
    if (row)
        timeline->cursor = row->lane;
    g_autoptr(GMenu) menu = g_menu_new();
    if (pointed.place.has_function) {
        bt_scope_point_at(timeline->scope, pointed.place, 0);
        add_function_menu(timeline, menu);
    } else {
        bt_timeline_add_track_menu(timeline, menu);
    }
    bt_menu_pop_up(timeline->canvas, G_MENU_MODEL(menu), x, y);
}

void bt_timeline_open_menu(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (!timeline->lanes)
        return;
    g_autoptr(GMenu) menu = g_menu_new();
    g_autoptr(GMenu) tracks = g_menu_new();
    bt_timeline_add_track_menu(timeline, tracks);
    bool has_function = timeline->scope->place.has_function;
    if (has_function) {
        add_function_menu(timeline, menu);
        g_menu_append_submenu(menu, "Trac_ks", G_MENU_MODEL(tracks));
    }
    bt_menu_pop_up(timeline->canvas, G_MENU_MODEL(has_function ? menu : tracks),
                   timeline->header_width, timeline->rows.line);
}
