#include "analyzer/gui/views/row_order.h"

#include <math.h>

struct key {
    double number;
    const char *text;
    uint32_t line;
    uint32_t row;
};

void bt_row_order_deinit(struct bt_row_order *order)
{
    bt_array_deinit(&order->shown);
    bt_array_deinit(&order->sorted);
    bt_array_deinit(&order->passes);
    bt_array_deinit(&order->expanded);
}

static struct bt_cell cell_at(const struct bt_row_order *order, size_t row, size_t column)
{
    struct bt_cell cell = {0};
    order->fill(order->owner, row, column, &cell);
    return cell;
}

static int compare_keys(const void *a, const void *b, void *is_reversed)
{
    const struct key *x = a, *y = b;
    int sign = BT_COMPARE(y->number, x->number);
    if (!sign && x->text != y->text)
        sign = g_ascii_strcasecmp(x->text, y->text);
    if (!sign)
        sign = BT_COMPARE(x->line, y->line);
    if (!sign)
        return BT_COMPARE(x->row, y->row);
    return *(bool *)is_reversed ? -sign : sign;
}

void bt_row_order_sort(struct bt_row_order *order)
{
    BT_AUTO_FREE struct key *keys = bt_allocate(order->count, sizeof *keys);
    bool is_sorted = order->is_sorted && !order->nodes;
    for (uint32_t row = 0; row < order->count; row++) {
        struct bt_cell cell =
            is_sorted ? cell_at(order, row, order->sort_column) : (struct bt_cell){0};
        keys[row] = (struct key){cell.sorts_by_size ? fabs(cell.number) : cell.number,
                                 cell.text ? cell.text : "", cell.line, row};
    }
    if (is_sorted)
        qsort_r(keys, order->count, sizeof *keys, compare_keys, &order->is_reversed);
    bt_array_resize(&order->sorted, order->count);
    for (size_t i = 0; i < order->count; i++)
        order->sorted.items[i] = keys[i].row;
}

static void list_shown(struct bt_row_order *order)
{
    order->shown.count = 0;
    if (!order->nodes) {
        bt_array_for_each(row, &order->sorted) {
            if (order->passes.items[*row])
                bt_array_push(&order->shown, *row);
        }
        return;
    }
    for (uint32_t node = 1; node < order->count;) {
        bool passes = order->passes.items[node];
        if (passes)
            bt_array_push(&order->shown, node);
        node = passes && order->expanded.items[node] ? node + 1 : order->nodes[node].end;
    }
}

static void filter_tree(struct bt_row_order *order, const char *text, double open_share)
{
    const struct bt_node *nodes = order->nodes;
    bool *passes = order->passes.items;
    order->expanded.count = 0;
    bt_array_resize(&order->expanded, order->count);
    bool *expanded = order->expanded.items;
    if (!*text) {
        for (size_t node = 1; node < order->count; node++)
            expanded[node] = nodes[node].total >= open_share * nodes[0].total;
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

void bt_row_order_filter(struct bt_row_order *order, const char *text, double open_share)
{
    order->passes.count = 0;
    bt_array_resize(&order->passes, order->count);
    for (size_t row = order->nodes ? 1 : 0; row < order->count; row++) {
        const char *name = *text ? cell_at(order, row, 0).text : "";
        order->passes.items[row] = name && strcasestr(name, text);
    }
    if (order->nodes)
        filter_tree(order, text, open_share);
    list_shown(order);
}

void bt_row_order_set_expanded(struct bt_row_order *order, uint32_t node, bool expanded)
{
    order->expanded.items[node] = expanded;
    /* A call that has only one callee is not worth a click of its own. */
    const struct bt_node *nodes = order->nodes;
    for (; expanded && node + 1 < nodes[node].end && nodes[node + 1].end == nodes[node].end; node++)
        order->expanded.items[node + 1] = true;
    list_shown(order);
}
