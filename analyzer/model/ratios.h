/* Instructions per cycle and miss rates: one hardware event's self weight over another's. */
#pragma once

#include "analyzer/model/profile.h"

enum bt_ratio_id {
    BT_RATIO_IPC,
    BT_RATIO_CACHE_MISSES,
    BT_RATIO_L1_MISSES,
    BT_RATIO_LLC_MISSES,
    BT_RATIO_TLB_MISSES,
    BT_RATIO_BRANCH_MISSES,
    BT_RATIO_CACHE_MPKI, /* misses in a thousand instructions */
    BT_RATIO_BRANCH_MPKI,
    BT_RATIO_END,
};

struct bt_ratio {
    float value;
    bool is_known;  /* the row has samples of the divisor */
    bool is_unsure; /* too few of either event */
};

/* The two events that a ratio needs; 0 for both when the capture lacks either. */
struct bt_ratio_metrics {
    uint32_t dividend;
    uint32_t divisor;
};

struct bt_ratio_metrics bt_ratio_metrics_of(const struct bt_capture *capture, enum bt_ratio_id id);

/* Whether a table of that selection has the ratio. Those of waits, of zones and of differences
 * have none. */
bool bt_ratio_applies(const struct bt_capture *capture, const struct bt_selection *selection,
                      enum bt_ratio_id id);
