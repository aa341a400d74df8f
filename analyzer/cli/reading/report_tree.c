/* The call tree. A run of only children is indented once, so that deep stacks fit a terminal:
 *
 *     _start
 *     ↳ __libc_start_main
 *     ↳ main
 *       ├ update
 *       │ ↳ physics
 *       └ draw
 */
#include "analyzer/cli/reading/report.h"

#include <math.h>

#define LONGEST_GUIDES 400 /* bytes */

/* Appends the nodes that are not pruned, and whose callers are not. */
static void list_nodes(const struct bt_tree *tree, double least_weight, bt_ids *listed)
{
    for (uint32_t i = 1; i < tree->nodes.count;) {
        if (fabs(tree->nodes.items[i].total) >= least_weight)
            bt_array_push(listed, i++);
        else
            i = tree->nodes.items[i].end;
    }
}

static void write_nodes(const struct bt_report *report, const struct bt_tree *tree,
                        const bt_ids *listed)
{
    static const struct bt_report_column *const members[] = {&bt_name_column,
                                                             &bt_binary_column,
                                                             &bt_self_column,
                                                             &bt_total_column,
                                                             &bt_samples_column,
                                                             &bt_calls_column,
                                                             NULL};
    struct bt_json *json = report->json;
    bt_json_begin_array(json, "tree");
    for (size_t i = 0; i < listed->count && i < report->limit; i++) {
        const struct bt_node *node = &tree->nodes.items[listed->items[i]];
        bt_json_begin_object(json, NULL);
        bt_json_integer(json, "depth", node->depth - 1);
        struct bt_cost row = bt_cost_of_node(report->profile->capture, node);
        bt_json_columns(json, &report->scale, members, &row);
        bt_json_end_object(json);
    }
    bt_json_end_array(json);
}

/* What drawing a node's children needs to know of it. */
struct branch {
    uint32_t children;
    uint32_t children_drawn;
    size_t guides;       /* bytes in front of its own connector */
    size_t child_guides; /* the same for its children, unless they continue its run */
    bool is_in_run;
};

/* Leaves in `guides` what goes in front of the node's name, and returns its connector. */
static const char *begin_row(bt_buffer *guides, struct branch *parent, struct branch *branch,
                             bool is_root)
{
    bool is_last = ++parent->children_drawn == parent->children;
    branch->is_in_run = !is_root && parent->children == 1;
    branch->guides = branch->is_in_run && parent->is_in_run ? parent->guides : parent->child_guides;
    guides->count = branch->guides;
    if (!is_root && guides->count < LONGEST_GUIDES)
        bt_buffer_add_text(guides, is_last ? "  " : "│ ");
    branch->child_guides = guides->count;
    return is_root ? "" : branch->is_in_run ? "↳ " : is_last ? "└ " : "├ ";
}

static void print_nodes(const struct bt_report *report, const struct bt_tree *tree,
                        const bt_ids *listed, enum bt_direction direction)
{
    bool is_top_down = direction == BT_TOP_DOWN;
    const char *title = is_top_down ? "Function, and what it calls" : "Function, and its callers";
    const struct bt_report_column *self = is_top_down ? &bt_self_column : NULL;
    const struct bt_text_column columns[] = {
        {&bt_total_column, .layout.title = is_top_down ? NULL : "Cost"},
        {&bt_total_column, .is_percentage = true},
        {.column = self},
        {self, {.drop_rank = 2}, .is_percentage = true},
        {.column = &bt_calls_column},
        {&bt_name_column, .layout = {title, .least_width = 44}},
        {&bt_binary_column, .layout = {.least_width = 12, .drop_rank = 1, .style = BT_STYLE_DIM}},
    };
    struct bt_text_table table = {report->scale, columns, .column_count = BT_COUNT_OF(columns)};
    BT_AUTO_FREE struct branch *branches = bt_allocate(tree->nodes.count, sizeof *branches);
    bt_array_for_each(index, listed)
        branches[tree->nodes.items[*index].parent].children++;

    BT_AUTO_BUFFER guides = {0};
    for (size_t i = 0; i < listed->count && i < report->limit; i++) {
        const struct bt_node *node = &tree->nodes.items[listed->items[i]];
        struct branch *branch = &branches[listed->items[i]];
        const char *connector = begin_row(&guides, &branches[node->parent], branch, !node->parent);
        BT_AUTO_FREE char *prefix =
            bt_format("%.*s%s", (int)branch->guides, bt_buffer_text(&guides), connector);
        struct bt_cost row = bt_cost_of_node(report->profile->capture, node);
        bt_text_table_add(&table, &row, prefix);
    }
    bt_text_table_finish(&table, listed->count, report->limit);
}

void bt_report_tree(const struct bt_report *report, enum bt_direction direction,
                    double least_percent)
{
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, report->profile, direction);
    if (tree.is_cut)
        bt_warn("the tree is too large, so its deepest levels are left out");
    bt_ids listed = {0};
    list_nodes(&tree, report->profile->total * least_percent / 100, &listed);
    if (report->json)
        write_nodes(report, &tree, &listed);
    else
        print_nodes(report, &tree, &listed, direction);
    if (!report->json && listed.count + 1 < tree.nodes.count)
        printf("%sCalls under %g%% are left out; --min-percent 0 shows them.%s\n",
               bt_style(stdout, BT_STYLE_DIM), least_percent, bt_style(stdout, BT_STYLE_PLAIN));
    bt_array_deinit(&listed);
}
