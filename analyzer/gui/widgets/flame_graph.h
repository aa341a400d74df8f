/* A zoomable flame graph, with its roots on top as in the timeline. It draws any tree that is laid
 * out as struct bt_tree is, and folds its trunks. */
#pragma once

#include "analyzer/gui/widgets/palette.h"
#include "analyzer/model/trunks.h"

#define BT_TYPE_FLAME_GRAPH (bt_flame_graph_get_type())
G_DECLARE_FINAL_TYPE(BtFlameGraph, bt_flame_graph, BT, FLAME_GRAPH, GtkWidget)

struct bt_flame {
    const char *name; /* any bytes */
    uint32_t parent;
    uint32_t end;
    uint32_t depth;
    double offset;
    double width;
};

struct bt_flame_graph_type {
    const char *name;
    const enum bt_colour *legend;
    struct bt_flame (*flame_at)(void *owner, uint32_t node);
    GdkRGBA (*colour_of)(void *owner, uint32_t node);
    /* Appends the lines of a node's hover card. */
    void (*describe)(void *owner, uint32_t node, GString *lines);
    /* Optional, as in struct bt_table_type. */
    void (*point_at)(void *owner, size_t node, unsigned wanted);
    void (*add_to_menu)(void *owner, size_t node, GMenu *menu, const char *action);
};

/* `type` must be static. */
BtFlameGraph *bt_flame_graph_new(const struct bt_flame_graph_type *type, void *owner);

/* From now on, writes a figure behind each name where there is room. */
void bt_flame_graph_add_figures(BtFlameGraph *graph,
                                struct bt_shown (*figure_of)(void *owner, uint32_t node));

/* Shows the whole of a new tree, which may have no nodes. */
void bt_flame_graph_set_nodes(BtFlameGraph *graph, size_t count);
/* After that: highlights the path, if there is one, and brings its blamed box into sight. */
void bt_flame_graph_reveal(BtFlameGraph *graph, struct bt_blamed_path path);
/* Highlights the names that hold this text. */
void bt_flame_graph_set_filter(BtFlameGraph *graph, const char *text);
