/* Turns a trace's slices, which come in any order and need not nest, into tracks of zones. */
#pragma once

#include "common/base/progress.h"
#include "common/capture/capture.h"

enum bt_slice_part {
    BT_SLICE_WHOLE,
    BT_SLICE_BEGIN,
    BT_SLICE_END,
};

struct bt_slice {
    int64_t start;
    int64_t end;       /* of a whole slice */
    uint32_t sequence; /* slices nest, and ends match begins, within one; a thread's is 0 */
    uint32_t thread;
    uint32_t name;      /* string */
    uint32_t category;  /* string: names an async slice's track */
    uint32_t arguments; /* an end's are added to those of its beginning */
    uint32_t flags;     /* enum bt_span_flag */
    enum bt_slice_part part;

    /* For slices.c. */
    uint32_t order;
    uint32_t stack;
    uint32_t depth;
    uint32_t root; /* the index of the outermost slice around it */
    uint32_t lane; /* at a root, from 1; 0 for the thread's own tracks */
    uint32_t track;
};

typedef BT_ARRAY(struct bt_slice) bt_slices;

/* Adds them to the capture, reordering the array, and warns of those that were not whole. A slice
 * that is never closed lasts until `trace_end`. A thread's own slices are the metric `zones`; async
 * ones overlap freely, so they are the metric `async`. */
bool bt_add_slices(struct bt_capture *capture, bt_slices *slices, int64_t trace_end,
                   const struct bt_progress *progress, struct bt_error *error);
