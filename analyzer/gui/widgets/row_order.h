/* Which of a table's rows are shown, and in what order: sorting, filtering and a tree's folds.
 *
 * The work is done in short steps, so that a table of a million rows does not stop the window.
 * `shown` changes only in the last of them.
 */
#pragma once

#include "analyzer/gui/widgets/cell.h"
#include "analyzer/model/trunks.h"

/* No more rows than these are handled in one step, but for a merge of two sorted runs. */
#define BT_ROWS_IN_A_STEP 4096

/* Fills a zeroed cell. Column 0 is what a filter looks at. */
typedef void bt_fill_cell(void *owner, size_t row, size_t column, struct bt_cell *cell);

/* In the order in which they are passed. */
enum bt_order_stage {
    BT_ORDER_SORTING,
    BT_ORDER_MERGING,
    BT_ORDER_FILTERING,
    BT_ORDER_READY,
};

struct bt_row_order {
    bt_fill_cell *fill;
    void *owner;
    size_t count;
    const struct bt_node *nodes; /* NULL for a plain list; else a row is a node's index */
    bool is_sorted;
    size_t sort_column;
    bool is_reversed; /* the natural order has figures falling and texts rising */
    /* Keeps the rows whose name holds it, in any ASCII case; in a tree, with their ancestors
     * expanded. Never NULL, and owned by the order. */
    char *filter;
    double open_share; /* without a filter, the branches that hold this much start expanded */
    uint32_t lead;     /* as in struct bt_trunk_source, as is the next, which starts expanded */
    struct bt_blamed_path path;

    bt_ids shown; /* rows, by position */
    BT_ARRAY(bool) expanded;
    struct bt_trunks trunks; /* none while there is a filter */
    enum bt_order_stage stage;

    size_t done;                       /* rows, in this stage or this round of merges */
    size_t run;                        /* how many keys in a row are in order */
    BT_ARRAY(struct bt_sort_key) keys; /* of a list: every row */
    BT_ARRAY(bool) passes;             /* by row: the filter lets it through */
};

void bt_row_order_deinit(struct bt_row_order *order);

/* Goes back to BT_ORDER_SORTING for other rows or another sorting, or to BT_ORDER_FILTERING. */
void bt_row_order_restart(struct bt_row_order *order, enum bt_order_stage stage);
/* Not once it is ready. */
void bt_row_order_step(struct bt_row_order *order);

/* Expanding a closed fold opens it. */
void bt_row_order_set_expanded(struct bt_row_order *order, uint32_t node, bool expanded);
void bt_row_order_toggle_trunks(struct bt_row_order *order);
