#include "analyzer/gui/widgets/flame_graph.h"

#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/hover_card.h"
#include "analyzer/gui/widgets/pen.h"

#include <math.h>

#define NO_NODE UINT32_MAX
#define NARROWEST_BOX 0.5
#define MARGIN 4
#define TEXT_INSET 4

struct _BtFlameGraph {
    GtkWidget parent;
    const struct bt_flame_graph_type *type;
    void *owner;
    size_t count;
    char *filter;
    uint32_t zoomed;  /* the node that has the whole width */
    uint32_t current; /* the one that keys act on */

    GtkWidget *canvas;
    GtkWidget *card;
    GtkWidget *reset;
    GtkAdjustment *down;
    int line;
    double pointer_x;
    double pointer_y;
};

G_DEFINE_FINAL_TYPE(BtFlameGraph, bt_flame_graph, GTK_TYPE_WIDGET)

struct placed {
    struct bt_flame flame;
    double x;
    double y;
    double width;
};

static struct bt_flame flame_at(BtFlameGraph *graph, uint32_t node)
{
    return graph->type->flame_at(graph->owner, node);
}

/* The width is 0 for a node that the zoom leaves out, or that is too narrow to draw. */
static struct placed place(BtFlameGraph *graph, uint32_t node)
{
    struct bt_flame zoomed = flame_at(graph, graph->zoomed);
    struct placed placed = {flame_at(graph, node), .x = MARGIN};
    double width = gtk_widget_get_width(graph->canvas) - 2 * MARGIN;
    placed.y = MARGIN + (double)placed.flame.depth * graph->line -
               round(gtk_adjustment_get_value(graph->down));
    if (node <= graph->zoomed && graph->zoomed < placed.flame.end) {
        placed.width = width;
    } else if (node > graph->zoomed && node < zoomed.end && zoomed.width > 0) {
        double left = fmin(fmax((placed.flame.offset - zoomed.offset) / zoomed.width, 0), 1);
        placed.x += left * width;
        placed.width = fmin(placed.flame.width / zoomed.width, 1 - left) * width;
    }
    if (!(placed.width >= NARROWEST_BOX))
        placed.width = 0;
    return placed;
}

/* Steps over what lies under a node that is not drawn. */
static uint32_t next_node(uint32_t node, const struct placed *placed)
{
    return placed->width > 0 ? node + 1 : placed->flame.end;
}

static void draw_node(BtFlameGraph *graph, struct bt_pen *pen, uint32_t node,
                      const struct placed *placed)
{
    double x = floor(placed->x), width = fmax(floor(placed->x + placed->width) - x, 1);
    bool matches = node && *graph->filter && strcasestr(placed->flame.name, graph->filter);
    GdkRGBA colour =
        matches ? bt_colour(BT_COLOUR_MATCH) : graph->type->colour_of(graph->owner, node);
    /* The callers of the zoomed node are not drawn to scale. */
    if (node < graph->zoomed)
        colour.alpha = 0.4F;
    width -= width > 2;
    bt_pen_fill(pen, colour, x, placed->y, width, graph->line - 1);
    bt_pen_text(pen, BT_COLOUR_TEXT, placed->flame.name, x + TEXT_INSET, placed->y,
                width - 2 * TEXT_INSET, graph->line - 1);
    if (node == graph->current && gtk_widget_has_visible_focus(graph->canvas))
        bt_pen_outline(pen, bt_colour(BT_COLOUR_TEXT), x, placed->y, width, graph->line - 1);
}

static void draw(GtkDrawingArea *area, cairo_t *cr, int width, int height, gpointer data)
{
    BtFlameGraph *graph = data;
    struct bt_pen pen = bt_pen_begin(GTK_WIDGET(area), cr);
    bt_pen_fill(&pen, bt_colour(BT_COLOUR_BACKGROUND), 0, 0, width, height);
    for (uint32_t node = 0; node < graph->count;) {
        struct placed placed = place(graph, node);
        if (placed.y >= height)
            placed.width = 0;
        if (placed.width > 0 && placed.y > -graph->line)
            draw_node(graph, &pen, node, &placed);
        node = next_node(node, &placed);
    }
    bt_pen_end(&pen);
}

static uint32_t node_at(BtFlameGraph *graph, double x, double y)
{
    for (uint32_t node = 0; node < graph->count;) {
        struct placed placed = place(graph, node);
        if (x < placed.x || x >= placed.x + placed.width || y < placed.y)
            placed.width = 0;
        else if (y < placed.y + graph->line)
            return node;
        node = next_node(node, &placed);
    }
    return NO_NODE;
}

static void update(BtFlameGraph *graph)
{
    uint32_t deepest = 0;
    for (uint32_t node = 0; node < graph->count;) {
        struct placed placed = place(graph, node);
        if (placed.width > 0)
            deepest = MAX(deepest, placed.flame.depth);
        node = next_node(node, &placed);
    }
    double height = MAX(gtk_widget_get_height(graph->canvas), 1);
    gtk_adjustment_configure(graph->down, gtk_adjustment_get_value(graph->down), 0,
                             (deepest + 1.0) * graph->line + 2 * MARGIN, 2 * graph->line,
                             height * 0.8, height);
    gtk_widget_set_sensitive(graph->reset, graph->zoomed != 0);
    gtk_widget_queue_draw(graph->canvas);
    if (!graph->count)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Zoomed to %s. Current: %s. ", flame_at(graph, graph->zoomed).name,
                    flame_at(graph, graph->current).name);
    graph->type->describe(graph->owner, graph->current, text);
    bt_accessible_description_set(graph->canvas, g_strdelimit(text->str, "\n", ' '));
}

static void show_card(BtFlameGraph *graph, uint32_t node, double x, double y)
{
    gtk_widget_set_visible(graph->card, node != NO_NODE);
    if (node == NO_NODE)
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    graph->type->describe(graph->owner, node, lines);
    bt_hover_card_show(graph->card, flame_at(graph, node).name, lines->str, x, y);
}

static void go_to(BtFlameGraph *graph, uint32_t node, bool zooms)
{
    graph->current = node;
    if (zooms || place(graph, node).width <= 0)
        graph->zoomed = zooms ? node : flame_at(graph, node).parent;
    update(graph);
    double top = (double)flame_at(graph, node).depth * graph->line;
    gtk_adjustment_clamp_page(graph->down, top - graph->line, top + (zooms ? 6 : 2) * graph->line);
    if (node && graph->type->point_at)
        graph->type->point_at(graph->owner, node, 0);
}

static void open_menu(BtFlameGraph *graph, double x, double y)
{
    if (!graph->current || !graph->type->point_at)
        return;
    g_autoptr(GMenu) menu = g_menu_new();
    graph->type->add_to_menu(graph->owner, graph->current, menu, "flame.want");
    bt_menu_pop_up(GTK_WIDGET(graph), G_MENU_MODEL(menu), x, y);
}

static void want(GtkWidget *widget, G_GNUC_UNUSED const char *action, GVariant *wanted)
{
    BtFlameGraph *graph = BT_FLAME_GRAPH(widget);
    if (graph->current)
        graph->type->point_at(graph->owner, graph->current, g_variant_get_uint32(wanted));
}

static void on_motion(BtFlameGraph *graph, double x, double y)
{
    /* GTK repeats the last motion after each layout, which would take the card from the keys. */
    if (x != graph->pointer_x || y != graph->pointer_y)
        show_card(graph, node_at(graph, x, y), x, y);
    graph->pointer_x = x;
    graph->pointer_y = y;
}

static void hide_card(BtFlameGraph *graph)
{
    if (graph->count)
        gtk_widget_set_visible(graph->card, FALSE);
}

static void on_pressed(BtFlameGraph *graph, G_GNUC_UNUSED int presses, double x, double y,
                       GtkGestureSingle *gesture)
{
    gtk_widget_grab_focus(graph->canvas);
    uint32_t node = node_at(graph, x, y);
    if (node == NO_NODE)
        return;
    bool is_menu = gtk_gesture_single_get_current_button(gesture) == GDK_BUTTON_SECONDARY;
    go_to(graph, node, !is_menu);
    hide_card(graph);
    if (is_menu)
        open_menu(graph, x, y);
}

static gboolean on_scroll(BtFlameGraph *graph, G_GNUC_UNUSED double dx, double dy,
                          GtkEventControllerScroll *controller)
{
    if (gtk_event_controller_scroll_get_unit(controller) == GDK_SCROLL_UNIT_WHEEL)
        dy *= 3 * graph->line;
    gtk_adjustment_set_value(graph->down, gtk_adjustment_get_value(graph->down) + dy);
    hide_card(graph);
    return TRUE;
}

static uint32_t neighbour(BtFlameGraph *graph, guint key)
{
    uint32_t node = graph->current;
    struct bt_flame flame = flame_at(graph, node);
    switch (key) {
    case GDK_KEY_Up:
        return flame.parent;
    case GDK_KEY_Down:
        return node + 1 < flame.end ? node + 1 : node;
    case GDK_KEY_Right:
        return flame.end < flame_at(graph, flame.parent).end ? flame.end : node;
    case GDK_KEY_Left:
        for (uint32_t other = flame.parent + 1; other < node; other = flame_at(graph, other).end) {
            if (flame_at(graph, other).end == node)
                return other;
        }
        return node;
    default:
        return NO_NODE;
    }
}

static void reset_zoom(BtFlameGraph *graph)
{
    graph->zoomed = 0;
    update(graph);
}

static gboolean on_key(BtFlameGraph *graph, guint key, G_GNUC_UNUSED guint code,
                       GdkModifierType modifiers)
{
    if (!graph->count)
        return FALSE;
    struct placed placed = place(graph, graph->current);
    if (key == GDK_KEY_Menu || (key == GDK_KEY_F10 && modifiers & GDK_SHIFT_MASK)) {
        open_menu(graph, placed.x + TEXT_INSET, placed.y + graph->line);
    } else if (key == GDK_KEY_Return) {
        go_to(graph, graph->current, true);
    } else if (key == GDK_KEY_Escape && graph->zoomed) {
        reset_zoom(graph);
    } else if (neighbour(graph, key) != NO_NODE) {
        go_to(graph, neighbour(graph, key), false);
        placed = place(graph, graph->current);
        show_card(graph, graph->current, placed.x + placed.width / 2, placed.y + graph->line / 2.0);
    } else {
        return FALSE;
    }
    return TRUE;
}

/* The scroll bar must not be changed in the middle of a layout. */
static gboolean update_after_layout(GtkWidget *graph, G_GNUC_UNUSED GdkFrameClock *clock,
                                    G_GNUC_UNUSED gpointer unused)
{
    update(BT_FLAME_GRAPH(graph));
    return G_SOURCE_REMOVE;
}

static void on_resized(BtFlameGraph *graph)
{
    gtk_widget_add_tick_callback(GTK_WIDGET(graph), update_after_layout, NULL, NULL);
}

void bt_flame_graph_set_nodes(BtFlameGraph *graph, size_t count)
{
    hide_card(graph);
    graph->count = count;
    graph->current = 0;
    reset_zoom(graph);
}

void bt_flame_graph_set_filter(BtFlameGraph *graph, const char *text)
{
    bt_replace_text(&graph->filter, text);
    gtk_widget_queue_draw(graph->canvas);
}

static GtkWidget *new_canvas(BtFlameGraph *graph)
{
    GtkWidget *canvas =
        g_object_new(GTK_TYPE_DRAWING_AREA, "name", graph->type->name, "focusable", TRUE, "hexpand",
                     TRUE, "vexpand", TRUE, "accessible-role", GTK_ACCESSIBLE_ROLE_IMG, NULL);
    bt_accessible_name_set(canvas, "Flame graph");
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(canvas), draw, graph, NULL);
    g_signal_connect_swapped(canvas, "resize", G_CALLBACK(on_resized), graph);
    g_object_connect(bt_control(canvas, gtk_event_controller_motion_new()),
                     "swapped-signal::motion", on_motion, graph, "swapped-signal::leave", hide_card,
                     graph, NULL);
    g_signal_connect_swapped(
        bt_control(canvas, gtk_event_controller_scroll_new(GTK_EVENT_CONTROLLER_SCROLL_VERTICAL)),
        "scroll", G_CALLBACK(on_scroll), graph);
    g_signal_connect_swapped(bt_control(canvas, gtk_event_controller_key_new()), "key-pressed",
                             G_CALLBACK(on_key), graph);
    GtkGestureSingle *click = bt_control(canvas, gtk_gesture_click_new());
    gtk_gesture_single_set_button(click, 0);
    g_signal_connect_swapped(click, "pressed", G_CALLBACK(on_pressed), graph);
    return canvas;
}

static GtkWidget *new_footer(BtFlameGraph *graph)
{
    GtkWidget *footer = gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0);
    gtk_widget_add_css_class(footer, "view-footer");
    gtk_widget_set_hexpand(bt_pack(footer, bt_legend_new(graph->type->legend)), TRUE);
    graph->reset = bt_pack(footer, bt_button_new("Reset Zoom", G_CALLBACK(reset_zoom), graph));
    g_object_set(graph->reset, "has-frame", FALSE, "focus-on-click", FALSE, NULL);
    return footer;
}

BtFlameGraph *bt_flame_graph_new(const struct bt_flame_graph_type *type, void *owner)
{
    BtFlameGraph *graph = g_object_new(BT_TYPE_FLAME_GRAPH, "vexpand", TRUE, NULL);
    graph->type = type;
    graph->owner = owner;
    graph->filter = bt_copy_text("");
    graph->line = bt_pen_row_height(GTK_WIDGET(graph)) + 1;
    graph->canvas = new_canvas(graph);
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    GtkWidget *row = bt_pack(column, gtk_box_new(GTK_ORIENTATION_HORIZONTAL, 0));
    GtkWidget *overlay = bt_pack(row, g_object_new(GTK_TYPE_OVERLAY, "child", graph->canvas, NULL));
    graph->card = bt_hover_card_add(GTK_OVERLAY(overlay), "flame-card");
    GtkWidget *scrollbar = bt_pack(row, gtk_scrollbar_new(GTK_ORIENTATION_VERTICAL, NULL));
    graph->down = gtk_scrollbar_get_adjustment(GTK_SCROLLBAR(scrollbar));
    g_signal_connect_object(graph->down, "value-changed", G_CALLBACK(gtk_widget_queue_draw),
                            graph->canvas, G_CONNECT_SWAPPED);
    bt_pack(column, new_footer(graph));
    gtk_widget_set_parent(column, GTK_WIDGET(graph));
    return graph;
}

static gboolean grab_focus(GtkWidget *widget)
{
    return gtk_widget_grab_focus(BT_FLAME_GRAPH(widget)->canvas);
}

static void dispose(GObject *object)
{
    BtFlameGraph *graph = BT_FLAME_GRAPH(object);
    graph->count = 0;
    bt_unparent_children(GTK_WIDGET(graph));
    g_clear_pointer(&graph->filter, free);
    G_OBJECT_CLASS(bt_flame_graph_parent_class)->dispose(object);
}

static void bt_flame_graph_class_init(BtFlameGraphClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    GTK_WIDGET_CLASS(class)->grab_focus = grab_focus;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "flamegraph");
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "flame.want", "u", want);
}

static void bt_flame_graph_init(G_GNUC_UNUSED BtFlameGraph *graph)
{
}
