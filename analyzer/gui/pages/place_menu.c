#include "analyzer/gui/pages/place_menu.h"

#include "analyzer/gui/pages/page.h"

static void add_request(GMenu *menu, const char *label, const char *action, unsigned wanted)
{
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target(item, action, "u", wanted);
    g_menu_append_item(menu, item);
}

void bt_place_menu_add(GMenu *menu, GtkWidget *widget, const char *action)
{
    const BtPage *page = BT_PAGE(gtk_widget_get_ancestor(widget, BT_TYPE_PAGE));
    add_request(menu, "Show C_allers and Callees", action, BT_WANTS_CALLERS);
    add_request(menu, "Show _Source", action, BT_WANTS_SOURCE);
    if (!page->scope->capture->info.untimed)
        add_request(menu, "_Find in Timeline", action, BT_WANTS_OCCURRENCES);
}
