/* The runs of a comparison, each added up by row and put on one basis. For the files of this
 * folder. */
#pragma once

#include "analyzer/model/diff/rows.h"

/* What one run has of one row, or of everything. */
struct bt_amount {
    double self;
    double total;
    double samples;
    uint64_t calls;
};

struct bt_compared_run {
    const struct bt_profile *profile;
    size_t side;
    size_t index; /* in the side */
    struct bt_shown title;
    double frames;
    double scale;         /* from a weight to the basis, unless that is per call */
    double sample_weight; /* the mean; 0 when the metric is measured and not sampled */
    BT_ARRAY(struct bt_amount) amounts; /* by row; they may end sooner */
    struct bt_amount whole;             /* without what is left out */
    double preempted;
};

struct bt_comparer {
    const struct bt_runs *sides;
    BT_ARRAY(struct bt_compared_run)
    runs;                /* the second side's first, which gives rows their order */
    double paired_noise; /* of the total less preempted time */
    struct bt_matcher matcher;
};

/* Gives the diff its basis, its runs and their notes. Call bt_comparer_deinit after a failure too;
 * it may be called twice. */
bool bt_comparer_init(struct bt_comparer *comparer, const struct bt_runs *sides,
                      struct bt_diff *diff, struct bt_error *error);
void bt_comparer_deinit(struct bt_comparer *comparer);

/* Gives the diff its nodes. */
void bt_comparer_merge_trees(struct bt_comparer *comparer, struct bt_diff *diff);
