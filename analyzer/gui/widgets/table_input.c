/* A table's menu, and what the pointer and the keys do to a tree. */
#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/table_parts.h"

bool bt_table_set_expanded(BtTableView *table, guint position, bool expanded)
{
    if (!table->order.nodes || position >= table->order.shown.count)
        return false;
    gtk_single_selection_set_selected(table->selection, position);
    bt_row_order_set_expanded(&table->order, table->order.shown.items[position], expanded);
    bt_table_show_order(table);
    return true;
}

static void open_menu(BtTableView *table, double x, double y)
{
    g_autoptr(GMenu) menu = g_menu_new();
    g_autoptr(GMenu) sorting = g_menu_new();
    const struct bt_trunks *trunks = &table->order.trunks;
    uint32_t row;
    if (bt_table_get_selected_row(table, &row)) {
        if (table->type->point_at && !bt_trunks_fold_at(trunks, row))
            table->type->add_to_menu(table->order.owner, row, menu, "table.want");
        g_menu_append(menu, "_Copy Row", "table.copy");
    }
    if (trunks->folds.count)
        g_menu_append(menu, bt_trunks_any_closed(trunks) ? "_Unfold Trunks" : "F_old Trunks",
                      "table.trunks");
    for (size_t i = 0; i < table->column_count; i++) {
        GtkColumnViewColumn *column = table->columns[i].widget;
        g_autofree char *action = g_strdup_printf("table.sort(uint32 %zu)", i);
        if (gtk_column_view_column_get_visible(column))
            g_menu_append(sorting, gtk_column_view_column_get_title(column), action);
    }
    if (table->type->can_sort)
        g_menu_append_submenu(menu, "Sort _By", G_MENU_MODEL(sorting));
    if (g_menu_model_get_n_items(G_MENU_MODEL(menu)))
        bt_menu_pop_up(GTK_WIDGET(table), G_MENU_MODEL(menu), x, y);
}

static void copy_row(BtTableView *table)
{
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < table->column_count; i++) {
        struct bt_cell cell = {0};
        bt_table_fill_cell(GTK_WIDGET(table), gtk_single_selection_get_selected(table->selection),
                           i, &cell);
        g_autofree char *text = bt_cell_text(&cell);
        if (gtk_column_view_column_get_visible(table->columns[i].widget))
            g_string_append_printf(line, "%s%s", i ? "\t" : "", text);
    }
    gdk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(table)), line->str);
}

static void toggle_trunks(BtTableView *table)
{
    uint32_t row;
    bool has_row = bt_table_get_selected_row(table, &row);
    if (!table->order.trunks.folds.count || table->ordering)
        return;
    bt_row_order_toggle_trunks(&table->order);
    bt_table_view_select(table, SIZE_MAX, false);
    bt_table_show_order(table);
    if (has_row)
        bt_table_view_select(table, bt_trunks_stand_in(&table->order.trunks, row), true);
}

static void run_action(GtkWidget *widget, const char *action, GVariant *argument)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    guint32 number = argument ? g_variant_get_uint32(argument) : 0;
    if (g_str_equal(action, "table.want"))
        bt_table_point_at_selected(table, number);
    else if (g_str_equal(action, "table.sort"))
        bt_table_sort_by(table, number,
                         table->order.sort_column == number && !table->order.is_reversed);
    else if (g_str_equal(action, "table.copy"))
        copy_row(table);
    else if (g_str_equal(action, "table.trunks"))
        toggle_trunks(table);
    else
        open_menu(table, 40, 40);
}

static void on_pressed(BtTableView *table, G_GNUC_UNUSED int presses, double x, double y,
                       GtkGestureSingle *gesture)
{
    GtkWidget *picked = gtk_widget_pick(GTK_WIDGET(table), x, y, GTK_PICK_DEFAULT);
    if (!BT_IS_CELL_VIEW(picked))
        return;
    guint position = bt_cell_view_position(BT_CELL_VIEW(picked));
    double inner_x, inner_y;
    gtk_widget_translate_coordinates(GTK_WIDGET(table), picked, x, y, &inner_x, &inner_y);
    if (gtk_gesture_single_get_current_button(gesture) == GDK_BUTTON_SECONDARY) {
        gtk_single_selection_set_selected(table->selection, position);
        open_menu(table, x, y);
    } else if (bt_cell_view_is_expander(BT_CELL_VIEW(picked), inner_x)) {
        uint32_t row = table->order.shown.items[position];
        bt_table_set_expanded(table, position,
                              !table->order.expanded.items[row] ||
                                  bt_trunks_fold_at(&table->order.trunks, row));
    } else {
        return;
    }
    gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_CLAIMED);
}

static gboolean on_key(BtTableView *table, guint key)
{
    return (key == GDK_KEY_Left || key == GDK_KEY_Right) &&
           bt_table_set_expanded(table, gtk_single_selection_get_selected(table->selection),
                                 key == GDK_KEY_Right);
}

void bt_table_add_input(BtTableView *table)
{
    GtkEventController *click = bt_control(GTK_WIDGET(table), gtk_gesture_click_new());
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), 0);
    gtk_event_controller_set_propagation_phase(click, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_pressed), table);
    GtkEventController *keys = bt_control(table->view, gtk_event_controller_key_new());
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), table);
}

void bt_table_install_actions(GtkWidgetClass *widget)
{
    gtk_widget_class_install_action(widget, "table.want", "u", run_action);
    gtk_widget_class_install_action(widget, "table.sort", "u", run_action);
    gtk_widget_class_install_action(widget, "table.copy", NULL, run_action);
    gtk_widget_class_install_action(widget, "table.trunks", NULL, run_action);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_t, 0, "table.trunks", NULL);
    gtk_widget_class_install_action(widget, "table.menu", NULL, run_action);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_c, GDK_CONTROL_MASK, "table.copy", NULL);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_Menu, 0, "table.menu", NULL);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_F10, GDK_SHIFT_MASK, "table.menu", NULL);
}
