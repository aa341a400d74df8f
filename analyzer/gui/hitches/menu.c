/* What can be done with the chosen hitches. */
#include "analyzer/gui/compare/starting.h"
#include "analyzer/gui/hitches/state.h"
#include "analyzer/gui/scope/function_menu.h"
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/model/hitches/report.h"

#define LONGEST_HEADING 48

static void copy(BtHitchesPanel *panel)
{
    const struct bt_open_capture *open = panel->scope->open;
    BT_AUTO_FREE char *text =
        bt_hitches_report(open->capture, open->name, panel->chosen.items, panel->chosen.count);
    gdk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(panel)), text);
}

static void export(BtHitchesPanel *panel)
{
    gtk_widget_activate_action(GTK_WIDGET(panel), "win.export-selection", NULL);
}

static void compare(BtHitchesPanel *panel)
{
    bt_compare_with_typical(GTK_WIDGET(panel), panel->scope->open, &panel->source,
                            panel->chosen.items, panel->chosen.count);
}

static void open_menu(BtHitchesPanel *panel)
{
    GtkWidget *row = bt_hitch_rows_focused(panel) == GTK_INVALID_LIST_POSITION
                         ? NULL
                         : gtk_widget_get_focus_child(panel->rows);
    GtkWidget *beside = row ? row : panel->less_typical;
    bt_hitch_menu_pop_up(panel, beside, gtk_widget_get_width(beside) / 2.0,
                         gtk_widget_get_height(beside));
}

static const struct command {
    const char *action;
    void (*run)(BtHitchesPanel *panel);
    const char *keys;
    const char *label;
} commands[] = {
    {"hitches.copy", copy, "<Control>c", "_Copy for a Bug Report"},
    {"hitches.export", export, NULL, "_Export…"},
    {"hitches.compare", compare, NULL, "Co_mpare with a Typical One"},
    {"hitches.menu", open_menu, "Menu|<Shift>F10", NULL},
};

static void run(GtkWidget *widget, const char *action, G_GNUC_UNUSED GVariant *unused)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(widget);
    for (size_t i = 0; panel->shown && i < G_N_ELEMENTS(commands); i++) {
        if (g_str_equal(action, commands[i].action))
            commands[i].run(panel);
    }
}

static uint32_t shown_function(const BtHitchesPanel *panel)
{
    return bt_folding_function(&panel->scope->folding, panel->shown->place.function);
}

static void want(GtkWidget *widget, G_GNUC_UNUSED const char *action, GVariant *wanted)
{
    BtHitchesPanel *panel = BT_HITCHES_PANEL(widget);
    if (panel->shown)
        bt_scope_point_at(panel->scope, bt_place_of_function(shown_function(panel)),
                          g_variant_get_uint32(wanted));
}

void bt_hitch_menu_install(GtkWidgetClass *class)
{
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        gtk_widget_class_install_action(class, commands[i].action, NULL, run);
        if (!commands[i].keys)
            continue;
        g_autoptr(GtkShortcut) shortcut =
            gtk_shortcut_new(gtk_shortcut_trigger_parse_string(commands[i].keys),
                             gtk_named_action_new(commands[i].action));
        gtk_widget_class_add_shortcut(class, shortcut);
    }
    gtk_widget_class_install_action(class, "hitches.want", "u", want);
}

void bt_hitch_menu_pop_up(BtHitchesPanel *panel, GtkWidget *widget, double x, double y)
{
    if (!panel->shown)
        return;
    g_autoptr(GMenu) menu = g_menu_new();
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        if (commands[i].label)
            g_menu_append(menu, commands[i].label, commands[i].action);
    }
    g_autoptr(GMenu) of_function = g_menu_new();
    uint32_t function = shown_function(panel);
    if (function != BT_FUNCTION_UNKNOWN) {
        g_autofree char *start =
            g_strndup(bt_function_name(panel->scope->capture, function), LONGEST_HEADING);
        g_autofree char *heading = bt_screen_text(start);
        bt_function_menu_add(of_function, panel->scope, function, "hitches.want");
        g_menu_append_section(menu, heading, G_MENU_MODEL(of_function));
    }
    gtk_widget_translate_coordinates(widget, GTK_WIDGET(panel), x, y, &x, &y);
    /* A menu gives the keyboard back only to such a parent. Taking it undoes this. */
    gtk_widget_set_focusable(GTK_WIDGET(panel), TRUE);
    bt_menu_pop_up(GTK_WIDGET(panel), G_MENU_MODEL(menu), x, y);
}
