/* How many of a group's threads were busy, over time.
 *
 * It is kept as running sums, so a picture of it costs by the pixel, however many threads there
 * are.
 */
#pragma once

#include "analyzer/model/selection.h"

/* What tells that a thread is busy, the best first. */
enum bt_load_source {
    BT_LOAD_FROM_STATES,
    BT_LOAD_FROM_ZONES,
    BT_LOAD_FROM_SAMPLES,
    BT_LOAD_SOURCE_END,
};

/* The mean numbers of threads in a stretch of time. */
struct bt_load_cell {
    struct bt_range range;
    double busy;
    double preempted;
};

typedef BT_ARRAY(struct bt_load_cell) bt_load_cells;

struct bt_load {
    enum bt_load_source source;
    double busy_time;  /* ns, of all threads together */
    int32_t most_busy; /* at one time */
    int32_t most_busy_or_preempted;
    BT_ARRAY(struct bt_load_step) steps;
    struct bt_load_sums *sums; /* by step */
    /* The sums again at even distances from the first step, which spares wide pictures a search. */
    BT_ARRAY(struct bt_load_sums) grid;
    int64_t grid_spacing;
};

/* `tracks` has one of that source for each thread. A sample stands for `interval` ns. */
struct bt_load *bt_load_create(const struct bt_capture *capture, enum bt_load_source source,
                               const bt_ids *tracks, int64_t interval) BT_RETURNS_NONNULL;
/* NULL is ignored. */
void bt_load_destroy(struct bt_load *load);

/* Appends cells that cover the range, as far as anything is known of it. Each is `grain` ns long or
 * up to a quarter more, and longer than that only where nothing changes. */
void bt_load_divide(const struct bt_load *load, struct bt_range range, int64_t grain,
                    bt_load_cells *cells);
