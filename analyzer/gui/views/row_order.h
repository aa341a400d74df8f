/* Which of a table's rows are shown, and in what order: sorting, filtering and a tree's folds. */
#pragma once

#include "analyzer/gui/views/cell.h"
#include "analyzer/model/tree.h"

/* Fills a zeroed cell. Column 0 is what a filter looks at. */
typedef void bt_fill_cell(void *owner, size_t row, size_t column, struct bt_cell *cell);

struct bt_row_order {
    bt_fill_cell *fill;
    void *owner;
    size_t count;
    const struct bt_node *nodes; /* NULL for a plain list; else a row is a node's index */
    bool is_sorted;
    size_t sort_column;
    bool is_reversed; /* the natural order has figures falling and texts rising */

    bt_ids shown;          /* rows, by position */
    bt_ids sorted;         /* of a list: every row */
    BT_ARRAY(bool) passes; /* by row: the filter lets it through */
    BT_ARRAY(bool) expanded;
};

void bt_row_order_deinit(struct bt_row_order *order);

/* After a change of the rows or of the sorting. Follow it with bt_row_order_filter. */
void bt_row_order_sort(struct bt_row_order *order);
/* Keeps the rows whose name holds the text, in any ASCII case. In a tree, their ancestors are kept
 * and expanded; without a text, the branches that hold at least `open_share` of the whole are. */
void bt_row_order_filter(struct bt_row_order *order, const char *text, double open_share);
void bt_row_order_set_expanded(struct bt_row_order *order, uint32_t node, bool expanded);
