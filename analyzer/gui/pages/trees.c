/* The three pages that show a call tree: top-down, bottom-up, and as a flame graph. */
#include "analyzer/gui/pages/page.h"
#include "analyzer/gui/support/notice.h"
#include "analyzer/gui/widgets/controls.h"
#include "analyzer/gui/widgets/flame_graph.h"
#include "common/base/paths.h"
#include "common/base/text.h"

/* Top-down, the calls that hold this much start expanded: the way to the hot code. */
#define HOT_SHARE 0.25
#define NOTHING_EXPANDED 2.0
/* Bottom-up, these are never folded. */
#define NEAREST_CALLERS 3

static const struct bt_table_column columns[] = {
    {&bt_name_column, .characters = 32},
    {&bt_total_column, .characters = 16},
    {&bt_self_column, .characters = 16},
    {&bt_calls_column, .characters = 8},
    {&bt_binary_column, .characters = 15},
    {&bt_samples_column, .characters = 8},
    {0},
};

struct trees_answer {
    struct bt_tree tree;
    struct bt_blamed_path path;
    bool has_samples;
    bool has_binaries;
};

struct trees_widgets {
    GtkWidget *notice;
    BtTableView *table;
    BtFlameGraph *graph;
};

static const struct trees_answer *answer_of(const BtPage *page)
{
    return page->answer;
}

static const struct bt_node *node_at(const BtPage *page, size_t index)
{
    return &answer_of(page)->tree.nodes.items[index];
}

static void point_at(void *owner, size_t node, unsigned wanted)
{
    BtPage *page = owner;
    bt_scope_point_at(page->scope, bt_place_of_function(node_at(page, node)->function), wanted);
}

static void add_to_menu(void *owner, size_t node, GMenu *menu, const char *action)
{
    const BtPage *page = owner;
    bt_function_menu_add(menu, page->scope, node_at(page, node)->function, action);
}

static bool compute(const struct bt_question *question, struct trees_answer *answer,
                    enum bt_direction direction)
{
    const struct bt_profile *profile = question->profile;
    bt_tree_init(&answer->tree, profile, direction);
    answer->path = bt_blamed_path_find(&answer->tree, direction, profile, &question->revealed);
    bt_array_for_each(node, &answer->tree.nodes) {
        answer->has_samples |= node->samples > 0;
        answer->has_binaries |= *bt_function_binary(profile->capture, node->function) != '\0';
    }
    return true;
}

static bool compute_top_down(const struct bt_question *question, void *answer,
                             G_GNUC_UNUSED const struct bt_progress *progress,
                             G_GNUC_UNUSED struct bt_error *error)
{
    return compute(question, answer, BT_TOP_DOWN);
}

static bool compute_bottom_up(const struct bt_question *question, void *answer,
                              G_GNUC_UNUSED const struct bt_progress *progress,
                              G_GNUC_UNUSED struct bt_error *error)
{
    return compute(question, answer, BT_BOTTOM_UP);
}

static void clear(void *answer)
{
    bt_tree_deinit(&((struct trees_answer *)answer)->tree);
}

static GtkWidget *with_notice(struct trees_widgets *widgets, GtkWidget *view)
{
    GtkWidget *column = gtk_box_new(GTK_ORIENTATION_VERTICAL, 0);
    widgets->notice = bt_pack(column, bt_notice_new());
    bt_pack(column, view);
    return column;
}

static void state_limits(BtPage *page)
{
    GtkWidget *notice = ((struct trees_widgets *)page->widgets)->notice;
    if (answer_of(page)->tree.is_cut)
        bt_notice_show(notice, BT_NOTICE_WARNING,
                       "The tree is too large, so its deepest levels are left out.");
    else if (page->question->profile->call_source == BT_CALLS_FROM_ARCS)
        bt_notice_show(notice, BT_NOTICE_WARNING,
                       "This file has no stacks. As in gprof, a function's time is shared among "
                       "its callers by their calls.");
    else
        bt_page_note_upper_bounds(page, notice);
}

/* ---- As a table. ---- */

static void fill(void *owner, size_t row, size_t column, struct bt_cell *cell)
{
    const BtPage *page = owner;
    const struct bt_profile *profile = page->question->profile;
    struct bt_cost cost = bt_cost_of_node(profile->capture, node_at(page, row));
    /* Bottom-up there is one figure: how much of a function's own time came through a caller. */
    if (page->type == &bt_bottom_up_page)
        cost.self = cost.total;
    bt_cell_read_function(cell, columns[column].column, profile, &cost, profile->total);
}

static GtkWidget *build_table(BtPage *page)
{
    static const struct bt_table_type type = {
        "call-tree", columns, fill, false, 0, point_at, BT_WANTS_SOURCE, add_to_menu,
    };
    struct trees_widgets *widgets = page->widgets;
    widgets->table = bt_table_view_new(&type, page);
    return with_notice(widgets, GTK_WIDGET(widgets->table));
}

static void show_table(BtPage *page, unsigned changes)
{
    BtTableView *table = ((struct trees_widgets *)page->widgets)->table;
    const struct trees_answer *answer = page->answer;
    const struct bt_tree *tree = &answer->tree;
    bool is_top_down = page->type == &bt_top_down_page;
    bt_table_view_show_column(table, &bt_total_column, is_top_down);
    bt_table_view_show_column(table, &bt_calls_column, tree->has_calls);
    bt_table_view_show_column(table, &bt_binary_column, answer->has_binaries);
    bt_table_view_show_column(table, &bt_samples_column, answer->has_samples);
    struct bt_table_rows rows = bt_page_rows(page, tree->nodes.count);
    rows.nodes = tree->nodes.items;
    rows.open_share = is_top_down ? HOT_SHARE : NOTHING_EXPANDED;
    rows.lead = is_top_down ? 0 : NEAREST_CALLERS;
    rows.path = answer->path;
    rows.fold_column = is_top_down ? &bt_total_column : &bt_self_column;
    bt_table_view_set_rows(table, rows);
    if (answer->path.blamed && changes & (BT_CHANGED_PROFILE | BT_CHANGED_FILTER))
        bt_table_view_select(table, answer->path.blamed, true);
    state_limits(page);
}

/* ---- As a flame graph. ---- */

static struct bt_flame flame_at(void *owner, uint32_t index)
{
    const BtPage *page = owner;
    const struct bt_node *node = node_at(page, index);
    const char *name = index ? bt_function_name(page->scope->capture, node->function) : "All";
    return (struct bt_flame){name, node->parent, node->end, node->depth, node->offset, node->width};
}

static GdkRGBA colour_of(void *owner, uint32_t index)
{
    const BtPage *page = owner;
    uint32_t function = node_at(page, index)->function;
    if (!index)
        return bt_colour(BT_COLOUR_SAME);
    const struct bt_profile *profile = page->question->profile;
    return bt_colour_steady(bt_profile_colour(profile, function), profile->capture, function);
}

static void describe(void *owner, uint32_t index, GString *lines)
{
    const BtPage *page = owner;
    const struct bt_node *node = node_at(page, index);
    struct bt_notation notation = bt_page_rows(page, 0).notation;
    BT_AUTO_FREE char *binary =
        bt_text_printable(bt_path_name(bt_function_binary(notation.capture, node->function)));
    g_string_append_printf(lines, "%s\n", binary);
    for (size_t column = 1; columns[column].column->kind == BT_VALUE_SHARE; column++) {
        struct bt_cell cell = {0};
        fill(owner, index, column, &cell);
        cell.notation = &notation;
        g_autofree char *text = bt_cell_text(&cell);
        g_string_append_printf(
            lines, "%s: %s\n",
            bt_column_title(columns[column].column, notation.capture, notation.metric), text);
    }
    if (node->calls)
        g_string_append_printf(lines, "Count: %s\n", bt_show_count(node->calls).text);
}

static struct bt_shown figure_of(void *owner, uint32_t index)
{
    struct bt_notation notation = bt_page_rows(owner, 0).notation;
    return bt_show_figure(&notation, BT_FIGURE_WEIGHT, node_at(owner, index)->total);
}

static GtkWidget *build_graph(BtPage *page)
{
    static const enum bt_colour legend[] = {BT_COLOUR_PROGRAM, BT_COLOUR_LIBRARY, BT_COLOUR_KERNEL,
                                            BT_COLOUR_UNKNOWN, BT_COLOUR_ZONE,    BT_COLOUR_MATCH,
                                            BT_COLOUR_BLAMED,  BT_COLOUR_NONE};
    static const struct bt_flame_graph_type type = {
        "flame-graph", legend, flame_at, colour_of, describe, point_at, add_to_menu,
    };
    struct trees_widgets *widgets = page->widgets;
    widgets->graph = bt_flame_graph_new(&type, page);
    bt_flame_graph_add_figures(widgets->graph, figure_of);
    return with_notice(widgets, GTK_WIDGET(widgets->graph));
}

static void show_graph(BtPage *page, unsigned changes)
{
    BtFlameGraph *graph = ((struct trees_widgets *)page->widgets)->graph;
    if (changes & BT_CHANGED_PROFILE) {
        bt_flame_graph_set_nodes(graph, answer_of(page)->tree.nodes.count);
        bt_flame_graph_reveal(graph, answer_of(page)->path);
    }
    bt_flame_graph_set_filter(graph, page->scope->filter);
    state_limits(page);
}

#define TREE_PAGE(page_title, build_function, compute_function, show_function)                     \
    {                                                                                              \
        .title = (page_title), .shows_on = BT_CHANGED_FILTER | BT_CHANGED_UNIT,                    \
        .answer_size = sizeof(struct trees_answer), .widgets_size = sizeof(struct trees_widgets),  \
        .build = (build_function), .compute = (compute_function), .clear = clear,                  \
        .show = (show_function),                                                                   \
    }

const struct bt_page_type bt_top_down_page =
    TREE_PAGE("Top-Down", build_table, compute_top_down, show_table);
const struct bt_page_type bt_bottom_up_page =
    TREE_PAGE("Bottom-Up", build_table, compute_bottom_up, show_table);
const struct bt_page_type bt_flame_page =
    TREE_PAGE("Flame Graph", build_graph, compute_top_down, show_graph);
