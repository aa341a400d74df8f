#include "analyzer/gui/widgets/table_view.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/positions.h"

#include <math.h>

#define CELL_PADDING 16
/* Rows come heaviest first, so these hold the longest figures. */
#define MEASURED_ROWS 2000
/* How long rows are sorted and filtered before the window gets a turn. */
#define ORDERING_TURN (20 * G_TIME_SPAN_MILLISECOND)
#define OUT_OF_DATE_OPACITY 0.45

struct column {
    BtTableView *table;
    size_t index;
    GtkColumnViewColumn *widget;
    int width;
};

struct _BtTableView {
    GtkWidget parent;
    const struct bt_table_type *type;
    struct bt_row_order order;
    struct bt_notation notation;
    guint ordering;    /* an idle source, while the order is not ready */
    size_t wanted_row; /* to select once it is */
    bool wants_scrolling;

    GtkWidget *view;
    GtkWidget *hint;
    BtPositions *positions;
    GtkSingleSelection *selection;
    struct column *columns;
    size_t column_count;
    int character_width;
    GHashTable *cells;
    bool is_updating;
    guint scroll_target; /* a position to centre once the rows have heights */
    guint scroll_tick;
};

G_DEFINE_FINAL_TYPE(BtTableView, bt_table_view, GTK_TYPE_WIDGET)

static bool holds_figures(const BtTableView *table, size_t column)
{
    return table->type->columns[column].column->kind < BT_VALUE_FLAG;
}

/* ---- Cells. ---- */

static void fill_cell(GtkWidget *widget, guint position, size_t column, struct bt_cell *cell)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    const struct bt_row_order *order = &table->order;
    if (position >= order->shown.count)
        return;
    uint32_t row = order->shown.items[position];
    order->fill(order->owner, row, column, cell);
    cell->notation = &table->notation;
    if (!order->nodes || column)
        return;
    cell->depth = order->nodes[row].depth;
    if (order->nodes[row].end > row + 1)
        cell->branch = order->expanded.items[row] ? BT_EXPANDED : BT_COLLAPSED;
}

static void set_up_cell(struct column *column, GtkListItem *item)
{
    GtkWidget *cell = bt_cell_view_new(GTK_WIDGET(column->table), fill_cell, item, column->index);
    gtk_list_item_set_child(item, cell);
}

static void bind_cell(struct column *column, GtkListItem *item)
{
    g_hash_table_add(column->table->cells, gtk_list_item_get_child(item));
    gtk_widget_queue_draw(gtk_list_item_get_child(item));
}

static void unbind_cell(struct column *column, GtkListItem *item)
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

static void redraw_cells(BtTableView *table)
{
    GHashTableIter cells;
    g_hash_table_iter_init(&cells, table->cells);
    for (gpointer cell; g_hash_table_iter_next(&cells, &cell, NULL);)
        gtk_widget_queue_draw(cell);
}

static void show_order(BtTableView *table)
{
    bool had_focus = bt_release_focus(table->view);
    bt_positions_set_count(table->positions, (guint)table->order.shown.count);
    if (had_focus)
        gtk_widget_grab_focus(GTK_WIDGET(table));
    redraw_cells(table);
    gtk_widget_set_visible(table->hint, !table->order.shown.count);
    bt_label_show(table->hint, table->order.count && *table->order.filter
                                   ? "Nothing matches the filter"
                                   : "None");
}

/* ---- Selection. ---- */

static bool get_selected_row(BtTableView *table, uint32_t *row)
{
    guint position = gtk_single_selection_get_selected(table->selection);
    if (position >= table->order.shown.count)
        return false;
    *row = table->order.shown.items[position];
    return true;
}

static void point_at_selected(BtTableView *table, unsigned wanted)
{
    uint32_t row;
    if (!table->is_updating && table->type->point_at && get_selected_row(table, &row))
        table->type->point_at(table->order.owner, row, wanted);
}

static void on_selected(BtTableView *table)
{
    point_at_selected(table, 0);
}

static void on_activated(BtTableView *table, guint position)
{
    gtk_single_selection_set_selected(table->selection, position);
    point_at_selected(table, table->type->wanted_by_activation);
}

static GtkAdjustment *adjustment_of(BtTableView *table)
{
    return gtk_scrollable_get_vadjustment(GTK_SCROLLABLE(table->view));
}

static double row_height(BtTableView *table)
{
    return fmax(gtk_adjustment_get_upper(adjustment_of(table)) /
                    fmax((double)table->order.shown.count, 1),
                1);
}

static gboolean centre_target(GtkWidget *widget, G_GNUC_UNUSED GdkFrameClock *clock,
                              G_GNUC_UNUSED gpointer data)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    table->scroll_tick = 0;
    if (gtk_widget_get_focus_child(widget))
        gtk_widget_grab_focus(widget);
    GtkAdjustment *adjustment = adjustment_of(table);
    double height = row_height(table), half = gtk_adjustment_get_page_size(adjustment) / 2;
    gtk_adjustment_set_value(adjustment, (int)(table->scroll_target - half / height + 1) * height);
    return G_SOURCE_REMOVE;
}

/* Rows are laid out after the tick of the frame that first shows them, so this waits for that. */
static gboolean scroll_to_target(GtkWidget *widget, G_GNUC_UNUSED GdkFrameClock *clock,
                                 gpointer has_waited)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    if (!has_waited) {
        table->scroll_tick = gtk_widget_add_tick_callback(widget, scroll_to_target, table, NULL);
        return G_SOURCE_REMOVE;
    }
    table->scroll_tick = 0;
    GtkAdjustment *adjustment = adjustment_of(table);
    double page = gtk_adjustment_get_page_size(adjustment);
    double height = row_height(table);
    double top = table->scroll_target * height, now = gtk_adjustment_get_value(adjustment);
    if (!gtk_widget_get_mapped(widget) || (top >= now && top + height <= now + page))
        return G_SOURCE_REMOVE;
    /* Setting the adjustment to a row that has no widget yet would leave the list blank. */
    gtk_widget_activate_action(gtk_widget_get_last_child(table->view), "list.scroll-to-item", "u",
                               table->scroll_target);
    table->scroll_tick = gtk_widget_add_tick_callback(widget, centre_target, NULL, NULL);
    return G_SOURCE_REMOVE;
}

static void stop_scrolling(BtTableView *table)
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
    table->is_updating = true;
    gtk_single_selection_set_selected(table->selection,
                                      is_shown ? position : GTK_INVALID_LIST_POSITION);
    table->is_updating = false;
    if (is_shown && gtk_widget_get_focus_child(GTK_WIDGET(table)))
        gtk_widget_grab_focus(GTK_WIDGET(table));
    if (!is_shown || !scrolls_there)
        return;
    table->scroll_target = position;
    stop_scrolling(table);
    table->scroll_tick =
        gtk_widget_add_tick_callback(GTK_WIDGET(table), scroll_to_target, NULL, NULL);
}

/* ---- Rows and their order. ---- */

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
    show_order(table);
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

static void reorder(BtTableView *table, enum bt_order_stage from, size_t selected_row)
{
    stop_scrolling(table);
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
    redraw_cells(table);
}

/* Figures in a small unit are long, and a figure that is cut is a wrong one. */
static void fit_column(BtTableView *table, struct column *column)
{
    struct bt_cell widest = {0};
    for (size_t row = 0; row < MIN(table->order.count, MEASURED_ROWS); row++) {
        struct bt_cell cell = {0};
        table->order.fill(table->order.owner, row, column->index, &cell);
        if (cell.figure && fabs(cell.number) >= fabs(widest.number))
            widest = cell;
    }
    widest.notation = &table->notation;
    widest.share = 1;
    g_autofree char *text = bt_cell_text(&widest);
    int characters =
        MAX(table->type->columns[column->index].characters, (int)g_utf8_strlen(text, -1));
    int width = characters * table->character_width + CELL_PADDING;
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
    if (!rows.are_same)
        order->shown.count = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct bt_table_column *layout = &table->type->columns[i];
        if (!layout->title && rows.notation.capture)
            gtk_column_view_column_set_title(
                table->columns[i].widget,
                bt_column_title(layout->column, rows.notation.capture, rows.notation.metric));
        if (holds_figures(table, i))
            fit_column(table, &table->columns[i]);
    }
    if (keeps_order)
        redraw_cells(table);
    else
        reorder(table, rows.are_same ? BT_ORDER_FILTERING : BT_ORDER_SORTING, SIZE_MAX);
}

/* GTK 4.8 does not say which column sorts, or which way. So each column's sorter notes that it
 * was asked, and answers with the natural direction. */
static int note_sort_column(G_GNUC_UNUSED gconstpointer a, G_GNUC_UNUSED gconstpointer b,
                            gpointer data)
{
    struct column *column = data;
    column->table->order.sort_column = column->index;
    return holds_figures(column->table, column->index) ? 1 : -1;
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
    reorder(table, BT_ORDER_SORTING, get_selected_row(table, &row) ? row : SIZE_MAX);
}

static void sort_by(BtTableView *table, size_t column, bool is_reversed)
{
    bool rises = holds_figures(table, column) == is_reversed;
    gtk_column_view_sort_by_column(GTK_COLUMN_VIEW(table->view), table->columns[column].widget,
                                   rises ? GTK_SORT_ASCENDING : GTK_SORT_DESCENDING);
}

static bool set_expanded(BtTableView *table, guint position, bool expanded)
{
    if (!table->order.nodes || position >= table->order.shown.count)
        return false;
    gtk_single_selection_set_selected(table->selection, position);
    bt_row_order_set_expanded(&table->order, table->order.shown.items[position], expanded);
    show_order(table);
    return true;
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

/* ---- The menu, the pointer and keys. ---- */

static void open_menu(BtTableView *table, double x, double y)
{
    g_autoptr(GMenu) menu = g_menu_new();
    g_autoptr(GMenu) sorting = g_menu_new();
    uint32_t row;
    if (get_selected_row(table, &row)) {
        if (table->type->point_at)
            table->type->add_to_menu(table->order.owner, row, menu, "table.want");
        g_menu_append(menu, "_Copy Row", "table.copy");
    }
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
        fill_cell(GTK_WIDGET(table), gtk_single_selection_get_selected(table->selection), i, &cell);
        g_autofree char *text = bt_cell_text(&cell);
        if (gtk_column_view_column_get_visible(table->columns[i].widget))
            g_string_append_printf(line, "%s%s", i ? "\t" : "", text);
    }
    gdk_clipboard_set_text(gtk_widget_get_clipboard(GTK_WIDGET(table)), line->str);
}

static void run_action(GtkWidget *widget, const char *action, GVariant *argument)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    guint32 number = argument ? g_variant_get_uint32(argument) : 0;
    if (g_str_equal(action, "table.want"))
        point_at_selected(table, number);
    else if (g_str_equal(action, "table.sort"))
        sort_by(table, number, table->order.sort_column == number && !table->order.is_reversed);
    else if (g_str_equal(action, "table.copy"))
        copy_row(table);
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
        set_expanded(table, position,
                     !table->order.expanded.items[table->order.shown.items[position]]);
    } else {
        return;
    }
    gtk_gesture_set_state(GTK_GESTURE(gesture), GTK_EVENT_SEQUENCE_CLAIMED);
}

static gboolean on_key(BtTableView *table, guint key)
{
    return (key == GDK_KEY_Left || key == GDK_KEY_Right) &&
           set_expanded(table, gtk_single_selection_get_selected(table->selection),
                        key == GDK_KEY_Right);
}

/* ---- Construction. ---- */

static void add_column(BtTableView *table, size_t index)
{
    const struct bt_table_column *layout = &table->type->columns[index];
    struct column *column = &table->columns[index];
    bool grows = layout->column->kind == BT_VALUE_NAME || layout->column->kind == BT_VALUE_LOCATION;
    GtkListItemFactory *factory = gtk_signal_list_item_factory_new();
    g_object_connect(factory, "swapped-signal::setup", set_up_cell, column, "swapped-signal::bind",
                     bind_cell, column, "swapped-signal::unbind", unbind_cell, column, NULL);
    *column = (struct column){
        table, index,
        gtk_column_view_column_new(layout->title ? layout->title : layout->column->title, factory),
        layout->characters * table->character_width + CELL_PADDING};
    g_object_set(column->widget, "resizable", TRUE, "expand", grows, "fixed-width", column->width,
                 NULL);
    if (table->type->can_sort) {
        g_autoptr(GtkSorter) sorter =
            GTK_SORTER(gtk_custom_sorter_new(note_sort_column, column, NULL));
        gtk_column_view_column_set_sorter(column->widget, sorter);
    }
    gtk_column_view_append_column(GTK_COLUMN_VIEW(table->view), column->widget);
    g_object_unref(column->widget);

    /* Titles stand over their figures, at the right. GTK has no property for it. */
    GtkWidget *title = gtk_widget_get_last_child(gtk_widget_get_first_child(table->view));
    if (holds_figures(table, index) && title && gtk_widget_get_first_child(title))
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
    g_signal_connect_object(gtk_column_view_get_sorter(GTK_COLUMN_VIEW(table->view)), "changed",
                            G_CALLBACK(on_sorter_changed), table, G_CONNECT_SWAPPED);
    if (table->type->can_sort)
        sort_by(table, table->type->first_sorted_by, false);
}

static void add_controllers(BtTableView *table)
{
    GtkEventController *click = bt_control(GTK_WIDGET(table), gtk_gesture_click_new());
    gtk_gesture_single_set_button(GTK_GESTURE_SINGLE(click), 0);
    gtk_event_controller_set_propagation_phase(click, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_pressed), table);
    GtkEventController *keys = bt_control(table->view, gtk_event_controller_key_new());
    gtk_event_controller_set_propagation_phase(keys, GTK_PHASE_CAPTURE);
    g_signal_connect_swapped(keys, "key-pressed", G_CALLBACK(on_key), table);
    g_signal_connect_swapped(table->view, "activate", G_CALLBACK(on_activated), table);
    g_signal_connect_swapped(table->selection, "notify::selected", G_CALLBACK(on_selected), table);
    g_object_connect(adjustment_of(table), "swapped-object-signal::changed", on_scrolled, table,
                     "swapped-object-signal::value-changed", on_scrolled, table, NULL);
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
    add_controllers(table);
    return table;
}

/* Tab leaves the table. Within GTK's own list, it would visit every row. */
static gboolean move_focus(GtkWidget *widget, GtkDirectionType direction)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    if (!gtk_widget_get_focus_child(widget))
        return gtk_widget_grab_focus(widget);
    return direction != GTK_DIR_TAB_FORWARD && direction != GTK_DIR_TAB_BACKWARD &&
           gtk_widget_child_focus(table->view, direction);
}

/* Goes to the selected row, or else to the first in sight. */
static gboolean grab_focus(GtkWidget *widget)
{
    BtTableView *table = BT_TABLE_VIEW(widget);
    guint wanted = gtk_single_selection_get_selected(table->selection);
    if (wanted == GTK_INVALID_LIST_POSITION)
        wanted = (guint)ceil(gtk_adjustment_get_value(adjustment_of(table)) / row_height(table));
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
    G_OBJECT_CLASS(bt_table_view_parent_class)->finalize(object);
}

static void bt_table_view_class_init(BtTableViewClass *class)
{
    GtkWidgetClass *widget = GTK_WIDGET_CLASS(class);
    G_OBJECT_CLASS(class)->dispose = dispose;
    G_OBJECT_CLASS(class)->finalize = finalize;
    widget->focus = move_focus;
    widget->grab_focus = grab_focus;
    gtk_widget_class_set_layout_manager_type(widget, GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(widget, "tableview");
    gtk_widget_class_install_action(widget, "table.want", "u", run_action);
    gtk_widget_class_install_action(widget, "table.sort", "u", run_action);
    gtk_widget_class_install_action(widget, "table.copy", NULL, run_action);
    gtk_widget_class_install_action(widget, "table.menu", NULL, run_action);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_c, GDK_CONTROL_MASK, "table.copy", NULL);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_Menu, 0, "table.menu", NULL);
    gtk_widget_class_add_binding_action(widget, GDK_KEY_F10, GDK_SHIFT_MASK, "table.menu", NULL);
}

static void bt_table_view_init(G_GNUC_UNUSED BtTableView *table)
{
}
