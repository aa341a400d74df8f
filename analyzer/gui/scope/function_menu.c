#include "analyzer/gui/scope/function_menu.h"

static void add_request(GMenu *menu, const char *label, const char *action, unsigned wanted)
{
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target(item, action, "u", wanted);
    g_menu_append_item(menu, item);
}

void bt_function_menu_add(GMenu *menu, const BtScope *scope, const char *action)
{
    add_request(menu, "Show C_allers and Callees", action, BT_WANTS_CALLERS);
    add_request(menu, "Show _Source", action, BT_WANTS_SOURCE);
    add_request(menu, "Show _Instructions", action, BT_WANTS_INSTRUCTIONS);
    if (!scope->capture->info.untimed)
        add_request(menu, "_Find in Timeline", action, BT_WANTS_OCCURRENCES);
    add_request(menu, "_Time in the Next Launch", action, BT_WANTS_TIMING);
}
