/* Puts a table's rows in order, in turns with the window, and sorts by a clicked column. */
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/table_parts.h"

/* How long rows are sorted and filtered before the window gets a turn. */
#define ORDERING_TURN (20 * G_TIME_SPAN_MILLISECOND)
#define OUT_OF_DATE_OPACITY 0.45

/* Returns whether the order is ready. That of a few rows always is. */
static bool work_on_order(struct bt_row_order *order)
{
    gint64 deadline = g_get_monotonic_time() + ORDERING_TURN;
    do
        bt_row_order_step(order);
    while (order->stage != BT_ORDER_READY &&
           (order->count <= BT_ROWS_IN_A_STEP || g_get_monotonic_time() < deadline));
    return order->stage == BT_ORDER_READY;
}

static void show_new_order(BtTableView *table)
{
    gtk_widget_set_opacity(table->view, 1);
    bt_table_view_select(table, SIZE_MAX, false);
    bt_table_show_order(table);
    bt_table_view_select(table, table->wanted_row, table->wants_scrolling);
    /* The adjustment can be set only among rows that have been laid out. */
    if (table->order.shown.count)
        gtk_widget_activate_action(gtk_widget_get_last_child(table->view), "list.scroll-to-item",
                                   "u", 0);
}

static gboolean go_on_ordering(gpointer data)
{
    BtTableView *table = data;
    /* The rows of a closed tab are gone, even while something holds on to its widgets. */
    bool is_open = gtk_widget_get_root(data);
    if (is_open && !work_on_order(&table->order))
        return G_SOURCE_CONTINUE;
    table->ordering = 0;
    if (is_open)
        show_new_order(table);
    return G_SOURCE_REMOVE;
}

void bt_table_reorder(BtTableView *table, enum bt_order_stage from, size_t selected_row)
{
    bt_table_stop_scrolling(table);
    g_clear_handle_id(&table->ordering, g_source_remove);
    table->wanted_row = selected_row;
    table->wants_scrolling = false;
    bt_row_order_restart(&table->order, from);
    if (work_on_order(&table->order)) {
        show_new_order(table);
        return;
    }
    table->ordering = g_idle_add(go_on_ordering, table);
    gtk_widget_set_opacity(table->view, OUT_OF_DATE_OPACITY);
    gtk_widget_set_visible(table->hint, !table->order.shown.count);
    bt_label_show(table->hint, "Putting the rows in order…");
    bt_table_redraw_cells(table);
}

/* GTK 4.8 does not say which column sorts, or which way. So each column's sorter notes that it
 * was asked, and answers with the natural direction. */
static int note_sort_column(G_GNUC_UNUSED gconstpointer a, G_GNUC_UNUSED gconstpointer b,
                            gpointer data)
{
    struct bt_shown_column *column = data;
    column->table->order.sort_column = column->index;
    return bt_table_holds_figures(column->table, column->index) ? 1 : -1;
}

static void on_sorter_changed(BtTableView *table)
{
    size_t column_before = table->order.sort_column;
    GtkSorter *sorter = gtk_column_view_get_sorter(GTK_COLUMN_VIEW(table->view));
    GtkOrdering answer = gtk_sorter_compare(sorter, table, table->view);
    table->order.is_sorted = answer != GTK_ORDERING_EQUAL;
    table->order.is_reversed = answer == GTK_ORDERING_LARGER;
    /* A first click on a column of figures would put the smallest on top. */
    if (table->order.is_reversed && table->order.sort_column != column_before) {
        gtk_column_view_sort_by_column(GTK_COLUMN_VIEW(table->view),
                                       table->columns[table->order.sort_column].widget,
                                       GTK_SORT_DESCENDING);
        return;
    }
    uint32_t row;
    bt_table_reorder(table, BT_ORDER_SORTING,
                     bt_table_get_selected_row(table, &row) ? row : SIZE_MAX);
}

void bt_table_sort_by(BtTableView *table, size_t column, bool is_reversed)
{
    bool rises = bt_table_holds_figures(table, column) == is_reversed;
    gtk_column_view_sort_by_column(GTK_COLUMN_VIEW(table->view), table->columns[column].widget,
                                   rises ? GTK_SORT_ASCENDING : GTK_SORT_DESCENDING);
}

void bt_table_add_sorting(BtTableView *table)
{
    if (!table->type->can_sort)
        return;
    for (size_t i = 0; i < table->column_count; i++) {
        g_autoptr(GtkSorter) sorter =
            GTK_SORTER(gtk_custom_sorter_new(note_sort_column, &table->columns[i], NULL));
        gtk_column_view_column_set_sorter(table->columns[i].widget, sorter);
    }
    g_signal_connect_object(gtk_column_view_get_sorter(GTK_COLUMN_VIEW(table->view)), "changed",
                            G_CALLBACK(on_sorter_changed), table, G_CONNECT_SWAPPED);
    bt_table_sort_by(table, table->type->first_sorted_by, false);
}
