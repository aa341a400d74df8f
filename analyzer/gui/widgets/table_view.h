/* The table of every view: a list or a tree, with sorting, a filter, and a menu on each row. */
#pragma once

#include "analyzer/gui/widgets/row_order.h"

#define BT_TYPE_TABLE_VIEW (bt_table_view_get_type())
G_DECLARE_FINAL_TYPE(BtTableView, bt_table_view, BT, TABLE_VIEW, GtkWidget)

struct bt_table_column {
    const struct bt_report_column *column;
    int characters;    /* its least width; names and locations grow with the table */
    const char *title; /* in place of the column's own */
};

struct bt_table_type {
    const char *name;
    const struct bt_table_column *columns; /* end with a NULL column */
    bt_fill_cell *fill;
    bool can_sort;
    size_t first_sorted_by;
    /* Optional, for rows that stand for code. `wanted` is 0 when a row is only selected, and else a
     * request of scope.h. */
    void (*point_at)(void *owner, size_t row, unsigned wanted);
    unsigned wanted_by_activation;
    /* With `point_at`: adds the items that activate `action` with such a request. */
    void (*add_to_menu)(void *owner, size_t row, GMenu *menu, const char *action);
};

/* `type` must be static. */
BtTableView *bt_table_view_new(const struct bt_table_type *type, void *owner);

struct bt_table_rows {
    size_t count;
    const struct bt_node *nodes; /* for a tree; they must last until the next call */
    double open_share;           /* as in struct bt_row_order, as are the next two */
    uint32_t lead;
    struct bt_blamed_path path;                 /* its names are bold */
    const struct bt_report_column *fold_column; /* the one figure that is true of a whole fold */
    struct bt_notation notation;
    const char *filter; /* may be NULL */
    bool are_same;      /* as at the last call, but for the notation and the filter */
};

/* Keeps the sorting. Other rows or another filter unselect, and scroll to the top. Very many rows
 * appear a moment later. */
void bt_table_view_set_rows(BtTableView *table, struct bt_table_rows rows);

void bt_table_view_show_column(BtTableView *table, const struct bt_report_column *column,
                               bool is_shown);

/* Does not call `point_at`. A row that is not shown selects nothing. */
void bt_table_view_select(BtTableView *table, size_t row, bool scrolls_there);
