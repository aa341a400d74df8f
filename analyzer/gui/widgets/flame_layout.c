#include "analyzer/gui/widgets/flame_layout.h"

#include "analyzer/gui/widgets/pen.h"

#include <math.h>

#define NARROWEST_BOX 0.5
#define MARGIN 4
#define TEXT_INSET 4
#define FIGURE_GAP 8
/* Of a fold's width, so much is taken to hold one name. */
#define PIXELS_PER_NAME 190

static struct bt_trunk_node trunk_node_at(void *graph, uint32_t node)
{
    struct bt_flame flame = bt_flame_at(graph, node);
    return (struct bt_trunk_node){flame.end, flame.width, flame.width};
}

static const char *name_of(void *graph, uint32_t node)
{
    return bt_flame_at(graph, node).name;
}

void bt_flame_find_trunks(BtFlameGraph *graph, struct bt_blamed_path path)
{
    bt_trunks_find(&graph->trunks,
                   (struct bt_trunk_source){trunk_node_at, name_of, graph, graph->count, 0, path});
}

double bt_flame_top(BtFlameGraph *graph, uint32_t node)
{
    uint32_t row = bt_flame_at(graph, node).depth - bt_trunks_rows_saved(&graph->trunks, node);
    return MARGIN + (double)row * graph->line;
}

struct bt_flame_box bt_flame_place(BtFlameGraph *graph, uint32_t node)
{
    struct bt_flame zoomed = bt_flame_at(graph, graph->zoomed);
    struct bt_flame_box box = {bt_flame_at(graph, node), .x = MARGIN};
    double width = gtk_widget_get_width(graph->canvas) - 2 * MARGIN;
    box.y = bt_flame_top(graph, node) - round(gtk_adjustment_get_value(graph->down));
    if (node <= graph->zoomed && graph->zoomed < box.flame.end) {
        box.width = width;
    } else if (node > graph->zoomed && node < zoomed.end && zoomed.width > 0) {
        double left = fmin(fmax((box.flame.offset - zoomed.offset) / zoomed.width, 0), 1);
        box.x += left * width;
        box.width = fmin(box.flame.width / zoomed.width, 1 - left) * width;
    }
    if (!(box.width >= NARROWEST_BOX))
        box.width = 0;
    return box;
}

/* Steps over what a fold hides, and what lies under a node that is not drawn. */
static uint32_t next_node(BtFlameGraph *graph, uint32_t node, const struct bt_flame_box *box)
{
    return bt_trunks_skip(&graph->trunks, box->width > 0 ? node + 1 : box->flame.end);
}

double bt_flame_height(BtFlameGraph *graph)
{
    double lowest = 0;
    for (uint32_t node = 0; node < graph->count;) {
        struct bt_flame_box box = bt_flame_place(graph, node);
        if (box.width > 0)
            lowest = fmax(lowest, bt_flame_top(graph, node));
        node = next_node(graph, node, &box);
    }
    return lowest + graph->line + MARGIN;
}

uint32_t bt_flame_under(BtFlameGraph *graph, double x, double y)
{
    for (uint32_t node = 0; node < graph->count;) {
        struct bt_flame_box box = bt_flame_place(graph, node);
        if (x < box.x || x >= box.x + box.width || y < box.y)
            box.width = 0;
        else if (y < box.y + graph->line)
            return node;
        node = next_node(graph, node, &box);
    }
    return BT_NO_FLAME;
}

char *bt_flame_title(BtFlameGraph *graph, uint32_t node, uint32_t most_names)
{
    const struct bt_fold *fold = bt_trunks_fold_at(&graph->trunks, node);
    return fold ? bt_fold_title(&graph->trunks, fold, most_names)
                : bt_copy_text(name_of(graph, node));
}

/* A fold matches when anything that it hides does. */
static bool matches_filter(BtFlameGraph *graph, uint32_t node, const struct bt_fold *fold)
{
    if (!node || !*graph->filter)
        return false;
    for (uint32_t end = fold ? fold->end : node + 1; node < end;) {
        if (strcasestr(name_of(graph, node), graph->filter))
            return true;
        node = fold && node + 1 == fold->next ? fold->next_end : node + 1;
    }
    return false;
}

static GdkRGBA colour_of(BtFlameGraph *graph, uint32_t node, const struct bt_fold *fold)
{
    if (matches_filter(graph, node, fold))
        return bt_colour(BT_COLOUR_MATCH);
    if (fold)
        return bt_colour(BT_COLOUR_HEADER);
    if (node && node == graph->trunks.source.path.blamed && graph->trunks.source.path.is_guilty)
        return bt_colour(BT_COLOUR_BLAMED);
    return graph->type->colour_of(graph->owner, node);
}

static void write_label(BtFlameGraph *graph, struct bt_pen *pen, uint32_t node, bool is_bold,
                        const struct bt_flame_box *box)
{
    double x = box->x + TEXT_INSET, room = box->width - 2 * TEXT_INSET;
    if (room <= 0)
        return;
    BT_AUTO_FREE char *title =
        bt_flame_title(graph, node, (uint32_t)fmax(room / PIXELS_PER_NAME, 2));
    if (is_bold)
        bt_pen_set_bold(pen, true);
    double used = bt_pen_text(pen, BT_COLOUR_TEXT, title, x, box->y, room, graph->line - 1);
    if (is_bold)
        bt_pen_set_bold(pen, false);
    if (used <= 0 && bt_trunks_fold_at(&graph->trunks, node))
        bt_pen_text(pen, BT_COLOUR_TEXT, "…", x, box->y, room, graph->line - 1);
    room -= used + FIGURE_GAP;
    if (used <= 0 || room <= 0 || !graph->figure_of)
        return;
    struct bt_shown figure = graph->figure_of(graph->owner, node);
    if (bt_pen_text_width(pen, figure.text) < room)
        bt_pen_text(pen, BT_COLOUR_TEXT, figure.text, x + used + FIGURE_GAP, box->y, room,
                    graph->line - 1);
}

static void draw_node(BtFlameGraph *graph, struct bt_pen *pen, uint32_t node,
                      struct bt_flame_box box)
{
    box.width = fmax(floor(box.x + box.width) - floor(box.x), 1);
    box.width -= box.width > 2;
    box.x = floor(box.x);
    double height = graph->line - 1;
    const struct bt_fold *fold = bt_trunks_fold_at(&graph->trunks, node);
    GdkRGBA colour = colour_of(graph, node, fold);
    /* The callers of the zoomed node are not drawn to scale. */
    if (node < graph->zoomed)
        colour.alpha = 0.4F;
    bt_pen_fill(pen, colour, box.x, box.y, box.width, height);
    bool is_on_path = bt_blamed_path_has(graph->trunks.source.path, node, box.flame.end);
    write_label(graph, pen, node, is_on_path && !fold, &box);
    if (fold || is_on_path) {
        cairo_set_dash(pen->cr, (double[]){2}, fold ? 1 : 0, 0);
        bt_pen_outline(pen, bt_colour(BT_COLOUR_DIM_TEXT), box.x, box.y, box.width, height);
        cairo_set_dash(pen->cr, NULL, 0, 0);
    }
    if (node == graph->current && gtk_widget_has_visible_focus(graph->canvas)) {
        bt_pen_outline(pen, bt_colour(BT_COLOUR_TEXT), box.x, box.y, box.width, height);
        bt_pen_outline(pen, bt_colour(BT_COLOUR_TEXT), box.x + 1, box.y + 1, box.width - 2,
                       height - 2);
    }
}

void bt_flame_draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
    BtFlameGraph *graph = data;
    struct bt_pen pen = bt_pen_begin(GTK_WIDGET(area), cr);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_BACKGROUND), 0, 0, width, height);
    for (uint32_t node = 0; node < graph->count;) {
        struct bt_flame_box box = bt_flame_place(graph, node);
        if (box.y >= height)
            box.width = 0;
        if (box.width > 0 && box.y > -graph->line)
            draw_node(graph, &pen, node, box);
        node = next_node(graph, node, &box);
    }
    bt_pen_end(&pen);
}
