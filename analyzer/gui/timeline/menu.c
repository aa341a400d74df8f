/* The menu of the function or zone under the pointer; from the keyboard, of the last one chosen. */
#include "analyzer/gui/timeline/menu.h"

#include "analyzer/gui/scope/function_menu.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/timeline/pointed.h"

static void want(BtTimeline *timeline, GVariant *wanted)
{
    bt_scope_announce(timeline->scope, g_variant_get_uint32(wanted));
}

static void pop_up(BtTimeline *timeline, double x, double y)
{
    g_autoptr(GSimpleAction) action = g_simple_action_new("want", G_VARIANT_TYPE_UINT32);
    g_signal_connect_object(action, "activate", G_CALLBACK(want), timeline, G_CONNECT_SWAPPED);
    g_autoptr(GSimpleActionGroup) actions = g_simple_action_group_new();
    g_action_map_add_action(G_ACTION_MAP(actions), G_ACTION(action));
    gtk_widget_insert_action_group(timeline->canvas, "function", G_ACTION_GROUP(actions));
    g_autoptr(GMenu) menu = g_menu_new();
    bt_function_menu_add(menu, timeline->scope, timeline->scope->place.function, "function.want");
    bt_menu_pop_up(timeline->canvas, G_MENU_MODEL(menu), x, y);
}

void bt_timeline_open_menu_at(BtTimeline *timeline, double x, double y)
{
    BT_AUTO_POINTED pointed = bt_timeline_pointed_at(timeline, x, y);
    if (!pointed.place.has_function)
        return;
    bt_scope_point_at(timeline->scope, pointed.place, 0);
    pop_up(timeline, x, y);
}

void bt_timeline_open_menu(BtTimeline *timeline, G_GNUC_UNUSED int direction)
{
    if (timeline->scope->place.has_function)
        pop_up(timeline, timeline->header_width, timeline->rows.line);
}
