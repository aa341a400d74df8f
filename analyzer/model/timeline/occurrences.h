/* Search on the timeline: when a function was on a stack, a zone was open or a mark was made. */
#pragma once

#include "analyzer/model/timeline/lanes.h"
#include "common/base/progress.h"

#define BT_MOST_OCCURRENCES 1000000

/* A zone, a mark, or a run of samples and waits that all have a matching function. Such a run goes
 * on across a preemption, as its box does. */
struct bt_occurrence {
    struct bt_range range;
    uint32_t lane;
    uint32_t level; /* of a zone */
    uint32_t stack; /* of a run: the one that ends in the outermost match */
};

struct bt_occurrences {
    BT_ARRAY(struct bt_occurrence) found; /* in order of time */
    bool has_more;                        /* these are the first BT_MOST_OCCURRENCES */
    bool *matches;                        /* by function */
    bool *binary_matches;                 /* by binary, for those that are collapsed */
};

/* Accepts the ids of profile.h. */
static inline bool bt_occurrences_match(const struct bt_occurrences *occurrences, uint32_t function)
{
    if (!occurrences->matches)
        return false;
    return bt_function_is_binary(function)
               ? occurrences->binary_matches[function - BT_FUNCTION_BINARIES]
               : bt_function_has_row(function) && occurrences->matches[function];
}

/* Looks for `text` anywhere in a name, in any ASCII case; among stacks, only in the frames that
 * `stacks` show. Fails only when it is cancelled. `occurrences` starts zeroed, and is to be
 * deinitialised either way. */
bool bt_find_occurrences(const struct bt_lanes *lanes, const struct bt_shown_stack *stacks,
                         const char *text, const struct bt_progress *progress,
                         struct bt_occurrences *occurrences, struct bt_error *error);
void bt_occurrences_deinit(struct bt_occurrences *occurrences);
