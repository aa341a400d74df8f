/* The inside of a BtTableView, for the files that it is made of. */
#pragma once

#include "analyzer/gui/widgets/positions.h"
#include "analyzer/gui/widgets/table_view.h"

struct bt_shown_column {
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
    const struct bt_report_column *fold_column;
    char *fold_title; /* of the cell that was filled last, as is the next */
    char *fold_tooltip;
    guint ordering;    /* an idle source, while the order is not ready */
    size_t wanted_row; /* to select once it is */
    bool wants_scrolling;

    GtkWidget *view;
    GtkWidget *hint;
    BtPositions *positions;
    GtkSingleSelection *selection;
    struct bt_shown_column *columns;
    size_t column_count;
    int character_width;
    GHashTable *cells;
    bool is_updating;
    guint scroll_target; /* a position to centre once the rows have heights */
    guint scroll_tick;
};

static inline bool bt_table_holds_figures(const BtTableView *table, size_t column)
{
    return table->type->columns[column].column->kind < BT_VALUE_FLAG;
}

/* table_view.c */
bt_cell_source bt_table_fill_cell;
void bt_table_redraw_cells(BtTableView *table);
/* After `order.shown` has changed. */
void bt_table_show_order(BtTableView *table);

/* table_sorting.c */
void bt_table_add_sorting(BtTableView *table);
/* `selected_row` may be SIZE_MAX. */
void bt_table_reorder(BtTableView *table, enum bt_order_stage from, size_t selected_row);
void bt_table_sort_by(BtTableView *table, size_t column, bool is_reversed);

/* table_selection.c */
void bt_table_watch_selection(BtTableView *table);
bool bt_table_get_selected_row(BtTableView *table, uint32_t *row);
void bt_table_point_at_selected(BtTableView *table, unsigned wanted);
GtkAdjustment *bt_table_adjustment(BtTableView *table);
void bt_table_stop_scrolling(BtTableView *table);
gboolean bt_table_move_focus(GtkWidget *widget, GtkDirectionType direction);
gboolean bt_table_grab_focus(GtkWidget *widget);

/* table_input.c */
void bt_table_add_input(BtTableView *table);
void bt_table_install_actions(GtkWidgetClass *widget);
/* False for a position that is no row of a tree. */
bool bt_table_set_expanded(BtTableView *table, guint position, bool expanded);
