/* A copy of part of a capture, which holds nothing of the rest: no row, and no string.
 *
 * Spans that cross the range's edges are cut there and flagged, and a counter starts with the
 * reading that held at the start. So a report of the copy equals a report of the selection. Only
 * the explanations of its hitches tell of the rest, since they cannot be found again without it.
 */
#pragma once

#include "analyzer/model/selection.h"

struct bt_subset {
    /* When it is NULL, all events are kept, and threads and metrics keep their ids. */
    const struct bt_selection *selection;
    bool only_metric;   /* leaves out the samples and zones of other metrics than the selection's */
    unsigned leave_out; /* a set of enum bt_detail */
    const bt_texts *own; /* as in a selection, for a copy without folders; may be NULL */
};

/* Whether a copy would equal the capture. */
bool bt_subset_is_all(const struct bt_subset *subset, const struct bt_capture *capture);

/* A finished capture, or NULL when the work is cancelled. */
struct bt_capture *bt_subset_copy(const struct bt_subset *subset, const struct bt_capture *capture,
                                  const struct bt_progress *progress, struct bt_error *error);
