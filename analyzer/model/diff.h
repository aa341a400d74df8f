/* Compares two profiles of any two files, or two sets of runs. Functions are matched by name, and
 * code without one by its binary. */
#pragma once

#include "analyzer/model/matching.h"

enum bt_basis {
    BT_BASIS_AUTO,      /* shares when the units differ; per frame when both have frames */
    BT_BASIS_TOTAL,     /* the weights as they are */
    BT_BASIS_PER_FRAME, /* each side over its number of frames */
    BT_BASIS_PER_CALL,  /* each function over its own calls; those without any are left out */
    BT_BASIS_SHARE,     /* percent of each side's total, for runs of different lengths */
};

/* "auto", "total", "frame", "call", "share"; ends with NULL. */
extern const char *const bt_basis_names[];

/* The runs of one side: at least one, with one metric. */
struct bt_runs {
    const struct bt_profile *profiles;
    size_t count;
    /* Unless it is 0, each run is the sum of so many hitches or ordinary frames, zones or busy
     * stretches. Those are then its frames. */
    size_t instances;
};

/* For messages: `the first file`, `the second folder's run 3`. */
struct bt_shown bt_run_title(const struct bt_runs *sides, size_t side, size_t run);

/* Figures are means over the runs on the diff's basis, and 0 on a side that lacks the function. */
struct bt_change {
    const char *name;
    const char *binary; /* a path, or "" */
    double before;      /* self */
    double after;
    double total_before;
    double total_after;
    uint64_t calls_before; /* 0 when unknown */
    uint64_t calls_after;
    double noise; /* a difference of self up to this is what chance alone would give */
};

enum bt_trend {
    BT_TREND_SAME,
    BT_TREND_UNSURE, /* within the noise: it may be real, but the samples or runs do not show it */
    BT_TREND_GREW,
    BT_TREND_SHRANK,
};

enum bt_trend bt_change_trend(const struct bt_change *change);
/* The growth of self. Infinite for what is new. */
double bt_change_percent(const struct bt_change *change);

/* Of the merged top-down tree, laid out as struct bt_tree is. A differential flame graph takes its
 * widths from the second side and its colours from the difference. Per call, these are plain
 * totals. */
struct bt_change_node {
    const char *name; /* NULL for node 0 */
    uint32_t parent;
    uint32_t end;
    uint32_t depth;
    double offset;
    double width;
    double before; /* with callees */
    double after;
    double self_before;
    double self_after;
};

struct bt_diff {
    enum bt_basis basis;    /* never BT_BASIS_AUTO */
    bt_ids runs[2];         /* those of each side that count: one far above the others does not */
    struct bt_change whole; /* the two totals, in `before` and `after` */
    struct bt_change own_whole;         /* less preempted time, which is the machine's doing */
    bool has_measured_noise;            /* there are enough runs to show how they vary */
    bool has_measured_totals;           /* they are running times, and no counts of samples */
    BT_ARRAY(struct bt_change) changes; /* the largest change of self first */
    BT_ARRAY(struct bt_change_node) nodes;
    struct bt_matching matching; /* holds the names of namesakes */
    bt_texts notes;              /* sentences on what was not matched by name */
    bt_texts names;              /* of the rows that are no function */
};

/* Sets the two selections' metrics to the first that both captures have by name, trying that of
 * `after` first. Leaves them when they share none. */
void bt_diff_match_metrics(const struct bt_capture *before, struct bt_selection *before_selection,
                           const struct bt_capture *after, struct bt_selection *after_selection);

/* `sides` are two: before and after. Fails when they cannot be compared on that basis, and says
 * why. Call bt_diff_deinit after a failure too. */
bool bt_diff_init(struct bt_diff *diff, const struct bt_runs *sides, enum bt_basis basis,
                  struct bt_error *error);
void bt_diff_deinit(struct bt_diff *diff);

/* A percentile of the durations of the zones of that name, or of the frames when it is NULL.
 * `sides` are the diff's. The change's calls are how many each side has. Fails when a run has none.
 */
bool bt_diff_percentile(const struct bt_diff *diff, const struct bt_runs *sides, const char *zone,
                        double percent, struct bt_change *change, struct bt_error *error);
/* Whether a side has too few for that percentile to be more than the luck of its slowest. */
bool bt_percentile_has_too_few(const struct bt_change *change, double percent);

/* Whether a function's self, or `&diff->whole`, grew by more than `percent` and noise cannot
 * explain it. So that a negligible function cannot fail a build, it must add a hundredth to the
 * whole. Preempted time never counts. */
bool bt_diff_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                           double percent);
/* The same for a result of bt_diff_percentile. */
bool bt_diff_percentile_is_regression(const struct bt_diff *diff, const struct bt_change *change,
                                      double percent);
