/* One capture's hitches as rows to choose from: sorted, and under their causes if so wished. */
#pragma once

#include "analyzer/model/hitches.h"

enum bt_hitch_order {
    BT_HITCHES_BY_COST,
    BT_HITCHES_BY_DURATION,
    BT_HITCHES_BY_TIME,
};

struct bt_hitch_row {
    enum {
        BT_ROW_LONE_HITCH, /* it names its cause itself */
        BT_ROW_CAUSE,      /* of several hitches */
        BT_ROW_HITCH_OF_CAUSE,
    } kind;
    uint32_t cause;
    /* The hitches that it stands for, in `sorted`. */
    uint32_t first;
    uint32_t count;
};

/* Hitches are named by their index in `hitches.found`, and causes by theirs in `causes.groups`. */
struct bt_hitch_list {
    struct bt_hitches hitches;
    struct bt_hitch_groups causes;
    uint32_t *cause_of; /* by hitch */
    bool *is_folded;    /* by cause; after a change, call bt_hitch_list_arrange */
    bt_ids sorted;      /* every hitch, as they are listed when nothing is folded */
    BT_ARRAY(struct bt_hitch_row) rows;
};

/* Takes over the hitches. Causes start folded when there are many. It has no rows yet. */
void bt_hitch_list_init(struct bt_hitch_list *list, struct bt_hitches *hitches);
/* Accepts `{0}`, and leaves that. */
void bt_hitch_list_deinit(struct bt_hitch_list *list);

/* A cause is placed by its hitches' whole cost, by the longest, or by the first. */
void bt_hitch_list_arrange(struct bt_hitch_list *list, enum bt_hitch_order order, bool is_grouped);

/* The hitch that a row shows: for a cause, the longest. */
uint32_t bt_hitch_list_chief(const struct bt_hitch_list *list, const struct bt_hitch_row *row);

/* The longest hitch that holds that time, or NULL. */
const struct bt_hitch *bt_hitch_at_time(const struct bt_hitches *hitches, int64_t time);

/* The hitch that the capture was probably taken for, or NULL: the last before an automatic
 * trigger, or the longest in the few seconds before a person's. */
const struct bt_hitch *bt_hitch_at_trigger(const struct bt_hitches *hitches,
                                           const struct bt_capture *capture);

/* Narrows a selection to these hitches, of which there must be one: to their times, their threads,
 * and the metric that explains them all. */
void bt_selection_take_hitches(struct bt_selection *selection, const struct bt_capture *capture,
                               const struct bt_hitch *const *hitches, size_t count);
