#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/table_parts.h"

#include <math.h>

#define CELL_PADDING 16
#define NAMES_IN_FOLD 2
#define LONGEST_BINARY 18
/* Rows come heaviest first, so these hold the longest figures; the last has the longest line
 * number. */
#define MEASURED_ROWS 2000

G_DEFINE_FINAL_TYPE(BtTableView, bt_table_view, GTK_TYPE_WIDGET)

/* ---- Cells. ---- */

static void name_fold(BtTableView *table, const struct bt_fold *fold, struct bt_cell *cell)
{
    free(table->fold_title);
    free(table->fold_tooltip);
    table->fold_title = bt_fold_title(&table->order.trunks, fold, NAMES_IN_FOLD);
    table->fold_tooltip = bt_fold_title(&table->order.trunks, fold, BT_MOST_FOLDED_NAMES);
    *cell = (struct bt_cell){table->fold_title, .tooltip = table->fold_tooltip, .is_dim = true,
                             .branch = BT_FOLDED};
}

void bt_table_fill_cell(GtkWidget *widget, guint position, size_t column, struct bt_cell *cell)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    const struct bt_row_order *order = &table->order;
    if (position >= order->shown.count)
        return;
    uint32_t row = order->shown.items[position];
    const struct bt_fold *fold = bt_trunks_fold_at(&order->trunks, row);
    if (fold && !column)
        name_fold(table, fold, cell);
    else if (!fold || table->type->columns[column].column == table->fold_column)
        order->fill(order->owner, row, column, cell);
    cell->notation = &table->notation;
    if (!order->nodes || column)
        return;
    cell->depth = order->nodes[row].depth - bt_trunks_rows_saved(&order->trunks, row);
    if (fold)
        return;
    cell->is_bold = bt_blamed_path_has(order->path, row, order->nodes[row].end);
    cell->is_blamed = row == order->path.blamed && order->path.is_guilty;
    if (order->nodes[row].end > row + 1)
        cell->branch = order->expanded.items[row] ? BT_EXPANDED : BT_COLLAPSED;
}

static void set_up_cell(struct bt_shown_column *column, GtkListItem *item)
{
    GtkWidget *cell =
        bt_cell_view_new(GTK_WIDGET(column->table), bt_table_fill_cell, item, column->index);
    gtk_list_item_set_child(item, cell);
}

static void bind_cell(struct bt_shown_column *column, GtkListItem *item)
{
    g_hash_table_add(column->table->cells, gtk_list_item_get_child(item));
    gtk_widget_queue_draw(gtk_list_item_get_child(item));
}

static void unbind_cell(struct bt_shown_column *column, GtkListItem *item)
{
    g_hash_table_remove(column->table->cells, gtk_list_item_get_child(item));
}

static void on_scrolled(BtTableView *table)
{
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, table->cells);
    for (gpointer cell; g_hash_table_iter_next(&cells, &cell, NULL);)
        bt_cell_view_catch_up(cell);
}

void bt_table_redraw_cells(BtTableView *table)
{
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, table->cells);
    for (gpointer cell; g_hash_table_iter_next(&cells, &cell, NULL);)
        gtk_widget_queue_draw(cell);
}

void bt_table_show_order(BtTableView *table)
{
    bool had_focus = bt_release_focus(table->view);
    bt_positions_set_count(table->positions, (guint)table->order.shown.count);
    if (had_focus)
        gtk_widget_grab_focus(GTK_WIDGET(table));
    bt_table_redraw_cells(table);
    gtk_widget_set_visible(table->hint, !table->order.shown.count);
    bt_label_show(table->hint, table->order.count && *table->order.filter
                                   ? "Nothing matches the filter"
                                   : "None");
}

/* ---- Rows and columns. ---- */

static int longest_binary(BtTableView *table, const struct bt_shown_column *column)
{
    size_t longest = 0;
    for (size_t row = 0; row < MIN(table->order.count, MEASURED_ROWS); row++) {
        struct bt_cell cell = {0};
        table->order.fill(table->order.owner, row, column->index, &cell);
        longest = MAX(longest, cell.text ? strlen(cell.text) : 0);
    }
    return (int)MIN(longest, LONGEST_BINARY);
}

/* Figures in a small unit are long, and a figure that is cut is a wrong one. */
static int longest_figure(BtTableView *table, const struct bt_shown_column *column)
{
    struct bt_cell widest = {0};
    for (size_t i = 0; i < MIN(table->order.count, MEASURED_ROWS); i++) {
        size_t row = i + 1 < MEASURED_ROWS ? i : table->order.count - 1;
        struct bt_cell cell = {0};
        table->order.fill(table->order.owner, row, column->index, &cell);
        if (cell.figure && fabs(cell.number) >= fabs(widest.number))
            widest = cell;
    }
    widest.notation = &table->notation;
    widest.share = 1;
    g_autofree char *text = bt_cell_text(&widest);
    return (int)g_utf8_strlen(text, -1);
}

static void fit_column(BtTableView *table, struct bt_shown_column *column, int characters)
{
    characters = MAX(characters, table->type->columns[column->index].characters);
    int width = characters * table->character_width + characters / 2 + CELL_PADDING;
    if (width != column->width && gtk_column_view_column_get_visible(column->widget))
        gtk_column_view_column_set_fixed_width(column->widget, width);
    column->width = width;
}

void bt_table_view_set_rows(BtTableView *table, struct bt_table_rows rows)
{
    struct bt_row_order *order = &table->order;
    const char *filter = rows.filter ? rows.filter : "";
    bool keeps_order = rows.are_same && g_str_equal(filter, order->filter);
    table->notation = rows.notation;
    bt_replace_text(&order->filter, filter);
    order->count = rows.count;
    order->nodes = rows.nodes;
    order->open_share = rows.open_share;
    order->lead = rows.lead;
    order->path = rows.path;
    table->fold_column = rows.fold_column;
    if (!rows.are_same)
        order->shown.count = order->trunks.folds.count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bt_table_column *layout = &table->type->columns[i];
        if (!layout->title && rows.notation.capture)
            gtk_column_view_column_set_title(
                table->columns[i].widget,
                bt_column_title(layout->column, rows.notation.capture, rows.notation.metric));
        if (bt_table_holds_figures(table, i))
            fit_column(table, &table->columns[i], longest_figure(table, &table->columns[i]));
        else if (layout->column->kind == BT_VALUE_BINARY)
            fit_column(table, &table->columns[i], longest_binary(table, &table->columns[i]));
    }
    if (keeps_order)
        bt_table_redraw_cells(table);
    else
        bt_table_reorder(table, rows.are_same ? BT_ORDER_FILTERING : BT_ORDER_SORTING, SIZE_MAX);
}

void bt_table_view_show_column(BtTableView *table, const struct bt_report_column *column,
                               bool is_shown)
{
    for (size_t i = 0; i < table->column_count; i++) {
        GtkColumnViewColumn *widget = table->columns[i].widget;
        /* GTK 4.8 keeps room for the fixed width of a hidden column. */
        if (table->type->columns[i].column == column &&
            gtk_column_view_column_get_visible(widget) != is_shown)
            g_object_set(widget, "visible", is_shown, "fixed-width",
                         is_shown ? table->columns[i].width : 0, NULL);
    }
}

/* ---- Construction. ---- */

static void add_column(BtTableView *table, size_t index)
{
    const struct bt_table_column *layout = &table->type->columns[index];
    struct bt_shown_column *column = &table->columns[index];
    bool grows = layout->column->kind == BT_VALUE_NAME || layout->column->kind == BT_VALUE_LOCATION;
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_object_connect(factory, "swapped-signal::setup", set_up_cell, column, "swapped-signal::bind",
                     bind_cell, column, "swapped-signal::unbind", unbind_cell, column, NULL);
    *column = (struct bt_shown_column){
        table, index,
        gtk_column_view_column_new(layout->title ? layout->title : layout->column->title, factory),
        layout->characters * table->character_width + CELL_PADDING};
    g_object_set(column->widget, "resizable", TRUE, "expand", grows, "fixed-width", column->width,
                 NULL);
    gtk_column_view_append_column(GTK_COLUMN_VIEW(table->view), column->widget);
    g_object_unref(column->widget);

    /* Titles stand over their figures, at the right. GTK has no property for it. */
    GtkWidget *title = gtk_widget_get_last_child(gtk_widget_get_first_child(table->view));
    if (bt_table_holds_figures(table, index) && title && gtk_widget_get_first_child(title))
        gtk_widget_set_halign(gtk_widget_get_first_child(title), GTK_ALIGN_END);
}

static void add_columns(BtTableView *table)
{
    while (table->type->columns[table->column_count].column)
        table->column_count++;
    table->columns = bt_allocate(table->column_count, sizeof *table->columns);
    g_autoptr(PangoLayout) digits = gtk_widget_create_pango_layout(table->view, "0");
    pango_layout_get_pixel_size(digits, &table->character_width, NULL);
    for (size_t index = 0; index < table->column_count; index++)
        add_column(table, index);
}

BtTableView *bt_table_view_new(const struct bt_table_type *type, void *owner)
{
    BtTableView *table = g_object_new(BT_TYPE_TABLE_VIEW, "name", type->name, "hexpand", TRUE,
                                      "vexpand", TRUE, NULL);
    table->type = type;
    table->order =
        (struct bt_row_order){.fill = type->fill, .owner = owner, .filter = bt_copy_text("")};
    table->cells = g_hash_table_new(NULL, NULL);
    table->positions = g_object_new(BT_TYPE_POSITIONS, NULL);
    table->selection = gtk_single_selection_new(G_LIST_MODEL(table->positions));
    g_object_set(table->selection, "autoselect", FALSE, "can-unselect", TRUE, NULL);
    table->view = gtk_column_view_new(GTK_SELECTION_MODEL(table->selection));
    gtk_column_view_set_reorderable(GTK_COLUMN_VIEW(table->view), FALSE);
    gtk_widget_set_parent(g_object_new(GTK_TYPE_SCROLLED_WINDOW, "child", table->view, NULL),
                          GTK_WIDGET(table));
    table->hint = bt_label_new(NULL, "dim-label");
    g_object_set(table->hint, "halign", GTK_ALIGN_CENTER, "valign", GTK_ALIGN_CENTER, "can-target",
                 FALSE, NULL);
    gtk_widget_set_parent(table->hint, GTK_WIDGET(table));
    add_columns(table);
    bt_table_add_sorting(table);
    bt_table_watch_selection(table);
    bt_table_add_input(table);
    g_object_connect(bt_table_adjustment(table), "swapped-object-signal::changed", on_scrolled,
                     table, "swapped-object-signal::value-changed", on_scrolled, table, NULL);
    return table;
}

static void dispose(GObject *object)
{
    BtTableView *table = BT_TABLE_VIEW(object);
    table->is_updating = true;
    table->order.shown.count = 0;
    g_clear_handle_id(&table->ordering, g_source_remove);
    if (table->view)
        g_signal_handlers_disconnect_by_data(
            gtk_column_view_get_sorter(GTK_COLUMN_VIEW(table->view)), table);
    table->view = NULL;
    bt_unparent_children(GTK_WIDGET(table));
    G_OBJECT_CLASS(bt_table_view_parent_class)->dispose(object);
}

static void finalize(GObject *object)
{
    BtTableView *table = BT_TABLE_VIEW(object);
    bt_row_order_deinit(&table->order);
    g_hash_table_unref(table->cells);
    free(table->columns);
    free(table->fold_title);
    free(table->fold_tooltip);
    G_OBJECT_CLASS(bt_table_view_parent_class)->finalize(object);
}

static void bt_table_view_class_init(BtTableViewClass *class)
{
    GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget->focus = bt_table_move_focus;
    widget->grab_focus = bt_table_grab_focus;
    gtk_widget_class_set_layout_manager_type(widget, GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(widget, "tableview");
    bt_table_install_actions(widget);
}

static void bt_table_view_init(G_GNUC_UNUSED BtTableView *table)
{
}
