/* A table on standard output, fitted to the terminal. In a pipe nothing is cut or left out.
 *
 *     BT_AUTO_GRID grid = {.columns = columns, .column_count = BT_COUNT_OF(columns)};
 *     bt_grid_add(&grid, "%s", name);   (cell by cell, row after row)
 *     bt_grid_print(&grid);
 *
 * A column whose cells are all empty is left out.
 */
#pragma once

#include "analyzer/cli/terminal.h"

struct bt_grid_column {
    const char *title;
    size_t least_width; /* other columns go before it is cut below this; 0: never cut */
    bool is_number;     /* aligned to the right */
    bool keeps_end;     /* cut from the front, as suits a path */
    unsigned drop_rank; /* when space is short, the highest rank goes first; 0 always stays */
    enum bt_style style;
};

struct bt_grid_cell {
    char *text;
    size_t width;
    enum bt_style style;
};

struct bt_grid {
    const struct bt_grid_column *columns;
    size_t column_count;
    BT_ARRAY(struct bt_grid_cell) cells;
};

void bt_grid_deinit(struct bt_grid *grid);
#define BT_AUTO_GRID BT_CLEANUP(bt_grid_deinit) struct bt_grid

/* Appends the next cell, made printable. */
void bt_grid_add(struct bt_grid *grid, const char *format, ...) BT_PRINTF(2, 3);
void bt_grid_add_text(struct bt_grid *grid, const char *text);
/* Of the cell that was added last, in place of its column's. */
void bt_grid_set_style(struct bt_grid *grid, enum bt_style style);

/* Prints nothing when there are no rows. */
void bt_grid_print(const struct bt_grid *grid);
