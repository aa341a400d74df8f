#include "analyzer/model/tree.h"

#include "analyzer/model/call_graph.h"

/* A bottom-up tree can grow with the square of the stacks' depth. */
#define MOST_BOTTOM_UP_NODES 2000000
#define MOST_BOTTOM_UP_STEPS 100000000

/* Until they are arranged, nodes are in the order that they were met in, parents first. */
struct builder {
    const struct bt_capture *capture;
    struct bt_tree *tree;
    struct bt_map children; /* from a parent and a function to a node */
};

/* Adds the weight to the child's total. */
static uint32_t add_to_child(struct builder *builder, uint32_t parent, const struct bt_path *path,
                             double weight)
{
    struct bt_tree *tree = builder->tree;
    uint64_t key = bt_map_pair(parent, path->function);
    uint32_t child = (uint32_t)bt_map_get(&builder->children, key);
    if (!child) {
        child = (uint32_t)tree->nodes.count;
        bt_map_put(&builder->children, key, child);
        bt_array_push(&tree->nodes, (struct bt_node){
                                        .function = path->function,
                                        .parent = parent,
                                        .depth = tree->nodes.items[parent].depth + 1,
                                    });
    }
    struct bt_node *node = &tree->nodes.items[child];
    uint32_t flags = bt_location_at(builder->capture, path->location)->flags;
    node->total += weight;
    node->inferred += flags & BT_LOCATION_INFERRED ? weight : 0;
    node->flags =
        ((node->flags | flags) & BT_LOCATION_INLINED) | bt_doubt_flag(node->inferred, node->total);
    return child;
}

static void build_top_down(struct builder *builder, const bt_paths *paths)
{
    BT_AUTO_FREE uint32_t *node_of = bt_allocate(paths->count, sizeof *node_of);
    for (size_t i = 1; i < paths->count; i++) {
        const struct bt_path *path = &paths->items[i];
        node_of[i] = add_to_child(builder, node_of[path->parent], path, path->total);
        struct bt_node *node = &builder->tree->nodes.items[node_of[i]];
        node->self += path->self;
        node->samples += path->samples;
        node->calls += path->calls;
    }
}

/* One stack on its way from its innermost frame to its root. */
struct climber {
    uint32_t origin; /* paths */
    uint32_t at;
    uint32_t node;
};

/* Level by level, so that a tree that grows too large is cut evenly. */
static void build_bottom_up(struct builder *builder, const bt_paths *paths)
{
    struct bt_tree *tree = builder->tree;
    BT_ARRAY(struct climber) climbers = {0};
    for (uint32_t i = 1; i < paths->count; i++) {
        if (paths->items[i].self != 0 || paths->items[i].calls)
            bt_array_push(&climbers, (struct climber){i, i, 0});
    }
    for (size_t steps = 0; climbers.count && steps < MOST_BOTTOM_UP_STEPS &&
                           tree->nodes.count < MOST_BOTTOM_UP_NODES;) {
        size_t kept = 0;
        bt_array_for_each(climber, &climbers) {
            const struct bt_path *origin = &paths->items[climber->origin];
            const struct bt_path *at = &paths->items[climber->at];
            uint32_t index = add_to_child(builder, climber->node, at, origin->self);
            struct bt_node *node = &tree->nodes.items[index];
            node->calls += origin->calls;
            if (at == origin) {
                node->self += origin->self;
                node->samples += origin->samples;
            }
            if (at->parent)
                climbers.items[kept++] = (struct climber){climber->origin, at->parent, index};
        }
        steps += climbers.count;
        climbers.count = kept;
    }
    tree->is_cut |= climbers.count > 0;
    bt_array_deinit(&climbers);
}

/* Parents before children, and among siblings the heaviest first. */
static int compare_nodes(const void *first, const void *second, void *context)
{
    const struct builder *builder = context;
    const struct bt_node *a = &builder->tree->nodes.items[*(const uint32_t *)first];
    const struct bt_node *b = &builder->tree->nodes.items[*(const uint32_t *)second];
    int order = BT_COMPARE(a->parent, b->parent);
    order = order ? order : BT_COMPARE(b->total, a->total);
    return order ? order
                 : strcmp(bt_function_name(builder->capture, a->function),
                          bt_function_name(builder->capture, b->function));
}

/* A profile of differences has weights below zero, with which a total can be less than its parts.
 */
static void measure_widths(struct bt_tree *tree)
{
    BT_AUTO_FREE double *in_children = bt_allocate(tree->nodes.count, sizeof *in_children);
    for (size_t i = tree->nodes.count; i-- > 0;) {
        struct bt_node *node = &tree->nodes.items[i];
        node->width += BT_MAX(node->total - in_children[i], 0);
        if (i > 0) {
            tree->nodes.items[node->parent].width += node->width;
            in_children[node->parent] += node->total;
        }
    }
}

static void arrange(struct builder *builder)
{
    struct bt_node *nodes = builder->tree->nodes.items;
    size_t count = builder->tree->nodes.count;
    BT_AUTO_FREE uint32_t *order = bt_allocate(count, sizeof *order);
    BT_AUTO_FREE uint32_t *descendants = bt_allocate(count, sizeof *descendants);
    for (uint32_t i = (uint32_t)count; i-- > 1;) {
        order[i] = i;
        descendants[nodes[i].parent] += descendants[i] + 1;
    }
    qsort_r(order + 1, count - 1, sizeof *order, compare_nodes, builder);

    struct bt_node *arranged = bt_allocate(count, sizeof *arranged);
    BT_AUTO_FREE uint32_t *places = bt_allocate(count, sizeof *places);
    arranged[0] = (struct bt_node){.end = 1, .width = nodes[0].width, .total = nodes[0].total};
    double offset = 0;
    for (size_t i = 1; i < count; i++) {
        struct bt_node node = nodes[order[i]];
        struct bt_node *parent = &arranged[places[node.parent]];
        node.parent = places[node.parent];
        if (parent->end == node.parent + 1)
            offset = parent->offset;
        node.offset = offset;
        offset += node.width;
        places[order[i]] = parent->end;
        node.end = parent->end + 1;
        arranged[parent->end] = node;
        parent->end += descendants[order[i]] + 1;
    }
    free(nodes);
    builder->tree->nodes.items = arranged;
    builder->tree->nodes.capacity = count;
}

void bt_tree_init(struct bt_tree *tree, const struct bt_profile *profile,
                  enum bt_direction direction)
{
    *tree = (struct bt_tree){.has_calls = profile->call_source != BT_CALLS_UNKNOWN};
    bt_paths unfolded = {0};
    const bt_paths *paths = &profile->paths;
    if (profile->call_source == BT_CALLS_FROM_ARCS) {
        BT_AUTO_CALL_GRAPH graph;
        bt_call_graph_init(&graph, profile);
        tree->is_cut = !bt_call_graph_unfold(&graph, &unfolded);
        paths = &unfolded;
    }
    struct builder builder = {.capture = profile->capture, .tree = tree};
    bt_array_push(&tree->nodes, (struct bt_node){.total = profile->total});
    (direction == BT_TOP_DOWN ? build_top_down : build_bottom_up)(&builder, paths);
    bt_map_deinit(&builder.children);
    bt_array_deinit(&unfolded);
    measure_widths(tree);
    arrange(&builder);
}

void bt_tree_deinit(struct bt_tree *tree)
{
    bt_array_deinit(&tree->nodes);
}
