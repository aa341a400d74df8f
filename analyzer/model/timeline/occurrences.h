/* Search on the timeline: when a function was on a stack, a zone was open or a mark was made. */
#pragma once

#include "analyzer/model/timeline/lanes.h"
#include "common/base/progress.h"

#define BT_MOST_OCCURRENCES 1000000

/* A zone, a mark, or a run of samples and waits that all have a matching function. */
struct bt_occurrence {
    struct bt_range range;
    uint32_t lane;
    uint32_t level;
};

struct bt_occurrences {
    BT_ARRAY(struct bt_occurrence) found; /* in order of time */
    bool has_more;                        /* these are the first BT_MOST_OCCURRENCES */
    bool *matches;                        /* by function */
};

/* Looks for `text` anywhere in a name, in any ASCII case. Fails only when it is cancelled.
 * `occurrences` starts zeroed, and is to be deinitialised either way. */
bool bt_find_occurrences(const struct bt_lanes *lanes, const char *text,
                         const struct bt_progress *progress, struct bt_occurrences *occurrences,
                         struct bt_error *error);
void bt_occurrences_deinit(struct bt_occurrences *occurrences);
