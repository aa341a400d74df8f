/* The trunks of a call tree, and which of them are folded.
 *
 * A trunk is a run of calls that each pass nearly all their weight on to the next. Its first and
 * its last call are shown. Those between are a fold, which a view shows as one row in the place of
 * its first node. The light branches that leave a fold are hidden with it.
 *
 * Trees are laid out as struct bt_tree is, so the nodes of a fold have consecutive indexes.
 */
#pragma once

#include "analyzer/model/blamed_path.h"

struct bt_trunk_node {
    uint32_t end;
    double width;
    double total;
};

struct bt_trunk_source {
    struct bt_trunk_node (*node_at)(void *owner, uint32_t node);
    const char *(*name_of)(void *owner, uint32_t node);
    void *owner;
    size_t count;
    uint32_t lead;              /* how many calls after a trunk's first are shown too */
    struct bt_blamed_path path; /* its ends are shown, and the call before the blamed one */
};

struct bt_fold {
    uint32_t first;
    uint32_t next;     /* the node that is shown under it */
    uint32_t next_end; /* that one's `end` */
    uint32_t end;      /* the first's */
    uint32_t outer;    /* the index of the fold that it lies under, plus one; else 0 */
    bool is_open;
};

/* Starts as `{0}`. */
struct bt_trunks {
    struct bt_trunk_source source;
    BT_ARRAY(struct bt_fold) folds; /* by `first` */
    bool stay_open;                 /* also those of the next tree */
};

/* Replaces the folds. It looks at few nodes, however large the tree is. */
void bt_trunks_find(struct bt_trunks *trunks, struct bt_trunk_source source);
void bt_trunks_deinit(struct bt_trunks *trunks);

/* The closed fold that is shown in this node's place, or NULL. It may be opened. */
struct bt_fold *bt_trunks_fold_at(const struct bt_trunks *trunks, uint32_t node);
/* The node itself, unless it is hidden: then the first of the fold that hides it. */
uint32_t bt_trunks_stand_in(const struct bt_trunks *trunks, uint32_t node);
/* The first node from this one on that is not hidden. It may be the tree's count. */
uint32_t bt_trunks_skip(const struct bt_trunks *trunks, uint32_t node);
/* How many rows the closed folds above a node save. */
uint32_t bt_trunks_rows_saved(const struct bt_trunks *trunks, uint32_t node);

bool bt_trunks_any_closed(const struct bt_trunks *trunks);
/* Opens them all if any is closed, and else closes them. */
void bt_trunks_toggle(struct bt_trunks *trunks);

#define BT_MOST_FOLDED_NAMES 24 /* in a tooltip */

/* `12 levels: _start › … › run`, with no more names than `most`. The caller frees it. */
char *bt_fold_title(const struct bt_trunks *trunks, const struct bt_fold *fold, uint32_t most);
