#include "common/symbols/symbol_list.h"

#include "common/symbols/by_address.h"

void bt_symbol_list_deinit(struct bt_symbol_list *list)
{
    bt_array_for_each(symbol, &list->symbols)
        free(symbol->name);
    bt_array_deinit(&list->symbols);
    *list = (struct bt_symbol_list){0};
}

const char *bt_symbol_list_add(struct bt_symbol_list *list, uint64_t address, uint64_t size,
                               int64_t since, const char *name)
{
    bt_array_push(&list->symbols,
                  (struct bt_listed_symbol){address, size, since, list->symbols.count,
                                            bt_copy_text(name), 0});
    list->largest = BT_MAX(list->largest, size);
    list->name_bytes += strlen(name);
    return bt_array_last(&list->symbols).name;
}

void bt_symbol_list_sort(struct bt_symbol_list *list)
{
    if (list->sorted < list->symbols.count)
        bt_array_sort(&list->symbols, bt_compare_starts);
    list->sorted = list->symbols.count;
}

static bool is_later(const struct bt_listed_symbol *a, const struct bt_listed_symbol *b)
{
    return a->since != b->since ? a->since > b->since : a->order > b->order;
}

const struct bt_listed_symbol *bt_symbol_list_covering(const struct bt_symbol_list *list,
                                                       uint64_t address, int64_t when,
                                                       struct bt_range *holds)
{
    /* The last one up to then, and the two that come after. */
    const struct bt_listed_symbol *last = NULL, *next = NULL, *second = NULL;
    for (size_t i = bt_count_up_to(&list->symbols, address); i-- > 0;) {
        const struct bt_listed_symbol *symbol = &list->symbols.items[i];
        if (address - symbol->address >= list->largest)
            break;
        if (address - symbol->address >= symbol->size)
            continue;
        if (symbol->since <= when) {
            last = !last || is_later(symbol, last) ? symbol : last;
        } else if (!next || is_later(next, symbol)) {
            second = next;
            next = symbol;
        } else if (!second || is_later(second, symbol)) {
            second = symbol;
        }
    }
    const struct bt_listed_symbol *found = last ? last : next, *successor = last ? next : second;
    if (last)
        holds->from = BT_MAX(holds->from, last->since);
    if (successor)
        holds->to = BT_MIN(holds->to, successor->since);
    return found;
}

const char *bt_symbol_list_find_at(const struct bt_symbol_list *list, uint64_t address,
                                   int64_t when, struct bt_range *holds)
{
    const struct bt_listed_symbol *found = bt_symbol_list_covering(list, address, when, holds);
    return found ? found->name : NULL;
}
