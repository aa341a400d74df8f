/* Amounts in a hitch beside their usual values, by stack, function or thread. */
#pragma once

#include "common/base/array.h"
#include "common/base/map.h"

/* An amount in the hitch, and its mean over the ordinary frames. */
struct bt_contrast {
    double in_hitch;
    double usual;
};

static inline double bt_excess(struct bt_contrast contrast)
{
    return contrast.in_hitch - contrast.usual;
}

static inline void bt_contrast_add(struct bt_contrast *sum, struct bt_contrast more)
{
    sum->in_hitch += more.in_hitch;
    sum->usual += more.usual;
}

struct bt_ledger_entry {
    uint32_t id;
    bool is_familiar; /* it occurs in a calm frame */
    struct bt_contrast time;
    struct bt_contrast count;
};

/* Starts as `{0}`. */
struct bt_ledger {
    BT_ARRAY(struct bt_ledger_entry) entries;
    struct bt_map by_id;
};

/* Adds the entry when it is new. It holds until the next call. */
struct bt_ledger_entry *bt_ledger_at(struct bt_ledger *ledger, uint32_t id);
/* The entry with the greatest excess of time, other than that of id 0; NULL when none has any. */
const struct bt_ledger_entry *bt_ledger_greatest(const struct bt_ledger *ledger);
void bt_ledger_deinit(struct bt_ledger *ledger);
#define BT_AUTO_LEDGER BT_CLEANUP(bt_ledger_deinit) struct bt_ledger
