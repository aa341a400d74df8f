/* The inside of a BtFlameGraph: where its boxes are, and how they are drawn. */
#pragma once

#include "analyzer/gui/widgets/flame_graph.h"

#define BT_NO_FLAME UINT32_MAX

struct _BtFlameGraph {
    GtkWidget parent;
    const struct bt_flame_graph_type *type;
    struct bt_shown (*figure_of)(void *owner, uint32_t node); /* may be NULL */
    void *owner;
    size_t count;
    char *filter;
    uint32_t zoomed;  /* the node that has the whole width */
    uint32_t current; /* the one that keys act on */
    struct bt_trunks trunks;
    bool follows_blamed; /* keeps it in sight, until the user moves */

    GtkWidget *canvas;
    GtkWidget *card;
    GtkWidget *reset;
    GtkWidget *unfold;
    GtkAdjustment *down;
    int line;
    double pointer_x;
    double pointer_y;
};

struct bt_flame_box {
    struct bt_flame flame;
    double x;
    double y;
    double width; /* 0 for a node that the zoom leaves out, or that is too narrow to draw */
};

static inline struct bt_flame bt_flame_at(BtFlameGraph *graph, uint32_t node)
{
    return graph->type->flame_at(graph->owner, node);
}

void bt_flame_find_trunks(BtFlameGraph *graph, struct bt_blamed_path path);
/* These two are for a node that no fold hides. The second does not depend on the scrolling. */
struct bt_flame_box bt_flame_place(BtFlameGraph *graph, uint32_t node);
double bt_flame_top(BtFlameGraph *graph, uint32_t node);
/* Of all that is drawn at this zoom. */
double bt_flame_height(BtFlameGraph *graph);
/* The node at a point, or BT_NO_FLAME. */
uint32_t bt_flame_under(BtFlameGraph *graph, double x, double y);
/* A node's name, or that of the fold in its place. The caller frees it. */
char *bt_flame_title(BtFlameGraph *graph, uint32_t node, uint32_t most_names);

void bt_flame_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data);
