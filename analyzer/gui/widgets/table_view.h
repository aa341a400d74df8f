/* The table of every view: a list or a tree, with sorting, a filter, and a menu on each row. */
#pragma once

#include "analyzer/gui/widgets/row_order.h"

#define BT_TYPE_TABLE_VIEW (bt_table_view_get_type())
G_DECLARE_FINAL_TYPE(BtTableView, bt_table_view, BT, TABLE_VIEW, GtkWidget)

enum bt_column_kind {
    BT_OF_FIGURES,
    BT_OF_TEXT,
    BT_OF_LONG_TEXT, /* it grows with the table */
};

struct bt_table_column {
    const char *title;
    int characters; /* its least width */
    enum bt_column_kind kind;
};

struct bt_table_type {
    const char *name;
    const struct bt_table_column *columns; /* end with a NULL title */
    bt_fill_cell *fill;
    bool can_sort;
    size_t first_sorted_by;
    /* Optional, for rows that stand for code. `wanted` is 0 when a row is only selected, and else a
     * request of scope.h. */
    void (*point_at)(void *owner, size_t row, unsigned wanted);
    unsigned wanted_by_activation;
};

/* `type` must be static. */
BtTableView *bt_table_view_new(const struct bt_table_type *type, void *owner);

struct bt_table_rows {
    size_t count;
    const struct bt_node *nodes; /* for a tree; they must last until the next call */
    double open_share;           /* as in struct bt_row_order */
    struct bt_notation notation;
    const char *filter; /* may be NULL */
    bool are_same;      /* as at the last call, but for the notation and the filter */
};

/* Keeps the sorting. Other rows or another filter unselect, and scroll to the top. Very many rows
 * appear a moment later. */
void bt_table_view_set_rows(BtTableView *table, struct bt_table_rows rows);

/* A NULL title hides the column. */
void bt_table_view_set_title(BtTableView *table, size_t column, const char *title);

/* Does not call `point_at`. A row that is not shown selects nothing. */
void bt_table_view_select(BtTableView *table, size_t row, bool scrolls_there);
