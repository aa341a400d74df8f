/* One cell of a table: a text or a figure, with a bar, a swatch or a tree's expander.
 *
 * GTK keeps some 200 rows of widgets alive, however few are in sight. So a cell holds nothing: it
 * asks for its contents when it is drawn, and is drawn only while it can be seen.
 */
#pragma once

#include "analyzer/gui/widgets/palette.h"
#include "analyzer/model/columns.h"
#include "analyzer/model/costs.h"

enum bt_figure {
    BT_FIGURE_NONE,
    BT_FIGURE_WEIGHT, /* in the table's metric */
    BT_FIGURE_DURATION,
    BT_FIGURE_COUNT,
    BT_FIGURE_NUMBER, /* an id or a line, without separators */
    BT_FIGURE_PERCENT,
    BT_FIGURE_RATIO,
    BT_FIGURE_RATE, /* a ratio that is read as a percentage */
};

/* How figures are written. */
struct bt_notation {
    const struct bt_capture *capture;
    uint32_t metric;
    int64_t unit;    /* of times, in ns; 0 for whichever suits each */
    bool is_percent; /* weights are shares of a whole, not in the metric */
};

struct bt_shown bt_show_figure(const struct bt_notation *notation, enum bt_figure figure,
                               double number);

/* Texts may be any bytes. */
struct bt_cell {
    const char *text; /* when there is no figure */
    uint32_t line;    /* written as `text:line` */
    const char *note; /* dim, behind the text */
    const char *tooltip;
    enum bt_figure figure;
    double number;
    bool is_signed;
    bool is_unsure;     /* a ratio: it is followed by a question mark */
    bool sorts_by_size; /* whatever its sign */
    enum bt_colour bar; /* with a bar, the share is written too */
    double share;       /* 1 is the whole */
    enum bt_colour swatch;
    bool is_dim;
    bool is_bold;
    bool is_blamed; /* the function that a hitch is put down to */
    bool is_code;
    bool is_at_end; /* a text that stands in for a figure */
    /* Set by the table. */
    const struct bt_notation *notation;
    uint32_t depth; /* from 1 in a tree */
    enum {
        BT_LEAF,
        BT_COLLAPSED,
        BT_EXPANDED,
        BT_FOLDED
    } branch;
};

/* Fills a cell with what a column holds for a row. Bars are shares of `whole`, if that is above 0.
 */
void bt_cell_read(struct bt_cell *cell, const struct bt_report_column *column,
                  const struct bt_capture *capture, const void *row, double whole);
/* The same for a cost that stands for a function, whose name gets the colour of its kind of code.
 */
void bt_cell_read_function(struct bt_cell *cell, const struct bt_report_column *column,
                           const struct bt_profile *profile, const struct bt_cost *cost,
                           double whole);
/* A dash when it is not known. */
void bt_cell_set_figure(struct bt_cell *cell, enum bt_figure figure, double number, bool is_known);

/* What is written in it, printable. Free with g_free. */
char *bt_cell_text(const struct bt_cell *cell);

#define BT_TYPE_CELL_VIEW (bt_cell_view_get_type())
G_DECLARE_FINAL_TYPE(BtCellView, bt_cell_view, BT, CELL_VIEW, GtkWidget)

/* Fills a zeroed cell, or leaves it for a position that is not there. */
typedef void bt_cell_source(GtkWidget *table, guint position, size_t column, struct bt_cell *cell);

GtkWidget *bt_cell_view_new(GtkWidget *table, bt_cell_source *source, GtkListItem *item,
                            size_t column);
guint bt_cell_view_position(BtCellView *view);
/* Whether `x` is on the expander of a branch. */
bool bt_cell_view_is_expander(BtCellView *view, double x);
/* For after scrolling: draws it if it was left out before. */
void bt_cell_view_catch_up(BtCellView *view);
