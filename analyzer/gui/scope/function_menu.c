#include "analyzer/gui/scope/function_menu.h"

#include "analyzer/gui/support/labels.h"

#define LONGEST_BINARY_NAME 60

static void add_request(GMenu *menu, const char *label, const char *action, unsigned wanted)
{
    g_autoptr(GMenuItem) item = g_menu_item_new(label, NULL);
    g_menu_item_set_action_and_target(item, action, "u", wanted);
    g_menu_append_item(menu, item);
}

char *bt_binary_menu_label(const BtScope *scope, const char *verb, uint32_t binary)
{
    const char *name = bt_function_name(scope->capture, bt_function_of_binary(binary));
    g_autofree char *start = g_strndup(name, LONGEST_BINARY_NAME);
    g_autofree char *shown = bt_screen_text(start);
    GString *label = g_string_new(shown);
    g_string_replace(label, "_", "__", 0);
    g_string_prepend(g_string_prepend_c(label, ' '), verb);
    return g_string_free(label, FALSE);
}

void bt_function_menu_add(GMenu *menu, const BtScope *scope, uint32_t function, const char *action)
{
    bool is_collapsed = bt_function_is_binary(function);
    add_request(menu, "Show C_allers and Callees", action, BT_WANTS_CALLERS);
    if (!is_collapsed) {
        add_request(menu, "Show _Source", action, BT_WANTS_SOURCE);
        add_request(menu, "Show _Instructions", action, BT_WANTS_INSTRUCTIONS);
        if (!scope->capture->info.untimed)
            add_request(menu, "_Find in Timeline", action, BT_WANTS_OCCURRENCES);
        add_request(menu, "_Time in the Next Launch", action, BT_WANTS_TIMING);
    }
    if (!*bt_function_binary(scope->capture, function) || !bt_capture_can_collapse(scope->capture))
        return;
    g_autofree char *label = bt_binary_menu_label(scope, is_collapsed ? "E_xpand" : "Co_llapse",
                                                  bt_function_binary_id(scope->capture, function));
    add_request(menu, label, action, BT_WANTS_COLLAPSING);
}
