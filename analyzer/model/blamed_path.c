#include "analyzer/model/blamed_path.h"

uint32_t bt_blamed_function(const struct bt_folding *folding, const struct bt_hitch_place *place)
{
    return place->function_stack ? bt_folding_frame(folding, place->function_stack)
                                 : bt_folding_function(folding, place->function);
}

/* 0 when the tree does not have that stack. */
static uint32_t node_of_stack(const struct bt_tree *tree, const struct bt_folding *folding,
                              uint32_t stack)
{
    const struct bt_node *nodes = tree->nodes.items;
    bt_ids functions = {0};
    bt_folding_list(folding, stack, &functions);
    uint32_t node = 0;
    bt_array_for_each(function, &functions) {
        uint32_t child = node + 1;
        while (child < nodes[node].end && nodes[child].function != *function)
            child = nodes[child].end;
        node = child < nodes[node].end ? child : 0;
        if (!node)
            break;
    }
    bt_array_deinit(&functions);
    return node;
}

static uint32_t heaviest_node(const struct bt_tree *tree, uint32_t function)
{
    const struct bt_node *nodes = tree->nodes.items;
    uint32_t heaviest = 0;
    for (uint32_t node = 1; function != BT_FUNCTION_UNKNOWN && node < tree->nodes.count; node++) {
        if (nodes[node].function == function &&
            (!heaviest || nodes[node].total > nodes[heaviest].total))
            heaviest = node;
    }
    return heaviest;
}

struct bt_blamed_path bt_blamed_path_find(const struct bt_tree *tree, enum bt_direction direction,
                                          const struct bt_profile *profile,
                                          const struct bt_hitch_place *place)
{
    BT_AUTO_FOLDING folding;
    bt_folding_init(&folding, profile->capture, &profile->selection);
    struct bt_blamed_path path = {.is_guilty = place->is_blamed};
    if (direction == BT_TOP_DOWN) {
        path.blamed = node_of_stack(tree, &folding, place->function_stack);
        path.last = node_of_stack(tree, &folding, place->hottest_stack);
    }
    if (!path.blamed)
        path.blamed = heaviest_node(tree, bt_blamed_function(&folding, place));
    if (!path.last)
        path.last = path.blamed;
    return path;
}
