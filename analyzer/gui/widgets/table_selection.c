/* A table's selected row: scrolling to it, and giving it the keyboard. */
#include "analyzer/gui/widgets/table_parts.h"

#include <math.h>

bool bt_table_get_selected_row(BtTableView *table, uint32_t *row)
{
    guint position = gtk_single_selection_get_selected(table->selection);
    if (position >= table->order.shown.count)
        return false;
    *row = table->order.shown.items[position];
    return true;
}

void bt_table_point_at_selected(BtTableView *table, unsigned wanted)
{
    uint32_t row;
    if (!table->is_updating && table->type->point_at && bt_table_get_selected_row(table, &row) &&
        !bt_trunks_fold_at(&table->order.trunks, row))
        table->type->point_at(table->order.owner, row, wanted);
}

static void on_selected(BtTableView *table)
{
    bt_table_point_at_selected(table, 0);
}

static void on_activated(BtTableView *table, guint position)
{
    gtk_single_selection_set_selected(table->selection, position);
    uint32_t row;
    if (bt_table_get_selected_row(table, &row) && bt_trunks_fold_at(&table->order.trunks, row))
        bt_table_set_expanded(table, position, true);
    else
        bt_table_point_at_selected(table, table->type->wanted_by_activation);
}

GtkAdjustment *bt_table_adjustment(BtTableView *table)
{
    return gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(table->view));
}

static double row_height(BtTableView *table)
{
    return fmax(gtk_adjustment_get_upper(bt_table_adjustment(table)) /
                    fmax((double)table->order.shown.count, 1),
                1);
}

static gboolean focus_target(GtkWidget *widget, G_GNUC_UNUSED GdkFrameClock *clock,
                             G_GNUC_UNUSED gpointer data)
{
    BT_TABLE_VIEW(widget)->scroll_tick = 0;
    if (gtk_widget_get_focus_child(widget))
        gtk_widget_grab_focus(widget);
    return G_SOURCE_REMOVE;
}

/* Rows are laid out after the tick of the frame that first shows them, so this waits for that. */
static gboolean scroll_to_target(GtkWidget *widget, G_GNUC_UNUSED GdkFrameClock *clock,
                                 gpointer has_waited)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    GtkAdjustment *adjustment = bt_table_adjustment(table);
    double page = gtk_adjustment_get_page_size(adjustment), height = row_height(table);
    if (!has_waited) {
        table->scroll_tick = gtk_widget_add_tick_callback(widget, scroll_to_target, table, NULL);
        return G_SOURCE_REMOVE;
    }
    /* After a jump, setting the adjustment makes GTK 4.8 show other rows, or none. So the target is
     * centred by asking for the row that then lies at the far edge. */
    guint target = table->scroll_target, reach = (guint)fmax((page / height - 1) / 2, 0);
    bool goes_down = (target + 0.5) * height > gtk_adjustment_get_value(adjustment) + page / 2;
    guint edge = goes_down ? MIN(target + reach, (guint)table->order.shown.count - 1)
                           : target - MIN(target, reach);
    gtk_widget_activate_action(gtk_widget_get_last_child(table->view), "list.scroll-to-item", "u",
                               edge);
    table->scroll_tick = gtk_widget_add_tick_callback(widget, focus_target, NULL, NULL);
    return G_SOURCE_REMOVE;
}

void bt_table_stop_scrolling(BtTableView *table)
{
    if (table->scroll_tick)
        gtk_widget_remove_tick_callback(GTK_WIDGET(table), table->scroll_tick);
    table->scroll_tick = 0;
}

void bt_table_view_select(BtTableView *table, size_t row, bool scrolls_there)
{
    if (table->ordering) {
        table->wanted_row = row;
        table->wants_scrolling = scrolls_there;
        return;
    }
    guint position = 0;
    while (position < table->order.shown.count && table->order.shown.items[position] != row)
        position++;
    bool is_shown = position < table->order.shown.count;
    /* A row that the user has just chosen stays under the pointer. */
    bool stays = position == gtk_single_selection_get_selected(table->selection) &&
                 gtk_widget_get_focus_child(GTK_WIDGET(table));
    table->is_updating = true;
    gtk_single_selection_set_selected(table->selection,
                                      is_shown ? position : GTK_INVALID_LIST_POSITION);
    table->is_updating = false;
    if (is_shown && gtk_widget_get_focus_child(GTK_WIDGET(table)))
        gtk_widget_grab_focus(GTK_WIDGET(table));
    if (!is_shown || !scrolls_there || stays)
        return;
    table->scroll_target = position;
    bt_table_stop_scrolling(table);
    table->scroll_tick =
        gtk_widget_add_tick_callback(GTK_WIDGET(table), scroll_to_target, NULL, NULL);
}

/* Tab leaves the table. Within GTK's own list, it would visit every row. */
gboolean bt_table_move_focus(GtkWidget *widget, GtkDirectionType direction)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    if (!gtk_widget_get_focus_child(widget))
        return gtk_widget_grab_focus(widget);
    return direction != GTK_DIR_TAB_FORWARD && direction != GTK_DIR_TAB_BACKWARD &&
           gtk_widget_child_focus(table->view, direction);
}

/* Goes to the selected row, or else to the first in sight. */
gboolean bt_table_grab_focus(GtkWidget *widget)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    guint wanted = gtk_single_selection_get_selected(table->selection);
    if (wanted == GTK_INVALID_LIST_POSITION)
        wanted =
            (guint)ceil(gtk_adjustment_get_value(bt_table_adjustment(table)) / row_height(table));
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, table->cells);
    for (gpointer cell; g_hash_table_iter_next(&cells, &cell, NULL);) {
        GtkWidget *row = gtk_widget_get_parent(gtk_widget_get_parent(cell));
        if (bt_cell_view_position(cell) == wanted)
            return gtk_widget_grab_focus(row);
    }
    return table->order.shown.count && !gtk_widget_get_focus_child(widget) &&
           gtk_widget_child_focus(table->view, GTK_DIR_TAB_FORWARD);
}

void bt_table_watch_selection(BtTableView *table)
{
    g_signal_connect_swapped(table->view, "activate", G_CALLBACK(on_activated), table);
    g_signal_connect_swapped(table->selection, "notify::selected", G_CALLBACK(on_selected), table);
}
