/* Where a hitch's code is in a call tree. */
#pragma once

#include "analyzer/model/folding.h"
#include "analyzer/model/hitches.h"
#include "analyzer/model/tree.h"

/* Two nodes, the second at or under the first. Both are 0 when there is nothing to show. */
struct bt_blamed_path {
    uint32_t blamed;
    uint32_t last;  /* top-down, the hottest function; bottom-up, the blamed one again */
    bool is_guilty; /* the place's `is_blamed` */
};

/* In a tree of that profile. Where the tree lacks the place's stack, as in another metric, this is
 * the heaviest node of the blamed function. Bottom-up it always is. */
struct bt_blamed_path bt_blamed_path_find(const struct bt_tree *tree, enum bt_direction direction,
                                          const struct bt_profile *profile,
                                          const struct bt_hitch_place *place);

/* What a profile has in place of the blamed function, which it may hide or collapse. */
uint32_t bt_blamed_function(const struct bt_folding *folding, const struct bt_hitch_place *place);

/* `end` is the node's. */
static inline bool bt_blamed_path_has(struct bt_blamed_path path, uint32_t node, uint32_t end)
{
    return node && node <= path.last && path.last < end;
}
