/* The stacks of both sides in one tree, for a differential flame graph. */
#include "analyzer/model/diff/comparer.h"
#include "analyzer/model/tree.h"

/* Both sides' stacks as paths whose `function` is a row. `self` is that of the second side, and
 * `location` leads to the first side's in `before`. */
struct merged {
    bt_paths paths;
    BT_ARRAY(double) before;
    struct bt_map children;
};

static uint32_t add_path(struct merged *merged, uint32_t parent, uint32_t row)
{
    uint64_t key = bt_map_pair(parent, row);
    if (!bt_map_get(&merged->children, key)) {
        uint32_t index = (uint32_t)merged->paths.count;
        bt_map_put(&merged->children, key, index);
        bt_array_push(&merged->paths,
                      (struct bt_path){.parent = parent, .location = index, .function = row});
        bt_array_push(&merged->before, 0);
    }
    return (uint32_t)bt_map_get(&merged->children, key);
}

static void merge_tree(struct merged *merged, struct bt_comparer *comparer,
                       const struct bt_compared_run *run, size_t run_count)
{
    BT_AUTO_TREE tree;
    bt_tree_init(&tree, run->profile, BT_TOP_DOWN);
    BT_AUTO_FREE uint32_t *path_of = bt_allocate(tree.nodes.count, sizeof *path_of);
    BT_CLEANUP(bt_map_deinit) struct bt_map rows = {0}; /* by function, plus one */
    for (size_t i = 1; i < tree.nodes.count; i++) {
        const struct bt_node *node = &tree.nodes.items[i];
        if (!bt_map_get(&rows, node->function))
            bt_map_put(&rows, node->function,
                       (uint64_t)1 + bt_match_function(&comparer->matcher, run->profile->capture,
                                                       node->function));
        uint32_t row = (uint32_t)(bt_map_get(&rows, node->function) - 1);
        uint32_t parent = path_of[i] = path_of[node->parent];
        if (row == BT_LEFT_OUT)
            continue;
        if (!parent || merged->paths.items[parent].function != row ||
            !comparer->matcher.rows.items[row].is_pooled)
            path_of[i] = add_path(merged, parent, row);
        double *self =
            run->side ? &merged->paths.items[path_of[i]].self : &merged->before.items[path_of[i]];
        *self += node->self * run->scale / (double)run_count;
    }
}

void bt_comparer_merge_trees(struct bt_comparer *comparer, struct bt_diff *diff)
{
    struct merged merged = {0};
    bt_array_resize(&merged.paths, 1);
    bt_array_resize(&merged.before, 1);
    bt_array_for_each(run, &comparer->runs)
        merge_tree(&merged, comparer, run, diff->runs[run->side].count);
    bt_paths_arrange(&merged.paths);

    bt_array_resize(&diff->nodes, merged.paths.count);
    struct bt_change_node *nodes = diff->nodes.items;
    for (size_t i = 0; i < diff->nodes.count; i++) {
        const struct bt_path *path = &merged.paths.items[i];
        nodes[i] = (struct bt_change_node){
            .name = i ? comparer->matcher.rows.items[path->function].name : NULL,
            .parent = path->parent,
            .end = path->end,
            .depth = i ? nodes[path->parent].depth + 1 : 0,
            .width = BT_MAX(path->self, 0),
            .before = merged.before.items[path->location],
            .after = path->total,
            .self_before = merged.before.items[path->location],
            .self_after = path->self,
        };
    }
    for (size_t i = diff->nodes.count; i-- > 1;) {
        nodes[nodes[i].parent].before += nodes[i].before;
        nodes[nodes[i].parent].width += nodes[i].width;
    }
    BT_AUTO_FREE double *next_offsets = bt_allocate(diff->nodes.count, sizeof *next_offsets);
    for (size_t i = 1; i < diff->nodes.count; i++) {
        nodes[i].offset = next_offsets[i] = next_offsets[nodes[i].parent];
        next_offsets[nodes[i].parent] += nodes[i].width;
    }
    bt_array_deinit(&merged.paths);
    bt_array_deinit(&merged.before);
    bt_map_deinit(&merged.children);
}
