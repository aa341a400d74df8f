#include "analyzer/model/hitches/ledger.h"

struct bt_ledger_entry *bt_ledger_at(struct bt_ledger *ledger, uint32_t id)
{
    size_t index = (size_t)bt_map_get(&ledger->by_id, id);
    if (!index) {
        bt_array_push(&ledger->entries, (struct bt_ledger_entry){.id = id});
        index = ledger->entries.count;
        bt_map_put(&ledger->by_id, id, index);
    }
    return &ledger->entries.items[index - 1];
}

const struct bt_ledger_entry *bt_ledger_greatest(const struct bt_ledger *ledger)
{
    const struct bt_ledger_entry *greatest = NULL;
    bt_array_for_each(entry, &ledger->entries) {
        if (entry->id && bt_excess(entry->time) > (greatest ? bt_excess(greatest->time) : 0))
            greatest = entry;
    }
    return greatest;
}

void bt_ledger_deinit(struct bt_ledger *ledger)
{
    bt_array_deinit(&ledger->entries);
    bt_map_deinit(&ledger->by_id);
}
