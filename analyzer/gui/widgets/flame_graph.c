#include "analyzer/gui/support/forms.h"
#include "analyzer/gui/support/labels.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/flame_layout.h"
#include "analyzer/gui/widgets/hover_card.h"
#include "analyzer/gui/widgets/pen.h"

#include <math.h>

/* A blamed box with less of the width is zoomed to. */
#define LEAST_REVEALED_SHARE 0.25
#define LONGEST_CARD_LINE 70 /* bytes */

G_DEFINE_FINAL_TYPE(BtFlameGraph, bt_flame_graph, GTK_TYPE_WIDGET)

static void describe(BtFlameGraph *graph, uint32_t node, GString *lines)
{
    if (!bt_trunks_fold_at(&graph->trunks, node)) {
        graph->type->describe(graph->owner, node, lines);
        return;
    }
    BT_AUTO_FREE char *names = bt_flame_title(graph, node, BT_MOST_FOLDED_NAMES);
    g_autofree char *shown = bt_screen_text(names);
    g_auto(GStrv) parts = g_strsplit(shown, " › ", -1);
    size_t line_start = lines->len;
    for (char **part = parts; *part; part++) {
        if (part > parts && lines->len - line_start + strlen(*part) > LONGEST_CARD_LINE)
            line_start = g_string_append_c(lines, '\n')->len;
        g_string_append_printf(lines, part > parts ? " › %s" : "%s", *part);
    }
    g_string_append(lines, "\nClick to unfold\n");
}

static const char *heading_of(BtFlameGraph *graph, uint32_t node)
{
    return bt_trunks_fold_at(&graph->trunks, node) ? "Folded" : bt_flame_at(graph, node).name;
}

/* With its callers above it, and as much of the path below it as fits. */
static void scroll_to_blamed(BtFlameGraph *graph)
{
    struct bt_blamed_path path = graph->trunks.source.path;
    double top = bt_flame_top(graph, path.blamed), last = bt_flame_top(graph, path.last);
    double page = gtk_adjustment_get_page_size(graph->down);
    double wanted = fmin(last + 4 * graph->line - page, top - fmin(2 * graph->line, page / 3));
    gtk_adjustment_set_value(graph->down, floor(wanted / graph->line) * graph->line);
}

static void update(BtFlameGraph *graph)
{
    double height = MAX(gtk_widget_get_height(graph->canvas), 1);
    gtk_adjustment_configure(graph->down, gtk_adjustment_get_value(graph->down), 0,
                             bt_flame_height(graph), 2 * graph->line, height * 0.8, height);
    gtk_widget_set_sensitive(graph->reset, graph->zoomed != 0);
    gtk_widget_set_visible(graph->unfold, graph->trunks.folds.count > 0);
    gtk_button_set_label(GTK_BUTTON(graph->unfold),
                         bt_trunks_any_closed(&graph->trunks) ? "Unfold Trunks" : "Fold Trunks");
    gtk_widget_queue_draw(graph->canvas);
    if (!graph->count)
        return;
    if (graph->follows_blamed)
        scroll_to_blamed(graph);
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "Zoomed to %s. Current: %s. ", bt_flame_at(graph, graph->zoomed).name,
                    heading_of(graph, graph->current));
    describe(graph, graph->current, text);
    bt_accessible_description_set(graph->canvas, g_strdelimit(text->str, "\n", ' '));
}

static void show_card(BtFlameGraph *graph, uint32_t node, double x, double y)
{
    gtk_widget_set_visible(graph->card, node != BT_NO_FLAME);
    if (node == BT_NO_FLAME)
        return;
    g_autoptr(GString) lines = g_string_new(NULL);
    describe(graph, node, lines);
    bt_hover_card_show(graph->card, heading_of(graph, node), lines->str, x, y);
}

static uint32_t shown_parent(BtFlameGraph *graph, uint32_t node)
{
    return bt_trunks_stand_in(&graph->trunks, bt_flame_at(graph, node).parent);
}

static bool is_function(BtFlameGraph *graph, uint32_t node)
{
    return node && graph->type->point_at && !bt_trunks_fold_at(&graph->trunks, node);
}

/* Entering a box zooms to it, and entering a fold opens it. */
static void go_to(BtFlameGraph *graph, uint32_t node, bool enters)
{
    struct bt_fold *fold = bt_trunks_fold_at(&graph->trunks, node);
    bool zooms = enters && !fold;
    if (enters && fold)
        fold->is_open = true;
    graph->current = node;
    graph->follows_blamed = false;
    if (zooms || bt_flame_place(graph, node).width <= 0)
        graph->zoomed = zooms ? node : shown_parent(graph, node);
    update(graph);
    double top = bt_flame_top(graph, node);
    gtk_adjustment_clamp_page(graph->down, top - graph->line, top + (zooms ? 6 : 2) * graph->line);
    if (is_function(graph, node))
        graph->type->point_at(graph->owner, node, 0);
}

static void open_menu(BtFlameGraph *graph, double x, double y)
{
    if (!is_function(graph, graph->current))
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
        show_card(graph, bt_flame_under(graph, x, y), x, y);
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
    uint32_t node = bt_flame_under(graph, x, y);
    if (node == BT_NO_FLAME)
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
    graph->follows_blamed = false;
    gtk_adjustment_set_value(graph->down, gtk_adjustment_get_value(graph->down) + dy);
    hide_card(graph);
    return TRUE;
}

static uint32_t neighbour(BtFlameGraph *graph, guint key)
{
    uint32_t node = graph->current;
    struct bt_flame flame = bt_flame_at(graph, node);
    switch (key) {
    case GDK_KEY_Up:
        return shown_parent(graph, node);
    case GDK_KEY_Down:
        return node + 1 < flame.end ? bt_trunks_skip(&graph->trunks, node + 1) : node;
    case GDK_KEY_Right:
        return flame.end < bt_flame_at(graph, flame.parent).end &&
                       bt_trunks_skip(&graph->trunks, flame.end) == flame.end
                   ? flame.end
                   : node;
    case GDK_KEY_Left:
        for (uint32_t other = flame.parent + 1; other < node;
             other = bt_flame_at(graph, other).end) {
            if (bt_flame_at(graph, other).end == node)
                return other;
        }
        return node;
    default:
        return BT_NO_FLAME;
    }
}

static void reset_zoom(BtFlameGraph *graph)
{
    graph->zoomed = 0;
    update(graph);
}

static void toggle_trunks(BtFlameGraph *graph)
{
    bt_trunks_toggle(&graph->trunks);
    graph->zoomed = bt_trunks_stand_in(&graph->trunks, graph->zoomed);
    graph->current = bt_trunks_stand_in(&graph->trunks, graph->current);
    hide_card(graph);
    update(graph);
}

static gboolean on_key(BtFlameGraph *graph, guint key, G_GNUC_UNUSED guint code,
                       GdkModifierType modifiers)
{
    if (!graph->count)
        return FALSE;
    struct bt_flame_box placed = bt_flame_place(graph, graph->current);
    if (key == GDK_KEY_Menu || (key == GDK_KEY_F10 && modifiers & GDK_SHIFT_MASK)) {
        open_menu(graph, placed.x, placed.y + graph->line);
    } else if (key == GDK_KEY_Return) {
        go_to(graph, graph->current, true);
    } else if (key == GDK_KEY_t && !(modifiers & (GDK_ALT_MASK | GDK_CONTROL_MASK))) {
        toggle_trunks(graph);
    } else if (key == GDK_KEY_Escape && graph->zoomed) {
        reset_zoom(graph);
    } else if (neighbour(graph, key) != BT_NO_FLAME) {
        go_to(graph, neighbour(graph, key), false);
        placed = bt_flame_place(graph, graph->current);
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

void bt_flame_graph_add_figures(BtFlameGraph *graph,
                                struct bt_shown (*figure_of)(void *owner, uint32_t node))
{
    graph->figure_of = figure_of;
}

void bt_flame_graph_set_nodes(BtFlameGraph *graph, size_t count)
{
    hide_card(graph);
    graph->count = count;
    graph->current = 0;
    graph->follows_blamed = false;
    bt_flame_find_trunks(graph, (struct bt_blamed_path){0});
    reset_zoom(graph);
}

void bt_flame_graph_reveal(BtFlameGraph *graph, struct bt_blamed_path path)
{
    /* Less a typical frame, it may have no weight left. */
    if (!path.blamed || !(bt_flame_at(graph, path.blamed).width > 0))
        return;
    bt_flame_find_trunks(graph, path);
    double widest = bt_flame_at(graph, path.blamed).width / LEAST_REVEALED_SHARE;
    graph->current = graph->zoomed = path.blamed;
    while (graph->zoomed && bt_flame_at(graph, shown_parent(graph, graph->zoomed)).width <= widest)
        graph->zoomed = shown_parent(graph, graph->zoomed);
    graph->follows_blamed = true;
    update(graph);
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
    gtk_drawing_area_set_draw_func(GTK_DRAWING_AREA(canvas), bt_flame_draw, graph, NULL);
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
    graph->unfold = bt_pack(footer, bt_button_new("", G_CALLBACK(toggle_trunks), graph));
    g_object_set(graph->unfold, "has-frame", FALSE, "focus-on-click", FALSE, NULL);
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
    bt_trunks_deinit(&graph->trunks);
    G_OBJECT_CLASS(bt_flame_graph_parent_class)->dispose(object);
}

static void bt_flame_graph_class_init(BtFlameGraphClass *class)
{
    G_OBJECT_CLASS(class)->dispose = dispose;
    GTK_WIDGET_CLASS(class)->grab_focus = grab_focus;
    GTK_WIDGET_CLASS(class)->focus = bt_move_focus_in_child;
    gtk_widget_class_set_layout_manager_type(GTK_WIDGET_CLASS(class), GTK_TYPE_BIN_LAYOUT);
    gtk_widget_class_set_css_name(GTK_WIDGET_CLASS(class), "flamegraph");
    gtk_widget_class_install_action(GTK_WIDGET_CLASS(class), "flame.want", "u", want);
}

static void bt_flame_graph_init(G_GNUC_UNUSED BtFlameGraph *graph)
{
}
