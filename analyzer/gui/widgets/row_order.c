#include "analyzer/gui/widgets/row_order.h"

#include <math.h>

struct bt_sort_key {
    double number;
    const char *text;
    uint32_t line;
    uint32_t row;
};

void bt_row_order_deinit(struct bt_row_order *order)
{
    bt_array_deinit(&order->shown);
    free(order->filter);
    bt_array_deinit(&order->keys);
    bt_array_deinit(&order->passes);
    bt_array_deinit(&order->expanded);
    bt_trunks_deinit(&order->trunks);
}

static struct bt_cell cell_at(const struct bt_row_order *order, size_t row, size_t column)
{
    struct bt_cell cell = {0};
    order->fill(order->owner, row, column, &cell);
    return cell;
}

static int compare_keys(const void *a, const void *b, void *is_reversed)
{
    const struct bt_sort_key *x = a, *y = b;
    int sign = BT_COMPARE(y->number, x->number);
    if (!sign && x->text != y->text)
        sign = g_ascii_strcasecmp(x->text, y->text);
    if (!sign)
        sign = BT_COMPARE(x->line, y->line);
    if (!sign)
        return BT_COMPARE(x->row, y->row);
    return *(bool *)is_reversed ? -sign : sign;
}

static void enter(struct bt_row_order *order, enum bt_order_stage stage)
{
    order->stage = stage;
    order->done = 0;
    order->run = BT_ROWS_IN_A_STEP;
}

void bt_row_order_restart(struct bt_row_order *order, enum bt_order_stage stage)
{
    if (stage <= order->stage)
        enter(order, order->nodes ? BT_ORDER_FILTERING : stage);
}

static void sort_some(struct bt_row_order *order)
{
    size_t first = order->done;
    order->done = MIN(first + BT_ROWS_IN_A_STEP, order->count);
    bt_array_reserve(&order->keys, order->count);
    order->keys.count = order->done;
    for (size_t row = first; row < order->done; row++) {
        struct bt_cell cell =
            order->is_sorted ? cell_at(order, row, order->sort_column) : (struct bt_cell){0};
        order->keys.items[row] =
            (struct bt_sort_key){cell.sorts_by_size ? fabs(cell.number) : cell.number,
                                 cell.text ? cell.text : "", cell.line, (uint32_t)row};
    }
    qsort_r(order->keys.items + first, order->done - first, sizeof *order->keys.items, compare_keys,
            &order->is_reversed);
    if (order->done == order->count)
        enter(order, BT_ORDER_MERGING);
}

static void merge(struct bt_row_order *order, size_t from, size_t middle, size_t to)
{
    struct bt_sort_key *keys = order->keys.items;
    if (middle >= to || compare_keys(&keys[middle - 1], &keys[middle], &order->is_reversed) < 0)
        return;
    size_t left_count = middle - from;
    BT_AUTO_FREE struct bt_sort_key *left = bt_copy_bytes(&keys[from], left_count * sizeof *keys);
    for (size_t i = 0; i < left_count; from++) {
        bool takes_right =
            middle < to && compare_keys(&keys[middle], &left[i], &order->is_reversed) < 0;
        keys[from] = takes_right ? keys[middle++] : left[i++];
    }
}

static void merge_next_runs(struct bt_row_order *order)
{
    size_t from = order->done;
    order->done = MIN(from + 2 * order->run, order->count);
    merge(order, from, from + order->run, order->done);
    if (order->done < order->count)
        return;
    order->done = 0;
    order->run *= 2;
    if (order->run >= order->count)
        enter(order, BT_ORDER_FILTERING);
}

static void list_shown(struct bt_row_order *order)
{
    order->shown.count = 0;
    if (!order->nodes) {
        bt_array_for_each(key, &order->keys) {
            if (order->passes.items[key->row])
                bt_array_push(&order->shown, key->row);
        }
        return;
    }
    for (uint32_t node = 1; (node = bt_trunks_skip(&order->trunks, node)) < order->count;) {
        bool passes = order->passes.items[node];
        if (passes)
            bt_array_push(&order->shown, node);
        bool goes_on = order->expanded.items[node] || bt_trunks_fold_at(&order->trunks, node);
        node = passes && goes_on ? node + 1 : order->nodes[node].end;
    }
}

static struct bt_trunk_node trunk_node_at(void *order, uint32_t index)
{
    const struct bt_node *node = &((const struct bt_row_order *)order)->nodes[index];
    return (struct bt_trunk_node){node->end, node->width, node->total};
}

static const char *name_of(void *order, uint32_t node)
{
    return cell_at(order, node, 0).text;
}

/* So that opening a fold shows all of it. */
static void expand_folds(struct bt_row_order *order)
{
    bt_array_for_each(fold, &order->trunks.folds) {
        for (uint32_t node = fold->first; node < fold->next; node++)
            order->expanded.items[node] = true;
    }
}

static void filter_tree(struct bt_row_order *order)
{
    const struct bt_node *nodes = order->nodes;
    bool *passes = order->passes.items;
    order->expanded.count = 0;
    bt_array_resize(&order->expanded, order->count);
    bool *expanded = order->expanded.items;
    bt_trunks_find(&order->trunks, (struct bt_trunk_source){trunk_node_at, name_of, order,
                                                            *order->filter ? 0 : order->count,
                                                            order->lead, order->path});
    if (!*order->filter) {
        for (size_t node = 1; node < order->count; node++)
            expanded[node] = nodes[node].total >= order->open_share * nodes[0].total;
        for (uint32_t node = nodes[order->path.last].parent; node; node = nodes[node].parent)
            expanded[node] = true;
        expand_folds(order);
        return;
    }
    for (size_t node = order->count; node-- > 1;)
        expanded[nodes[node].parent] |= passes[node] || expanded[node];
    /* What lies under a match can be opened by hand. */
    for (size_t node = 1; node < order->count; node++)
        passes[node] |= passes[nodes[node].parent];
    for (size_t node = 1; node < order->count; node++)
        passes[node] |= expanded[node];
}

static void filter_some(struct bt_row_order *order)
{
    const char *text = order->filter;
    size_t first = order->done;
    order->done = MIN(first + BT_ROWS_IN_A_STEP, order->count);
    bt_array_resize(&order->passes, order->count);
    for (size_t row = first; row < order->done; row++) {
        bool is_root = order->nodes && !row;
        const char *name = *text && !is_root ? cell_at(order, row, 0).text : "";
        order->passes.items[row] = !is_root && name && strcasestr(name, text);
    }
    if (order->done < order->count)
        return;
    if (order->nodes)
        filter_tree(order);
    list_shown(order);
    enter(order, BT_ORDER_READY);
}

void bt_row_order_step(struct bt_row_order *order)
{
    static void (*const steps[BT_ORDER_READY])(struct bt_row_order *) = {
        [BT_ORDER_SORTING] = sort_some,
        [BT_ORDER_MERGING] = merge_next_runs,
        [BT_ORDER_FILTERING] = filter_some,
    };
    steps[order->stage](order);
}

void bt_row_order_set_expanded(struct bt_row_order *order, uint32_t node, bool expanded)
{
    struct bt_fold *fold = bt_trunks_fold_at(&order->trunks, node);
    if (fold)
        fold->is_open = expanded;
    else
        order->expanded.items[node] = expanded;
    /* A call that has only one callee is not worth a click of its own. */
    const struct bt_node *nodes = order->nodes;
    for (; expanded && node + 1 < nodes[node].end && nodes[node + 1].end == nodes[node].end; node++)
        order->expanded.items[node + 1] = true;
    list_shown(order);
}

void bt_row_order_toggle_trunks(struct bt_row_order *order)
{
    bt_trunks_toggle(&order->trunks);
    expand_folds(order);
    list_shown(order);
}
